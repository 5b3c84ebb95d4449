"""Everything that chooses moves: search, self-play, players and matches."""
