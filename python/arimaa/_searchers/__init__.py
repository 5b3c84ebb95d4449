"""Evaluators, the two searches, and the players and the engine that use them."""
