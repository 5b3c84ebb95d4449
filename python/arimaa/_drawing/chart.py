"""Line charts, one above the other, so that they are legible on a narrow page."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from arimaa._drawing.canvas import ON_FRAME, Svg, document
from arimaa._drawing.lettering import Lettering

_PANEL_WIDTH, _PANEL_HEIGHT = 400, 190
# The plot area within a panel.
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 40, 304, 100


def _ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers, whose first and last enclose the values."""
    low, high = min(values), max(values)
    span = high - low or abs(high) or 1
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * times for times in (1, 2, 5, 10) if span / (unit * times) <= 5)
    first = math.floor(low / step)
    return [i * step for i in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _panel(xs: Sequence[float], ys: Sequence[float], letters: Lettering) -> Iterator[str]:
    """The grid, the ticks' labels and the line of one chart."""
    x_ticks, y_ticks = _ticks([0, *xs]), _ticks(ys)

    def place(x: float, y: float) -> tuple[float, float]:
        right, high = x / x_ticks[-1], (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])
        return round(_LEFT + _WIDTH * right, 1), round(_TOP + _HEIGHT * (1 - high), 1)

    for tick in y_ticks:
        _, y = place(0, tick)
        yield f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="{ON_FRAME}" opacity=".2"/>'
        yield letters.text(f"{tick:.4g}", _LEFT - 8, y + 5, 10, ON_FRAME, 1)
    for tick in x_ticks:
        yield letters.text(f"{tick:.4g}", place(tick, 0)[0], _TOP + _HEIGHT + 20, 10, ON_FRAME, 0.5)
    points = [place(x, y) for x, y in zip(xs, ys, strict=True)]
    line = " ".join(f"{x},{y}" for x, y in points)
    yield f'<polyline points="{line}" fill="none" stroke="#f5b942" stroke-width="2"/>'
    yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="#f5b942"/>' for x, y in points)


def charts(title: str, axis: str, xs: Sequence[float], lines: Mapping[str, Sequence[float]]) -> Svg:
    """A chart for each of `lines`.

    `xs` must not be negative, and labels must be in lower case, as the stroke font has no capitals.
    """
    letters, body = Lettering(), []
    for number, (name, ys) in enumerate(lines.items()):
        body += [
            f'<g transform="translate(0 {_PANEL_HEIGHT * number})">',
            letters.text(name, _LEFT, _TOP - 14, 12, ON_FRAME),
            letters.text(axis, _LEFT + _WIDTH / 2, _TOP + _HEIGHT + 40, 10, ON_FRAME, 0.5),
            *_panel(xs, ys, letters),
            "</g>",
        ]
    box = _PANEL_WIDTH, _PANEL_HEIGHT * len(lines)
    return document(title, box, box[0], letters.defs(), "".join(body))
