"""Recorded games, and files of games and positions."""
