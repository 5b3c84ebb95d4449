"""The loop that trains a Network or a PyTorch module by self-play, and its curve."""
