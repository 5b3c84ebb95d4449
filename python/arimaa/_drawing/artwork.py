"""The pieces: discs that grow with strength, each with an animal or a chessman on it."""

from __future__ import annotations

import functools

from arimaa._base.types import Animal, Color, Piece
from arimaa._drawing.lettering import Lettering

# Each figure is two SVG paths: a silhouette, and lines drawn over it in the disc's colour.
# A line of no length is a dot.
_KNIGHT = (
    "M-15 29C-15 16-2 13-2 0L-13 5-21 11Q-31 10-29 0L-13-21-10-32-1-24C20-24 27 2 22 29Z",
    "M-11-10h0M-24 3h0M5-16Q17-4 15 22",
)
_BASE = "M-19 29V23Q-19 20-15 20H15Q19 20 19 23V29Z"
FIGURES = {
    "animals": {
        Animal.RABBIT: (
            "M-11 1C-22-20-18-33-12-33S-2-18-2-2H2C2-18 6-33 12-33S22-20 11 1"
            "C22 9 21 29 0 29S-22 9-11 1Z",
            "M-7 12h0M7 12h0M-2 20H2M-11-24L-8-8M11-24L8-8",
        ),
        Animal.CAT: (
            "M-22-27L-8-14H8L22-27 25 3C25 18 12 25 0 25S-25 18-25 3Z",
            "M-10-3V2M10-3V2M-2 10H2M-11 12L-24 10M11 12L24 10M-10 17L-19 20M10 17L19 20",
        ),
        Animal.DOG: (
            "M0-25Q10-25 15-22Q32-20 32 2Q31 15 24 13L17 3Q18 28 0 28T-17 3L-24 13"
            "Q-31 15-32 2Q-32-20-15-22Q-10-25 0-25Z",
            "M-7-6h0M7-6h0M-3 8H3L0 11ZM0 11V17M-7 18Q0 22 0 17Q0 22 7 18M-15-20L-17 4M15-20L17 4",
        ),
        Animal.HORSE: _KNIGHT,
        Animal.CAMEL: (
            "M-33-16Q-33-23-23-25Q-15-26-15-16Q-15-5-11-5Q-7-25 0-20Q4-16 6-9Q10-25 17-20"
            "Q22-15 24-6Q30-2 27 8L24 27H18L17 11H1L0 27H-6L-9 9Q-23 6-24-14Z",
            "M-22-20h0",
        ),
        Animal.ELEPHANT: (
            "M0-25Q9-25 13-20C30-32 39-12 32 2Q26 16 15 7L17 21Q10 18 7 10V23Q7 28 13 26L14 32"
            "Q-7 38-7 20V10Q-10 18-17 21L-15 7Q-26 16-32 2C-39-12-30-32-13-20Q-9-25 0-25Z",
            "M-7-7h0M7-7h0M-14-19Q-19-7-14 5M14-19Q19-7 14 5",
        ),
    },
    "chess": {
        Animal.RABBIT: (
            _BASE + "M-11 20Q-4 8-5-1H-11V-6H-6A11 11 0 1 1 6-6H11V-1H5Q4 8 11 20Z",
            "",
        ),
        Animal.CAT: _KNIGHT,
        Animal.DOG: (
            _BASE + "M-10 20L-7 12C-22 4-14-12-3-22A5 5 0 1 1 3-22C14-12 22 4 7 12L10 20Z",
            "M8-12L0-1",
        ),
        Animal.HORSE: (
            _BASE + "M-14 20L-11-8-18-14V-27H-10V-21H-4V-27H4V-21H10V-27H18V-14L11-8 14 20Z",
            "",
        ),
        Animal.CAMEL: (
            _BASE + "M-16 20L-29-17-15-2-15-27-5-5 0-32 5-5 15-27 15-2 29-17 16 20Z",
            "M-13 14H13",
        ),
        Animal.ELEPHANT: (
            _BASE
            + "M-15 20C-38-4-19-20-3-9V-20H-10V-26H-3V-33H3V-26H10V-20H3V-9C19-20 38-4 15 20Z",
            "M0-4V12M-13 14H13",
        ),
    },
}
# Each side's colours for the disc and the figure. They differ in lightness, not in hue alone.
COLORS = {Color.GOLD: ("#f6c343", "#4a2c05"), Color.SILVER: ("#46505e", "#eef1f5")}


def radius(animal: Animal) -> int:
    return (31, 36, 39, 42, 45, 48)[animal]


def definition(piece: Piece, style: str, letters: Lettering) -> str:
    """The piece around the origin, under the id that `place` refers to.

    Every piece but a rabbit wears its strength, from 2 for a cat to 6 for an elephant.
    """
    badge = ""
    if piece.animal != Animal.RABBIT:
        badge = '<circle cx="34" cy="34" r="14" fill="#fff" stroke="#2b2118" stroke-width="2"/>'
        badge += letters.text(str(piece.animal + 1), 34, 42.5, 17, "#000", 0.5)
    return f'<g id="{_name(piece, style)}">{_disc(piece, style)}{badge}</g>'


@functools.cache
def _disc(piece: Piece, style: str) -> str:
    """A piece's disc, with its figure."""
    (disc, ink), (shape, lines) = COLORS[piece.color], FIGURES[style][piece.animal]
    parts = [
        f'<g transform="scale({radius(piece.animal) / 42:.3g})">',
        f'<circle r="41" fill="{disc}" stroke="#2b2118" stroke-width="2"/>',
        f'<path d="{shape}" fill="{ink}"/>',
        f'<path d="{lines}" fill="none" stroke="{disc}" stroke-width="3.2"/></g>'
        if lines
        else "</g>",
    ]
    return "".join(parts)


@functools.cache
def _name(piece: Piece, style: str) -> str:
    return f"arimaa-{style}-{piece.color}-{piece.animal}"


@functools.lru_cache(1024)
def place(piece: Piece, style: str, x: float, y: float) -> str:
    return f'<use href="#{_name(piece, style)}" x="{x:g}" y="{y:g}"/>'
