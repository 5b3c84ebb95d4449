"""Both sides of the Arimaa Engine Interface."""
