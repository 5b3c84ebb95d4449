"""Solving puzzles."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from arimaa import _core
from arimaa._core import Board, Move
from arimaa._drawing.tables import printable
from arimaa._formats.plies import after
from arimaa._players.asking import whole_move
from arimaa._players.players import GreedyPlayer
from arimaa._puzzles.puzzle import Puzzle, as_list
from arimaa.notebook._base import BoardWidget, Button, script
from arimaa.notebook._turn_entry import Hint, TurnEntry, in_words


def _refutation(puzzle: Puzzle, board: Board) -> tuple[str, Move | None]:
    """Why a move that led to this board is no solution, and any reply that shows it."""
    opponent = str(puzzle.board.to_move.opponent).title()
    if outcome := board.outcome():
        return f"That loses by {outcome.termination}.", None
    if win := board.forced_win(1):
        return f"{opponent} wins with {win}.", win
    if puzzle.kind == "win in two":
        (defence,) = _core.solutions(board, "defence", 1)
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
    """Shows puzzles in turn, to be solved by moving as in a `PlayWidget`.

    Any move that works is accepted, and a wrong one is refuted. A win in two is played to its end.

    Args:
        puzzles: A `Puzzle` or several.
        size: The width of the board in pixels.
        style: How the pieces are drawn: "animals" or "chess".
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
        puzzle = self._puzzles[self._index]
        self._flipped = bool(puzzle.board.to_move)
        self._pose(puzzle, puzzle.board, printable(puzzle.source and f"From {puzzle.source}."))

    def _pose(self, turn: Puzzle, board: Board, prompt: str) -> None:
        """Asks for one turn: a puzzle's own, or the second of a win in two."""
        self._turn, self._entry, self._prompt = turn, TurnEntry(board), prompt
        self._hint: Hint | None = None
        # The caption for the finished turn, and any reply that refutes it.
        self._verdict: tuple[str, Move | None] = "", None

    def _record(self, *, is_solved: bool) -> None:
        if self._results[self._index] is None:
            self._results[self._index] = is_solved

    def _receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"do": "previous" | "again" | "next" as where}:
                self._begin(self._index + ("previous", "again", "next").index(where) - 1)
            case {"do": "solution"}:
                self._record(is_solved=False)
                self._refresh("Looking for a solution\u2026")
                caption, move = _solution(self._turn)
                self._pose(self._turn, self._entry.start, caption)
                self._hint = None if move is None else Hint(self._entry.start, move)
            case _:
                self._entry.receive(message)
                if self._entry.move is None:
                    self._verdict = "", None
                elif not self._verdict[0]:
                    self._judge(self._entry.move)
        self._refresh()

    def _judge(self, move: Move) -> None:
        board, opponent = self._entry.board, str(self._entry.board.to_move).title()
        self._refresh("Checking your move\u2026")
        if not self._turn.accepts(move):
            reason, refutation = _refutation(self._turn, board)
            self._verdict = f"No. {reason}", refutation
            self._record(is_solved=False)
            return
        if self._turn.kind == "win in two" and not board.outcome():
            reply = whole_move(GreedyPlayer(), board, 0)
            if not (board := after(board, reply)).outcome():
                prompt = f"Right so far: {move}. {opponent} answers {reply}. Now win."
                self._pose(Puzzle(board, "goal"), board, prompt)
                return
        outcome = board.outcome()
        ending = f" You win by {outcome.termination}." if outcome else ""
        self._verdict = f"Right: {move}.{ending}", None
        self._record(is_solved=True)

    def _refresh(self, waiting: str = "") -> None:
        (verdict, shown), entry, count = self._verdict, self._entry, len(self._puzzles)
        view = entry.view(self._prompt)
        if self._hint and entry.move is None:
            shown = self._hint.rest(entry.board)
            if shown is not None and entry.board.steps_so_far and not view["notice"]:
                view["notice"] = f"Then: {in_words(shown)}."
        tried = [result for result in self._results if result is not None]
        tally = f" ({sum(tried)} of {len(tried)} solved)" if tried and count > 1 else ""
        place = f"{self._index + 1} of {count}. " if count > 1 else ""
        others = (
            Button("previous", "Previous", "The puzzle before this one"),
            Button("next", "Next", "The next puzzle"),
        )
        self._show(
            self._picture(entry.board, arrows=shown, last_move=shown is None or not shown.steps),
            entry.board,
            is_busy=bool(waiting),
            **view | {"caption": waiting or verdict or view["caption"]},
            title=place + self._puzzles[self._index].task + tally,
            buttons=[
                *entry.buttons(),
                Button("again", "Reset", "Go back to the puzzle's position"),
                Button("solution", "Solution", "Show a solution"),
                *(others if count > 1 else ()),
            ],
        )
