"""Widgets to replay a game and to play one. Needs the `notebook` extra."""

from arimaa.notebook._play_widget import PlayWidget
from arimaa.notebook._replay_widget import ReplayWidget

__all__ = ["PlayWidget", "ReplayWidget"]
