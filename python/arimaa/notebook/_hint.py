"""A suggested turn, which stays on show while a person plays its steps."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from arimaa._base.errors import IllegalMoveError
from arimaa._core import Board, Move
from arimaa._play.advice import STEPS
from arimaa._searchers.lines import after


def _steps_taken(board: Board) -> list[int]:
    steps = board.steps_so_far.steps if board.steps_so_far else ()
    return [STEPS[board.to_move][str(step.origin), str(step.target)] for step in steps]


class Hint:
    def __init__(self, board: Board, move: Move) -> None:
        self._actions = _steps_taken(board) + board.move_to_actions(move)
        self._result = after(board, move)

    def rest(self, board: Board) -> Move | None:
        """What is left to play on this board, or None if the person has gone another way."""
        taken, left = Counter(_steps_taken(board)), []
        for action in self._actions:
            if taken[action]:
                taken[action] -= 1
            else:
                left.append(action)
        with suppress(IllegalMoveError):
            if after(board, move := board.actions_to_move(left)) == self._result:
                return move
        return None


def in_words(rest: Move) -> str:
    return str(rest) if rest.steps else "end the turn"
