"""Self-play, the `Network` that learns from it, and what the RL environments share."""
