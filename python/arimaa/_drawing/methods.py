"""What the extension's `Board` and `LegalMoves` call in order to draw themselves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from arimaa._drawing import raster
from arimaa._drawing.board import board_svg
from arimaa._drawing.canvas import Svg
from arimaa._drawing.protocols import Board, Move
from arimaa._drawing.tables import table

_OPTIONS = {"size", "flipped", "style", "last_move", "policy", "heatmap", "arrows", "highlight"}
_MOVES_SHOWN = 8


def svg(board: Board, **options: Any) -> Svg:
    """`Board.svg`, which takes the public ones of `board_svg`'s options."""
    if unknown := options.keys() - _OPTIONS:
        raise TypeError(f"svg() got an unexpected keyword argument {min(unknown)!r}")
    return board_svg(board, **options)


def png(board: Board, **options: Any) -> bytes:
    """`Board.png`."""
    return raster.png(svg(board, **options))


def board_repr_svg(board: Board) -> str:
    return str(svg(board))


def board_repr_html(board: Board) -> str:
    return svg(board)._repr_html_()


def legal_moves_repr_html(moves: Sequence[Move]) -> str:
    """A table of the moves, or of a few evenly spaced ones if there are many."""
    count = len(moves)
    title = "1 legal move" if count == 1 else f"{count:,} legal moves"
    if count <= _MOVES_SHOWN:
        shown = list(range(count))
    else:
        title += ", among them"
        shown = [(count - 1) * i // (_MOVES_SHOWN - 1) for i in range(_MOVES_SHOWN)]
    return table(title, ((f"[{index}]", moves[index]) for index in shown))
