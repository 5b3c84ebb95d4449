"""The explorer: a table of games, an index of their positions, and what is found in them."""
