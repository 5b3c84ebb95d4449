"""An observation's planes as a labelled grid."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from arimaa._base.pickles import public
from arimaa._base.types import OBSERVATION_SHAPE, Animal, Array, Color, refuse_mistaken
from arimaa._drawing.canvas import ON_FRAME, document, numbers
from arimaa._drawing.lettering import Lettering
from arimaa._drawing.protocols import Board

_LABELS = [
    *(f"{owner} {animal}" for owner in ("own", "enemy") for animal in Animal),
    *("traps", "frozen", "push fills", "pull fills", "followers"),
    *(f"steps used {used}" for used in range(4)),
    *("set-up", "changed", "repeated"),
]
_CELL, _TOP = 16, 40
_PANEL_WIDTH, _PANEL_HEIGHT = 146, 164
_SHADES = 50


def _cells(plane: Array) -> Iterator[str]:
    """The non-zero cells of a plane with values from -1 to 1, as one SVG path for each shade."""
    shades = np.round(plane * _SHADES)
    for shade in np.unique(shades[shades != 0]).tolist() or [_SHADES]:
        where = shades == shade
        cells = "".join(f"M{c} {r}h1v1h-1z" for r, c in zip(*where.nonzero(), strict=True))
        paint = f'fill="{"#7c3aed" if shade > 0 else "#ea580c"}"'
        if abs(shade) < _SHADES:
            paint += f' opacity="{abs(shade) / _SHADES:g}"'
        yield f'<path d="{"M0 0h8v8h-8z" if where.all() else cells}" {paint}/>'


@public
def planes_svg(
    observation: Board | ArrayLike,
    to_move: int | None = None,
    *,
    flipped: bool = False,
    size: int = 760,
) -> str:
    """The 24 planes of an observation as a labelled grid, which a notebook shows.

    The planes are drawn the way round that `Board.svg` draws the board. Other values than 0 and 1,
    such as a mean's, are shaded by their size.

    Args:
        observation: A `Board`, or an array of shape (24, 8, 8) or (8, 8, 24).
        to_move: The side whose frame an array is in: 0 for gold or 1 for silver. A `Board` needs
            none.
        flipped: Whether silver is at the bottom.
        size: The width of the picture in pixels.
    """
    if isinstance(observation, Board):
        to_move, observation = observation.to_move, observation.to_numpy()
    if to_move is None:
        raise TypeError("planes_svg needs to_move, 0 for gold or 1 for silver, with an array")
    refuse_mistaken("to_move", to_move, Color)
    mover = Color(int(to_move))
    planes = numbers("observation", observation, OBSERVATION_SHAPE, (8, 8, 24))
    planes = planes if planes.shape == OBSERVATION_SHAPE else planes.transpose(2, 0, 1)
    # From the mover's frame to the page, where rank 8 is on top.
    planes = planes[:, ::-1] if mover == Color.GOLD else planes
    planes = planes[:, ::-1, ::-1] if flipped else planes
    letters = Lettering()
    corner = "h8" if flipped else "a1"
    heading = f"{mover} to move. {corner} is at the bottom left."
    largest = max(1, np.abs(planes).max())
    if not np.isin(planes, (0, 1)).all():
        heading += f" full colour is {largest:.3g}."
        if planes.min() < 0:
            heading += " orange is negative."
    body = [letters.text(heading, 16, 27, 13, ON_FRAME)]
    for number, (plane, label) in enumerate(zip(planes, _LABELS, strict=True)):
        x, y = 18 + _PANEL_WIDTH * (number % 6), _TOP + 22 + _PANEL_HEIGHT * (number // 6)
        body += [
            letters.text(f"{number} {label}", x - 1, y - 7, 9.5, ON_FRAME),
            f'<g transform="translate({x} {y}) scale({_CELL})">',
            '<path d="M0 0h8v8h-8z" fill="#efe6d2"/>',
            *_cells(plane / largest),
            '<use href="#arimaa-grid"/></g>',
        ]
    lines = "".join(f"M0 {i}h8M{i} 0v8" for i in range(1, 8))
    grid = f'<path id="arimaa-grid" d="{lines}" stroke="#b9ac92" stroke-width=".06"/>'
    box = 18 + 6 * _PANEL_WIDTH, _TOP + 4 * _PANEL_HEIGHT + 4
    return document("Arimaa: observation planes", box, size, grid + letters.defs(), "".join(body))
