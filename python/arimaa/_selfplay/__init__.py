"""Self-play: the settings of a run, its players and starting boards, and recording its games."""
