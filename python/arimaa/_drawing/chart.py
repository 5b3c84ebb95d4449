"""Line charts, side by side."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from arimaa._drawing.canvas import ON_FRAME, Svg, document
from arimaa._drawing.lettering import Lettering

_ACROSS, _DOWN, _LEFT, _TOP, _WIDTH, _HEIGHT = 400, 250, 62, 40, 316, 160


def _ticks(values: Sequence[float]) -> list[float]:
    """A few round numbers, whose first and last enclose the values."""
    low, high = min(values), max(values)
    span = high - low or abs(high) or 1
    unit = 10 ** math.floor(math.log10(span / 4))
    step = next(unit * times for times in (1, 2, 5, 10) if span / (unit * times) <= 5)
    first = math.floor(low / step)
    return [i * step for i in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _panel(xs: Sequence[float], ys: Sequence[float], letters: Lettering) -> Iterator[str]:
    across, up = _ticks([0, *xs]), _ticks(ys)

    def place(x: float, y: float) -> tuple[float, float]:
        right, high = x / across[-1], (y - up[0]) / (up[-1] - up[0])
        return round(_LEFT + _WIDTH * right, 1), round(_TOP + _HEIGHT * (1 - high), 1)

    for tick in up:
        _, y = place(0, tick)
        yield f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="{ON_FRAME}" opacity=".2"/>'
        yield letters.text(f"{tick:.4g}", _LEFT - 8, y + 4, 9, ON_FRAME, 1)
    for tick in across:
        yield letters.text(f"{tick:.4g}", place(tick, 0)[0], _TOP + _HEIGHT + 18, 9, ON_FRAME, 0.5)
    points = [place(x, y) for x, y in zip(xs, ys, strict=True)]
    line = " ".join(f"{x},{y}" for x, y in points)
    yield f'<polyline points="{line}" fill="none" stroke="#f5b942" stroke-width="2"/>'
    yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="#f5b942"/>' for x, y in points)


def charts(title: str, axis: str, xs: Sequence[float], lines: Mapping[str, Sequence[float]]) -> Svg:
    """A chart for each line, two to a row. `xs` are not negative, and words are in lower case."""
    letters, body = Lettering(), []
    for number, (name, ys) in enumerate(lines.items()):
        body += [
            f'<g transform="translate({_ACROSS * (number % 2)} {_DOWN * (number // 2)})">',
            letters.text(name, _LEFT, _TOP - 14, 12, ON_FRAME),
            letters.text(axis, _LEFT + _WIDTH / 2, _TOP + _HEIGHT + 38, 9, ON_FRAME, 0.5),
            *_panel(xs, ys, letters),
            "</g>",
        ]
    box = 2 * _ACROSS, _DOWN * math.ceil(len(lines) / 2)
    return document(title, box, box[0], letters.defs(), "".join(body))
