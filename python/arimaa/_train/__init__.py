"""The loop that trains a Network by self-play, and its curve."""
