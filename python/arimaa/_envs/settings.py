"""The settings that the environments share, and rendering."""

from __future__ import annotations

from arimaa._base import checks
from arimaa._core import Board

RENDER_MODES = ["ansi", "human", "svg"]
# The environments' default `max_turns`, which is VecEnv's.
ENV_MAX_TURNS = 1000


def checked_render_mode(mode: str | None) -> str | None:
    return mode and checks.choice("render_mode", mode, *RENDER_MODES)


def render(board: Board, mode: str | None) -> str | None:
    if mode == "human":
        print(board)
    if mode == "svg":
        return board.svg()
    return str(board) if mode == "ansi" else None
