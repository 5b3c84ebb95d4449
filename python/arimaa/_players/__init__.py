"""What a player is, how one is asked for a move, its clock, and the simple built-in players."""
