"""Widgets to replay a game, to play one, and to solve puzzles. Needs the `notebook` extra."""

from arimaa.notebook._play_widget import PlayWidget
from arimaa.notebook._puzzle_widget import PuzzleWidget
from arimaa.notebook._replay_widget import ReplayWidget

__all__ = ["PlayWidget", "PuzzleWidget", "ReplayWidget"]
