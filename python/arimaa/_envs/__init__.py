"""What the Gymnasium and PettingZoo environments are built from."""
