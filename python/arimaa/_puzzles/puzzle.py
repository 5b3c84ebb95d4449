"""A position with a task, and every move that does it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import Versioned, public
from arimaa._core import Board, Move
from arimaa._drawing import tables
from arimaa._drawing.board import board_svg

# Each kind, with what it asks of the mover.
TASKS = {
    "goal": "win in this turn",
    "win in two": "force a win in two turns",
    "defence": "stop the threat to win",
    "capture": "capture a piece, and allow no win in one",
}
# The most work for a puzzle's solutions: a few seconds. Where one side is nearly immobile, all the
# wins in two can take hours.
MAX_BOARDS = 100_000_000


@public
@dataclass(frozen=True, init=False, repr=False)
class Puzzle(Versioned):
    """A position at the start of a turn, and a task that the rules alone can judge.

    board: the position. Its history is dropped, so repetition plays no part.
    kind: "goal", "win in two", "defence" or "capture". A move that wins at once solves any.
    source: where it is from, as free text, which is kept as one line.
    """

    _position: str
    kind: str
    source: str

    def __init__(self, board: Board, kind: str, source: str = "") -> None:
        if not isinstance(board, Board):
            raise TypeError(f"board must be a Board, not {type(board).__name__}")
        if not isinstance(source, str):
            raise TypeError(f"source must be a str, not {type(source).__name__}")
        checks.choice("kind", kind, *TASKS)
        if board.in_setup or board.steps_so_far is not None or board.outcome():
            raise ValueError("a puzzle begins at the start of a turn, in a game that is not over")
        position = f"{board.move_number}{board.short()}"
        vars(self).update(_position=position, kind=kind, source=" ".join(source.split()))

    @property
    def board(self) -> Board:
        """The position, as a new board that you may play on."""
        return Board.parse(self._position)

    @cached_property
    def solutions(self) -> tuple[Move, ...]:
        """Every move that solves it, one for each board, those with the fewest steps first.

        Raises ValueError if finding them takes more than a few seconds.
        """
        return tuple(_core.solutions(self.board, self.kind, boards=MAX_BOARDS))

    @property
    def task(self) -> str:
        """What is asked, as a sentence."""
        return f"{str(self.board.to_move).title()} to move: {TASKS[self.kind]}."

    def accepts(self, move: Move | str) -> bool:
        """Whether a move solves it, in any order of steps. Raises as `Board.play` does."""
        return _core.solves(self.board, self.kind, self.board.play(move))

    def __repr__(self) -> str:
        return f"<Puzzle: {self.kind} for {self.board.to_move}, {self.source or 'no source'}>"

    def _repr_html_(self) -> str:
        picture = board_svg(self.board, 340, flipped=bool(self.board.to_move))
        rows = [("Source", self.source)] if self.source else []
        return tables.beside(picture.as_image("The puzzle"), tables.table(self.task, rows))


def as_list(puzzles: Puzzle | Iterable[Puzzle]) -> list[Puzzle]:
    """One puzzle or several, as a checked list."""
    listed = [puzzles] if isinstance(puzzles, Puzzle) else list(puzzles)
    for puzzle in listed:
        if not isinstance(puzzle, Puzzle):
            raise TypeError(f"puzzles must hold Puzzles, not {type(puzzle).__name__}")
    return listed
