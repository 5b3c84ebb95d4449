"""A game as an animated GIF."""

from __future__ import annotations

from arimaa._base import checks
from arimaa._drawing import raster
from arimaa._drawing.board import board_svg
from arimaa._records.move_list import Recorded

# The most frames times the square of their width, as all frames are held in memory.
MAX_PIXELS = 400_000_000
# The last board is shown so many times as long as the others.
_LAST_FRAME = 3


def animation(
    game: Recorded, plies: range, seconds: float, size: int, flipped: bool, style: str
) -> raster.Gif:
    """The boards at these plies, each with the move that led to it."""
    seconds, size = checks.real("seconds", seconds, 0.02, 60), checks.count("size", size, 1, 2000)
    if not plies:
        raise ValueError("start must not be after end")
    if len(plies) * size**2 > MAX_PIXELS:
        raise ValueError(
            f"a GIF of size {size} holds {MAX_PIXELS // size**2:,} boards at most, not "
            f"{len(plies):,}; give a smaller size, or start and end"
        )
    pictures = [
        board_svg(
            game.board(ply),
            size,
            flipped,
            style,
            outcome=game.outcome if ply == len(game.moves) else None,
            played=game.moves[ply - 1] if ply else None,
        )
        for ply in plies
    ]
    return raster.gif(pictures, [seconds] * (len(plies) - 1) + [seconds * _LAST_FRAME])
