"""A person's game against a player, which the widgets and `arimaa play` share."""
