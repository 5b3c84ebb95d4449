"""Text as strokes, so that a picture needs no font. It is only for the package's own words."""

from __future__ import annotations

import functools

# Each glyph is a path in a cell 6 wide, with the baseline at 0 and digits 10 high.
_BOWL = "M0-3.5a3 3.5 0 1 0 6 0a3 3.5 0 1 0-6 0"
_GLYPHS = {
    "a": _BOWL + "M6-7V0",
    "b": _BOWL + "M0-10V0",
    "c": "M5.5-5.8A3.1 3.5 0 1 0 5.5-1.2",
    "d": _BOWL + "M6-10V0",
    "e": "M0-3.6H6A3 3.5 0 1 0 5.3-1.2",
    "f": "M5.5-10Q2.5-10.5 2.5-7V0M.5-6.5H5",
    "g": _BOWL + "M6-7V0Q6 4 1 2.5",
    "h": "M0-10V0M0-4Q1-7 3.5-7T6-4V0",
    "i": "M3-7V0M3-10v.1",
    "j": "M4-7V1Q4 3 1 3M4-10v.1",
    "k": "M.5-10V0M5.5-7L.5-2.5M2.5-4L6 0",
    "l": "M2.5-10V-2Q2.5 0 4.5 0",
    "m": "M-.5 0V-7M-.5-5Q1.5-9 3-5V0M3-5Q5-9 6.5-5V0",
    "n": "M0-7V0M0-4Q1-7 3.5-7T6-4V0",
    "o": _BOWL,
    "p": _BOWL + "M0-7V3",
    "q": _BOWL + "M6-7V3",
    "r": "M1-7V0M1-4Q2-7 5.5-7",
    "s": "M5.5-6.3C1-8.5-1.5-4.5 3-3.6S5 1.5 .5-.8",
    "t": "M2.5-9.5V-2Q2.5 .5 5.5 0M.5-6.8H5.5",
    "u": "M6-7V0M6-3Q5 0 2.5 0T0-3V-7",
    "v": "M0-7L3 0L6-7",
    "w": "M-.8-7L1 0L3-6L5 0L6.8-7",
    "x": "M.5-7L5.5 0M5.5-7L.5 0",
    "y": "M0-7L3 0M6-7L2.5 1.5Q2 3 .5 3",
    "z": "M.5-7H5.5L.5 0H5.5",
    "0": "M0-5a3 5 0 1 0 6 0a3 5 0 1 0-6 0",
    "1": "M1-8L3.5-10V0",
    "2": "M.3-8C1.5-11.5 8-10.5 5-5.5L0 0H6",
    "3": "M.5-9C5-12 8-6 2.5-5.3C9-4.5 5 2.5 0-1",
    "4": "M4.5 0V-10L0-3H6.3",
    "5": "M5.5-10H1L.5-5.6C8-8.5 7.5 3 0-.8",
    "6": "M5-10Q0-9 0-3a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "7": "M0-10H6L2 0",
    "8": "M3-5.6a2.5 2.2 0 1 1 .1 0a3 2.8 0 1 1-.2 0",
    "9": "M1 0Q6-1 6-7a3 3 0 1 0-6 0a3 3 0 1 0 6 0",
    ".": "M3 0v-.1",
    "-": "M1-4H5",
    "+": "M0-4H6M3-7V-1",
    "%": "M6-10L0 0M0-8.5h1v1h-1zM5-2.5h1v1h-1z",
}
_NARROW = dict.fromkeys("il.", 5.5) | dict.fromkeys("fjrt1", 7.5) | {"m": 10, "w": 10, " ": 5}


@functools.lru_cache(1024)
def _line(words: str, x: float, y: float, height: float, color: str, align: float) -> str:
    uses, end = [], 0.0
    for letter in words:
        width = _NARROW.get(letter, 8.6)
        if letter != " ":
            uses.append(f'<use href="#arimaa-{ord(letter)}" x="{end + width / 2 - 3:.4g}"/>')
        end += width
    scale = height / 10
    place = f"translate({x - align * end * scale:.4g} {y:g}) scale({scale:.3g})"
    style = f'fill="none" stroke="{color}" stroke-width="1.4"'
    return f'<g transform="{place}" {style}>{"".join(uses)}</g>'


class Lettering:
    """Draws the texts of one picture. `defs` then defines each glyph that they used."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def text(
        self, words: str, x: float, y: float, height: float, color: str, align: float = 0
    ) -> str:
        """A line of text whose baseline is at `y`.

        `align` says which part of it is at `x`: 0 for the left, 0.5 for the centre, 1 for the
        right.
        """
        self._used.update(words.replace(" ", ""))
        return _line(words, x, y, height, color, align)

    def defs(self) -> str:
        return "".join(f'<path id="arimaa-{ord(c)}" d="{_GLYPHS[c]}"/>' for c in sorted(self._used))
