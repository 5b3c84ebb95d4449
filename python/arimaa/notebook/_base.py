"""What the widgets share. Python decides and draws everything; the browser only reports input."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from arimaa._base.extras import needing
from arimaa._core import Board, Move
from arimaa._drawing import board as drawing
from arimaa._drawing import web
from arimaa._drawing.board import board_svg, captured_svg

with needing("notebook", "arimaa.notebook"):
    import anywidget
    import traitlets


# Where the squares lie in the picture: left, top, width and height, in percent.
_SQUARES = [
    100 * drawing.LEFT / drawing.WIDTH,
    100 * drawing.TOP / drawing.HEIGHT,
    800 * drawing.SQUARE / drawing.WIDTH,
    800 * drawing.SQUARE / drawing.HEIGHT,
]


class Button(NamedTuple):
    """A click sends the message `{"do": action}`."""

    action: str
    text: str
    tooltip: str
    is_enabled: bool = True


def script(name: str) -> str:
    """A widget's JavaScript module, after the helpers that it may use."""
    return web.read("common.js", "squares.js", name) + "\nexport default { render };"


def movable(
    board: Board, targets: dict[str, dict[str, str]], selected: str | None = None
) -> dict[str, Any]:
    """The part of a view that lets a person move these pieces."""
    pieces = {at: f"{piece.color} {piece.animal}" for at, piece in board.pieces().items()}
    return {"squares": _SQUARES, "pieces": pieces, "targets": targets, "selected": selected}


class BoardWidget(anywidget.AnyWidget):
    _css = web.read("widgets.css")
    _view: Any = traitlets.Dict().tag(sync=True)

    def __init__(self, size: int, flipped: bool, style: str) -> None:
        # Bad arguments fail here, before the widget is announced to the browser.
        board_svg(Board(), size, flipped, style)
        super().__init__()
        self._size, self._flipped, self._style = size, flipped, style
        # Makes each view differ from the last, so that the browser sees that the kernel answered.
        self._views = 0
        self.on_msg(lambda _, message, buffers: self._receive(message))

    def _receive(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    def _picture(self, board: Board, **overlays: Any) -> str:
        return str(board_svg(board, self._size, self._flipped, self._style, **overlays))

    def _show(self, svg: str, moves: Iterable[Move | None], **view: object) -> None:
        """Sends a view to the browser, with the pieces that `moves` captured."""
        self._views += 1
        self._view = {
            "svg": svg,
            "captured": str(captured_svg(moves, self._size, self._style)),
            "size": self._size,
            "flipped": self._flipped,
            "number": self._views,
            **view,
        }

    def _static_svg(self) -> str:
        return str(self._view["svg"])

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Adds a still picture, for viewers that have no kernel."""
        bundle = super()._repr_mimebundle_(**options)
        if bundle is not None:
            bundle[0].update(
                {"image/svg+xml": self._static_svg(), "text/plain": type(self).__name__}
            )
        return bundle
