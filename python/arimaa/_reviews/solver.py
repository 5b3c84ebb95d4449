"""The exact solvers, within an allowance of work that grows with the length of the game.

Work is counted in boards, so a review is reproducible. Only a game in which a side is nearly
immobile for long uses the allowance up.
"""

from __future__ import annotations

from arimaa import _core
from arimaa._core import Board, Move
from arimaa._reviews.pv import PV

# A typical position takes half a million boards, and fifty million take about a second.
_RESERVE = 20_000_000
# What each position of the game adds when it is first searched, and on the way back.
FORWARD_BOARDS = 1_500_000
BACKWARD_BOARDS = 250_000
_MAX_FOR_WIN = 30_000_000
_MAX_FOR_DEFENCE = 10_000_000


class Solver:
    def __init__(self) -> None:
        self._allowance = _RESERVE

    def add_allowance(self, boards: int) -> None:
        self._allowance = max(self._allowance, 0) + boards

    def win(self, board: Board) -> PV | None:
        """A win in one turn, or one in two if the allowance suffices to find it."""
        if move := board.forced_win(1):
            return PV((move,), 1.0, 1)
        if self._allowance <= 0:
            return None
        move, spent = _core.win_in_two(board, min(self._allowance, _MAX_FOR_WIN))
        self._allowance -= spent
        return PV((move,), 1.0, 2) if move else None

    def defence(self, board: Board) -> Move | None:
        """A move that allows no win in two. It is a ValueError if the allowance runs out."""
        boards = max(min(self._allowance, _MAX_FOR_DEFENCE), 0)
        try:
            return _core.defence_to_win_in_two(board, boards)
        finally:
            # This solver does not tell what it has used.
            self._allowance -= boards // 2
