"""The text formats of games and positions, from their lines to replayed moves."""
