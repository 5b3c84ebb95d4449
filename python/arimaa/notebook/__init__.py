"""Widgets to replay a game and to play one. Needs the `notebook` extra."""

from arimaa.notebook._play import PlayWidget
from arimaa.notebook._replay import ReplayWidget

__all__ = ["PlayWidget", "ReplayWidget"]
