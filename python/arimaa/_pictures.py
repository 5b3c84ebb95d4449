"""The public way in to `_drawing`, which is loaded only when needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from arimaa._core import Board
from arimaa._types import Color

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def planes_svg(
    observation: Board | ArrayLike,
    to_move: int | None = None,
    *,
    flipped: bool = False,
    size: int = 760,
) -> str:
    """A board's 24 planes, or an observation's, as a labelled grid that a notebook shows.

    An array is in the mover's frame and does not say who that is, so it needs `to_move`. The planes
    are drawn the way round that `Board.svg` draws the board.
    """
    from arimaa._drawing import planes

    if isinstance(observation, Board):
        return planes.planes_svg(observation.to_numpy(), observation.to_move, flipped, size)
    if to_move is None:
        raise TypeError("planes_svg needs to_move, 0 for gold or 1 for silver, with an array")
    return planes.planes_svg(observation, Color(int(to_move)), flipped, size)
