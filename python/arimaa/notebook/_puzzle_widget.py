"""Solving puzzles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from arimaa import _core
from arimaa._core import Board, Move
from arimaa._drawing.tables import printable
from arimaa._puzzles.puzzle import Puzzle, as_list
from arimaa.notebook._base import BoardWidget, Button, script
from arimaa.notebook._turn_entry import TurnEntry


def _refutation(puzzle: Puzzle, after: Board) -> tuple[str, Move | None]:
    """Why a move that led to this board is no solution, and any reply that shows it."""
    opponent = str(puzzle.board.to_move.opponent).title()
    if outcome := after.outcome():
        return f"That loses by {outcome.termination}.", None
    if win := after.forced_win(1):
        return f"{opponent} wins with {win}.", win
    if puzzle.kind == "win in two":
        (defence,) = _core.solutions(after, "defence", 1)
        return f"{opponent} holds with {defence}.", defence
    return "That does not win." if puzzle.kind == "goal" else "That captures nothing.", None


def _solution(puzzle: Puzzle) -> tuple[str, Move | None]:
    """A caption that gives a solution, and that move."""
    try:
        solutions = puzzle.solutions
    except ValueError as error:
        # All the wins in two take too long to find, where one does not.
        move = puzzle.board.forced_win(2) if puzzle.kind == "win in two" else None
        return f"A solution: {move}." if move else f"{str(error).capitalize()}.", move
    if not solutions:
        return "No move does this.", None
    count = "The only solution" if len(solutions) == 1 else f"One of {len(solutions)} solutions"
    return f"{count}: {solutions[0]}.", solutions[0]


class PuzzleWidget(BoardWidget):
    """Shows one Puzzle or several in turn, to be solved by moving as in a PlayWidget.

    Any move that works is accepted, and a wrong one is refuted. `results` has an entry for each
    puzzle: whether your first attempt solved it, or None before one. `size` and `style` are as for
    `Board.svg`.
    """

    _esm = script("play.js")

    def __init__(
        self, puzzles: Puzzle | Iterable[Puzzle], *, size: int = 440, style: str = "animals"
    ) -> None:
        self._puzzles = as_list(puzzles)
        if not self._puzzles:
            raise ValueError("there are no puzzles to show")
        self._results: list[bool | None] = [None] * len(self._puzzles)
        super().__init__(size, False, style)
        self._begin(0)
        self._refresh()

    @property
    def results(self) -> list[bool | None]:
        """For each puzzle, whether the first attempt solved it. A look at the solution fails."""
        return list(self._results)

    def _begin(self, index: int) -> None:
        self._index = index % len(self._puzzles)
        board = self._puzzles[self._index].board
        self._entry, self._flipped = TurnEntry(board), bool(board.to_move)
        self._solution: tuple[str, Move | None] | None = None

    def _record(self, *, is_solved: bool) -> None:
        if self._results[self._index] is None:
            self._results[self._index] = is_solved

    def _receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"do": "previous" | "again" | "next" as where}:
                self._begin(self._index + ("previous", "again", "next").index(where) - 1)
            case {"do": "solution"}:
                self._begin(self._index)
                self._solution = _solution(self._puzzles[self._index])
                self._record(is_solved=False)
            case _:
                self._entry.receive(message)
        if (move := self._entry.move) is not None:
            self._record(is_solved=self._puzzles[self._index].accepts(move))
        self._refresh()

    def _verdict(self) -> tuple[str, Move | None]:
        """The caption, and a move to draw."""
        puzzle, entry = self._puzzles[self._index], self._entry
        if entry.move is not None:
            if puzzle.accepts(entry.move):
                return f"Right: {entry.move}.", None
            reason, reply = _refutation(puzzle, entry.board)
            return f"No. {reason}", reply
        if self._solution is not None and entry.board.steps_so_far is None:
            return self._solution
        return entry.caption(printable(puzzle.source and f"From {puzzle.source}.")), None

    def _refresh(self) -> None:
        (caption, shown), entry, count = self._verdict(), self._entry, len(self._puzzles)
        tried = [result for result in self._results if result is not None]
        tally = f" ({sum(tried)} of {len(tried)} solved)" if tried and count > 1 else ""
        place = f"{self._index + 1} of {count}. " if count > 1 else ""
        others = (
            Button("previous", "Previous", "The last puzzle"),
            Button("next", "Next", "The next"),
        )
        self._show(
            self._picture(entry.board, next_move=shown, last_move=shown is None),
            [*entry.board.moves, entry.board.steps_so_far],
            **entry.squares(),
            title=place + self._puzzles[self._index].task + tally,
            caption=caption,
            buttons=[
                *entry.buttons(),
                Button("again", "Reset", "Go back to the puzzle's position"),
                Button("solution", "Solution", "Show a solution"),
                *(others if count > 1 else ()),
            ],
        )
