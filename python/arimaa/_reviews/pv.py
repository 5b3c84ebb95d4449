"""Principal variations, which is all that a review knows of a search."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from arimaa._core import Board, Move
from arimaa._formats.plies import after

# A value that rests on no proof stays within this, so that 1 and -1 always mean one.
_MAX_UNPROVEN = 0.99
_MAX_PLIES = 12
# Beyond this value either way, a game is decided.
DECIDED = 0.9


class PV(NamedTuple):
    """The best play known from a position. `value` and `win_in` are for its mover, as in Analysis.

    It has only moves that were searched as a root or proven, and none if the game is over. A value
    of 1 or -1 without `win_in` is a proof whose length is not known.
    """

    moves: tuple[Move, ...]
    value: float
    win_in: int | None = None

    def rank(self) -> tuple[float, int]:
        """The greater is the better: a short win before a long one, and a long loss likewise."""
        return self.value, -(self.win_in or 0)

    def preceded_by(self, move: Move) -> PV:
        """The same play, for the side whose move leads to it."""
        turns = self.win_in
        if turns is not None:
            # The reply's loss in n is our win in n + 1, and its win in n our loss in n.
            turns = 1 - turns if self.value < 0 else -max(turns, 1)
        return PV((move, *self.moves)[:_MAX_PLIES], 0.0 - self.value, turns)

    def unproven(self) -> PV:
        return PV(self.moves, max(-_MAX_UNPROVEN, min(self.value, _MAX_UNPROVEN)))


# Finds a board's best move but for the excluded ones, within the review's limit over a divisor.
Search: TypeAlias = Callable[[Board, Sequence[Move], int], PV]


def searched(search: Search, board: Board, excluded: Sequence[Move] = (), divisor: int = 1) -> PV:
    if outcome := board.outcome():
        return PV((), 1.0 if outcome.winner == board.to_move else -1.0, 0)
    found = search(board, excluded, divisor)
    return found if abs(found.value) == 1 else PV(found.moves[:1], round(found.value, 3)).unproven()


def boards_along(board: Board, moves: Iterable[Move]) -> list[Board]:
    """This board, and the board after each move."""
    boards = [board]
    for move in moves:
        boards.append(after(boards[-1], move))
    return boards


def is_same_move(board: Board, move: Move, other: Move) -> bool:
    """Whether two moves give the same board."""
    return after(board, move) == after(board, other)
