"""The methods by which the extension's classes draw themselves.

They are attached from here, so that the extension knows nothing of drawing. The code that draws
loads on first use.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from arimaa._base.public import public
from arimaa._core import Board, LegalMoves

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from arimaa._base.types import SearchResult
    from arimaa._drawing.canvas import Svg


def _svg(
    self: Board,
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

    return board_svg(self, size, flipped, style, last_move, policy, heatmap)


def _moves_html(self: LegalMoves) -> str:
    from arimaa._drawing.tables import table

    count = len(self)
    shown = range(count) if count <= 8 else [(count - 1) * i // 7 for i in range(8)]
    title = f"{count:,} legal move{'s' * (count != 1)}{', among them' * (count > 8)}"
    return table(title, ((f"[{index}]", self[index]) for index in shown))


def attach() -> None:
    methods: list[tuple[type, str, Callable[..., str]]] = [
        (Board, "svg", _svg),
        (Board, "_repr_svg_", lambda self: _svg(self)._repr_svg_()),
        (Board, "_repr_html_", lambda self: _svg(self)._repr_html_()),
        (LegalMoves, "_repr_html_", _moves_html),
    ]
    for cls, name, method in methods:
        method.__name__, method.__qualname__ = name, f"{cls.__name__}.{name}"
        setattr(cls, name, public(method))
