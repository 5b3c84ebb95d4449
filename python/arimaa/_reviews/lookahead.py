"""A line of play with its exact facts: what is captured, and the motifs on its boards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._base.types import Color, Piece
from arimaa._core import Board, Move
from arimaa._formats.plies import after, next_label
from arimaa._reviews.pv import Search, searched

# A search that only lengthens a line has the review's limit divided by this.
_DIVISOR = 4
# A line goes on for so many plies at most beyond its horizon, while pieces are being captured.
_QUIESCENCE_PLIES = 2
_OF_TRAPS = ("lost trap", "contested trap")


class Capture(NamedTuple):
    piece: Piece
    # The piece's square on the line's first board.
    origin: str
    trap: str
    ply: int


class Motif(NamedTuple):
    """One of `_core.motifs`, with its trap or its piece's square on the line's first board."""

    name: str
    against: Color
    origin: str


class Lookahead:
    """Moves from a board. Each piece is known by the square on which it began."""

    def __init__(self, board: Board, moves: Sequence[Move] = ()) -> None:
        self.moves: list[Move] = []
        self.boards = [board]
        self.captures: list[Capture] = []
        # For each board, the first square of the piece on each occupied square.
        self._origins = [{square: square for square in board.pieces()}]
        for move in moves:
            self._add(move)

    def _add(self, move: Move) -> None:
        origins = dict(self._origins[-1])
        for step in move.steps:
            origins[str(step.target)] = origins.pop(str(step.origin))
            if step.captured and step.trap:
                capture = Capture(step.captured, origins.pop(step.trap), step.trap, len(self.moves))
                self.captures.append(capture)
        self.moves.append(move)
        self.boards.append(after(self.boards[-1], move))
        self._origins.append(origins)

    def until_quiet(self, plies: int, search: Search) -> Lookahead:
        """The line's first plies, and more while the last one captures. The search extends it."""
        for end in range(1, plies + _QUIESCENCE_PLIES + 1):
            if len(self.moves) < end and not self.boards[-1].outcome():
                self._add(searched(search, self.boards[-1], divisor=_DIVISOR).moves[0])
            if end >= plies and all(capture.ply != end - 1 for capture in self.captures):
                break
        return Lookahead(self.boards[0], self.moves[:end])

    def label(self, ply: int) -> str:
        return next_label(self.boards[ply])

    def square_of(self, origin: str, ply: int) -> str:
        """Where a piece stands after so many plies; where it began, if it is gone by then."""
        return next((now for now, first in self._origins[ply].items() if first == origin), origin)

    def motifs(self, ply: int) -> set[Motif]:
        """The motifs after so many plies. A trap that is lost is also contested."""
        if ply >= len(self.boards) or self.boards[ply].outcome():
            return set()
        found = set()
        for name, side, square in _core.motifs(self.boards[ply]):
            origin = square if name in _OF_TRAPS else self._origins[ply][square]
            names = _OF_TRAPS if name == "lost trap" else (name,)
            found |= {Motif(each, Color(side), origin) for each in names}
        return found
