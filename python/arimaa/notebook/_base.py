"""What both widgets share. Python decides and draws everything; the browser only reports input."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from arimaa._base.extras import needing
from arimaa._core import Board
from arimaa._drawing.board import board_svg

with needing("notebook", "arimaa.notebook"):
    import anywidget
    import traitlets


def script(name: str) -> str:
    """A widget's JavaScript, after the helpers that it may use."""
    return "\n".join(Path(__file__).with_name(f).read_text("utf-8") for f in ("common.js", name))


class BoardWidget(anywidget.AnyWidget):
    _css = Path(__file__).with_name("widgets.css").read_text("utf-8")
    _view: Any = traitlets.Dict().tag(sync=True)

    def __init__(self, size: int, flipped: bool, style: str) -> None:
        # Bad arguments fail here, before the widget is announced to the browser.
        board_svg(Board(), size, flipped, style)
        super().__init__()
        self._size, self._flipped, self._style = size, flipped, style
        self.on_msg(lambda _, message, buffers: self._receive(message))

    def _receive(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    def _show(self, board: Board, heading_of: Board | None = None, **view: object) -> None:
        svg = board_svg(board, self._size, self._flipped, self._style, heading_of=heading_of)
        self._view = {"svg": str(svg), "size": self._size, "flipped": self._flipped, **view}

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Adds a still picture, for viewers that have no kernel."""
        bundle = super()._repr_mimebundle_(**options)
        if bundle is not None:
            bundle[0].update(
                {"image/svg+xml": self._view["svg"], "text/plain": type(self).__name__}
            )
        return bundle
