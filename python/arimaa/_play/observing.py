"""What matches and environments read off a board."""

from __future__ import annotations

from arimaa._base.types import Array
from arimaa._core import Board

_OTHER_SIDES_PLANES = [*range(6, 12), *range(6), *range(12, 24)]


def seen_by(board: Board, side: int) -> Array:
    """The planes as uint8, in `side`'s frame and with its pieces first."""
    planes = board.to_numpy("uint8")
    return planes if side == board.to_move else planes[_OTHER_SIDES_PLANES, ::-1].copy()


def turns_played(board: Board) -> int:
    """Each side's turns since set-up, by the move's label."""
    return 0 if board.in_setup else 2 * (board.move_number - 2) + board.to_move


RENDER_MODES = ["ansi", "human", "svg"]
# Where the environments cut a game off, as VecEnv does.
ENV_MAX_TURNS = 1000


def render(board: Board, mode: str | None) -> str | None:
    if mode == "human":
        print(board)
    return board.svg() if mode == "svg" else str(board) if mode == "ansi" else None
