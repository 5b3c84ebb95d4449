"""Puzzles: finding them in games, their file, and testing a player with them."""
