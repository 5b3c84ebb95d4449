"""What `arimaa.torch` exports. Importing any of these files imports PyTorch."""
