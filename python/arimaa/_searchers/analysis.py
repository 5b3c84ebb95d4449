"""What an engine thinks of a position."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from arimaa._base.pickles import Versioned
from arimaa._base.public import public
from arimaa._core import Board, Move
from arimaa._records.branches import labelled
from arimaa._searchers.search_tree import SearchNode, value_text

# A notebook shows so many moves of each line.
_MOVES_SHOWN = 4


@public
@dataclass(frozen=True, repr=False)
class Analysis(Versioned):
    """The result of `Engine.analyse`. `str(analysis)` lists its lines, and a notebook draws it.

    board: the position that was analysed.
    line: whole moves, from the best one here on. Mid-turn the first is the remaining steps.
    value: from -1 to 1, for the side to move.
    win_in: the turns of the shortest win that was proven, or with a minus sign the opponent's.
    nodes: how many positions were evaluated.
    depth: the length of the line that was searched, in steps, at four to a turn.
    time: the seconds taken.
    tree: the root of the search, if `tree=True` asked for it.
    """

    board: Board = field(hash=False)
    line: tuple[Move, ...]
    value: float
    win_in: int | None
    nodes: int
    depth: int
    time: float = field(compare=False)
    _others: tuple[Analysis, ...] = ()
    tree: SearchNode | None = field(default=None, compare=False, kw_only=True)

    @property
    def move(self) -> Move:
        """The best move."""
        return self.line[0]

    @property
    def lines(self) -> tuple[Analysis, ...]:
        """An Analysis of each line asked for, the best first. Their moves give distinct boards."""
        return (replace(self, _others=()), *self._others)

    def _verdict(self) -> str:
        return value_text(self.value, self.win_in)

    def _labelled(self) -> str:
        return "  ".join(labelled(self.board, self.line))

    def _title(self) -> str:
        return f"{self.board.to_move} to move: {self.nodes:,} nodes in {self.time:.2f} s"

    def __str__(self) -> str:
        lines = (f"{line._verdict():>10}  {line._labelled()}" for line in self.lines)
        return "\n".join([self._title(), *lines])

    def __repr__(self) -> str:
        return f"<Analysis: {self.move}, {self._verdict()}, {self.nodes:,} nodes>"

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables
        from arimaa._drawing.board import board_svg

        picture = board_svg(self.board, 340, last_move=False, next_move=self.move)
        rows = []
        for line in self.lines:
            shown = "\n".join(labelled(self.board, line.line[:_MOVES_SHOWN]))
            rows.append((line._verdict(), shown + " \u2026" * (len(line.line) > _MOVES_SHOWN)))
        mover = self.board.to_move
        note = f"Values are for {mover}, from -1 to +1. The arrows show the best move."
        summary = tables.table(self._title().capitalize(), rows, note)
        return tables.beside(picture.as_image("The best move"), summary)


def verdict(analysis: Analysis) -> str:
    """A line's value or proof in words that say whose it is."""
    mover, turns = analysis.board.to_move, analysis.win_in
    if turns is None:
        return f"{analysis.value:+z.2f} for {mover}"
    return f"{mover if turns > 0 else mover.opponent} wins in {abs(turns)}"
