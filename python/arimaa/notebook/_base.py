"""What both widgets share. Python decides and draws everything; the browser only reports input."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from arimaa._base.extras import needing
from arimaa._core import Board, Move
from arimaa._drawing.board import board_svg, captured_svg

with needing("notebook", "arimaa.notebook"):
    import anywidget
    import traitlets


def script(name: str) -> str:
    """A widget's JavaScript, after the helpers that it may use."""
    return "\n".join(Path(__file__).with_name(f).read_text("utf-8") for f in ("common.js", name))


def printable(text: str) -> str:
    """The text without lone surrogates, which cannot be sent to the browser."""
    return text.encode(errors="replace").decode()


class BoardWidget(anywidget.AnyWidget):
    _css = Path(__file__).with_name("widgets.css").read_text("utf-8")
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
        lost = [step.captured for move in moves if move for step in move.steps if step.captured]
        self._views += 1
        self._view = {
            "svg": svg,
            "captured": str(captured_svg(lost, self._size, self._style)),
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
