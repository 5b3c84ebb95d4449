"""What the extension's `Board` and `LegalMoves` call in order to draw themselves.

Importing this module imports neither the extension nor the code that draws.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from arimaa._base.types import SearchResult
    from arimaa._core import Board, LegalMoves
    from arimaa._drawing.canvas import Svg

_MOVES_SHOWN = 8


def svg(
    board: Board,
    *,
    size: int = 400,
    flipped: bool = False,
    style: str = "animals",
    last_move: bool = True,
    policy: ArrayLike | SearchResult | None = None,
    heatmap: ArrayLike | None = None,
) -> Svg:
    """The board as self-contained SVG text, which a notebook shows as a picture.

    `size` is the width in pixels, `flipped` puts silver at the bottom, and `style` is "animals"
    or "chess". `last_move` draws its arrows and captures. Two overlays take arrays in the
    mover's frame: `policy`, 273 weights or a SearchResult of one board, as arrows; and
    `heatmap`, of shape (8, 8).
    """
    from arimaa._drawing.board import board_svg

    return board_svg(board, size, flipped, style, last_move, policy, heatmap)


def board_repr_svg(board: Board) -> str:
    return str(svg(board))


def board_repr_html(board: Board) -> str:
    return svg(board)._repr_html_()


def legal_moves_repr_html(moves: LegalMoves) -> str:
    """A table of the moves, or of a few evenly spaced ones if there are many."""
    from arimaa._drawing.tables import table

    count = len(moves)
    title = "1 legal move" if count == 1 else f"{count:,} legal moves"
    if count <= _MOVES_SHOWN:
        shown = list(range(count))
    else:
        title += ", among them"
        shown = [(count - 1) * i // (_MOVES_SHOWN - 1) for i in range(_MOVES_SHOWN)]
    return table(title, ((f"[{index}]", moves[index]) for index in shown))


def attach() -> None:
    import inspect

    from arimaa._core import Board, LegalMoves

    for cls, name, function in [
        (Board, "svg", svg),
        (Board, "_repr_svg_", board_repr_svg),
        (Board, "_repr_html_", board_repr_html),
        (LegalMoves, "_repr_html_", legal_moves_repr_html),
    ]:
        first, *rest = inspect.signature(function).parameters.values()  # type: ignore[arg-type]
        function.__signature__ = inspect.Signature([first.replace(name="self"), *rest])  # type: ignore[attr-defined]
        setattr(cls, name, function)
