"""Observations, turn counts and rendering, as matches and the RL environments need them."""

from __future__ import annotations

from arimaa._base import checks
from arimaa._base.types import Array
from arimaa._core import Board

RENDER_MODES = ["ansi", "human", "svg"]
# The environments' default `max_turns`, which is VecEnv's.
ENV_MAX_TURNS = 1000
# The order of planes that swaps the two sides' pieces.
_OTHER_SIDES_PLANES = [*range(6, 12), *range(6), *range(12, 24)]


def seen_by(board: Board, side: int) -> Array:
    """The uint8 observation from the point of view of `side`, which need not be to move."""
    planes = board.to_numpy("uint8")
    return planes if side == board.to_move else planes[_OTHER_SIDES_PLANES, ::-1].copy()


def turns_played(board: Board) -> int:
    """The number of turns played since set-up, both sides together."""
    return 0 if board.in_setup else 2 * (board.move_number - 2) + board.to_move


def checked_render_mode(mode: str | None) -> str | None:
    return mode and checks.choice("render_mode", mode, *RENDER_MODES)


def render(board: Board, mode: str | None) -> str | None:
    if mode == "human":
        print(board)
    if mode == "svg":
        return board.svg()
    return str(board) if mode == "ansi" else None
