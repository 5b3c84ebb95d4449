"""The pieces that are off the board, as a strip to go under it."""

from __future__ import annotations

from collections import Counter

from arimaa._base.types import Color, Piece
from arimaa._drawing import artwork
from arimaa._drawing.board import LEFT, WIDTH
from arimaa._drawing.canvas import Svg, document
from arimaa._drawing.lettering import Lettering
from arimaa._drawing.protocols import Board

_ARMIES = Counter(map(Piece.parse, "EMHHDDCCRRRRRRRRemhhddccrrrrrrrr"))


def missing_pieces(board: Board) -> tuple[Piece, ...]:
    """What the board lacks of two full armies, the strongest first. In set-up that is nothing.

    It needs no history, so it is as true of a puzzle or a handicap as of a whole game.
    """
    return () if board.in_setup else tuple((_ARMIES - Counter(board.pieces().values())).elements())


def missing_svg(pieces: tuple[Piece, ...], size: int, style: str) -> Svg:
    """These pieces in a strip as wide as a board: gold's left, silver's right."""
    letters, places = Lettering(), []
    for color, edge, direction in [(Color.GOLD, LEFT + 24, 1), (Color.SILVER, WIDTH - 42, -1)]:
        own = [piece for piece in pieces if piece.color == color]
        gap = direction * min(50, 350 / max(len(own), 1))
        for index, piece in enumerate(own):
            place = f"translate({edge + gap * index:.0f} 32) scale(.5)"
            places.append(f'<g transform="{place}">{artwork.place(piece, style, 0, 0)}</g>')
    defs = "".join(artwork.definition(piece, style, letters) for piece in dict.fromkeys(pieces))
    names = ", ".join(f"{piece.color} {piece.animal}" for piece in pieces) or "nothing"
    if not pieces:
        places.append(letters.text("no captures", WIDTH / 2, 41, 18, "#8b929c", 0.5))
    title = f"Off the board: {names}"
    return document(title, (WIDTH, 64), size, defs + letters.defs(), "".join(places))
