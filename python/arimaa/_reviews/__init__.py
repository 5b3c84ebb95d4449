"""Reviews of games: their values, their mistakes with reasons, and the forms that they take."""
