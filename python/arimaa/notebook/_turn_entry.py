"""A turn that a person enters step by step, and a hint that stays on show meanwhile."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from typing import Any

from arimaa._base.errors import IllegalMoveError
from arimaa._base.types import END_TURN
from arimaa._core import Board, Move
from arimaa._formats.plies import after
from arimaa._interactive import advice
from arimaa._interactive.advice import STEPS
from arimaa.notebook._base import Button, movable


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


class TurnEntry:
    def __init__(self, start: Board) -> None:
        self.start, self.board = start.copy(), start.copy()
        # The piece that has just stepped, and the reason why the last input was refused.
        self._selected: str | None = None
        self._refusal = ""

    @property
    def move(self) -> Move | None:
        """The turn, once it has ended."""
        return self.board.moves[-1] if self.board.ply > self.start.ply else None

    def receive(self, message: dict[str, Any]) -> None:
        """Takes a step, ends the turn, undoes an action, or finds out why a piece cannot move."""
        board, self._selected, self._refusal = self.board, None, ""
        match message:
            case {"do": "undo"} if self._has_begun():
                board.undo_step()
            case _ if self.move is not None:
                pass
            case {"do": "move", "from": str(origin), "to": str(target)}:
                self._refusal = advice.why_step_is_illegal(board, origin, target)
                if not self._refusal:
                    board.step(advice.STEPS[board.to_move][origin, target])
                    self._selected = target
            case {"do": "why", "square": str(square)}:
                self._refusal = advice.why_piece_is_stuck(board, square)
            case {"do": "end"}:
                self._refusal = advice.why_illegal(board, END_TURN)
                if not self._refusal:
                    board.step(END_TURN)

    def _has_begun(self) -> bool:
        return self.move is not None or self.board.steps_so_far is not None

    def view(self, prompt: str) -> dict[str, Any]:
        """The part of a view that lets the person move. Its caption is `prompt` until they do."""
        board = self.board
        return movable(board, {} if self.move else advice.targets(board), self._selected) | {
            "caption": advice.describe(board, board.to_move, ()) if board.steps_so_far else prompt,
            "notice": self._refusal,
        }

    def buttons(self) -> list[Button]:
        return [
            Button("end", "End turn", "Finish your move", advice.can_end(self.board)),
            Button("undo", "Undo", "Take back your last step", self._has_begun()),
        ]
