"""What the widgets share. Python decides and draws everything; the browser only reports input."""

from __future__ import annotations

from typing import Any, NamedTuple

from arimaa._base.imports import needing
from arimaa._core import Board
from arimaa._drawing import board as drawing
from arimaa._drawing import web
from arimaa._drawing.board import board_svg, missing_pieces, missing_svg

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


def script(*names: str) -> str:
    """A widget's JavaScript module, after the helpers that it may use."""
    return web.read("common.js", "squares.js", *names) + "\nexport default { render };"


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
        # The browser's number for its latest message, which each view repeats.
        self._serial = 0
        self.on_msg(lambda _, message, buffers: self._answer(message))

    def _answer(self, message: dict[str, Any]) -> None:
        """Ends each message with a view that is not busy, as the browser waits for one."""
        self._serial, views = message.get("serial", 0), self._views
        try:
            if message["do"] != "show again":
                self._receive(message)
        finally:
            if self._views == views or self._view["is_busy"]:
                self._send_view(self._view | {"is_busy": False})

    def _receive(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    def _picture(self, board: Board, **overlays: Any) -> str:
        return str(board_svg(board, self._size, self._flipped, self._style, **overlays))

    def _show(self, svg: str, board: Board, is_busy: bool = False, **view: object) -> None:
        """Sends a view of this board. While `is_busy`, the browser takes no input."""
        view |= {
            "svg": svg,
            "captured": str(missing_svg(missing_pieces(board), self._size, self._style)),
            "size": self._size,
            "flipped": self._flipped,
            "is_busy": is_busy,
        }
        self._send_view(view)

    def _send_view(self, view: dict[str, Any]) -> None:
        self._views += 1
        self._view = view | {"number": self._views, "serial": self._serial}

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
