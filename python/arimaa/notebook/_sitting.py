"""A person's game against a player: what they may do, and what follows. It needs no widget."""

from __future__ import annotations

import numpy as np

from arimaa import _core
from arimaa._base.types import END_TURN, Color, Seed
from arimaa._core import Board, Move
from arimaa._play.players import Player, name_of
from arimaa._records.game import Game, whole_turns

_PUSH_PLANE = 14


def _is_pushing(board: Board) -> bool:
    return bool(board.to_numpy()[_PUSH_PLANE].any())


class Sitting:
    """A request that does not fit the moment changes nothing."""

    def __init__(self, opponent: Player, start: Board, color: Color, seed: Seed) -> None:
        self._opponent, self._opponent_name = opponent, name_of(opponent)
        self._start, self.color, self._seed = start.copy(), color, _core.seed_key(seed)
        self.restart()

    def restart(self) -> None:
        self.board = self._start.copy()
        # The board before each of the person's decisions, for undo.
        self._earlier: list[Board] = []
        self._arrangement: dict[str, str] = {}

    def game(self) -> Game:
        names = ["Human", self._opponent_name]
        seats = {"White": names[self.color], "Black": names[1 - self.color]}
        return Game.from_board(whole_turns(self.board), seats)

    @property
    def is_my_turn(self) -> bool:
        return self.board.to_move == self.color and not self.board.outcome()

    @property
    def awaits_reply(self) -> bool:
        return self.board.to_move != self.color and not self.board.outcome()

    @property
    def is_arranging(self) -> bool:
        return self.is_my_turn and self.board.in_setup

    @property
    def can_end(self) -> bool:
        return self.is_arranging or (self.is_my_turn and END_TURN in self.board.legal_actions())

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def _arranged(self) -> dict[str, str]:
        """The set-up in hand, by square. It begins as a common one."""
        if not self._arrangement:
            common, moves = Board.standard().moves[self.color], self.board.legal_moves()
            steps = (common if common in moves else moves[0]).steps
            self._arrangement = {str(step.target): str(step.piece) for step in steps}
        return self._arrangement

    def _set_up(self) -> Move:
        return Move.parse(" ".join(piece + square for square, piece in self._arranged().items()))

    def _steps(self) -> dict[tuple[str, str], int]:
        actions = self.board.legal_actions() if self.is_my_turn else []
        found = ((_core.action_squares(action, self.color), action) for action in actions)
        return {(origin, target): action for (origin, target), action in found if origin and target}

    def move(self, origin: str, target: str) -> None:
        """Takes a step, or in set-up swaps two pieces."""
        if self.is_arranging:
            squares = self._arranged()
            if {origin, target} <= squares.keys():
                squares[origin], squares[target] = squares[target], squares[origin]
        elif (action := self._steps().get((origin, target))) is not None:
            self._earlier.append(self.board.copy())
            self.board.step(action)

    def end_turn(self) -> None:
        if self.can_end:
            self._earlier.append(self.board.copy())
            self.board.play(self._set_up() if self.board.in_setup else "pass")

    def undo(self) -> None:
        if self._earlier:
            self.board = self._earlier.pop()

    def reply(self) -> None:
        """Plays the opponent's turn, or none of it if that raises."""
        board = self.board.copy()
        while board.ply == self.board.ply:
            self._seed = _core.seed_key((self._seed, 1))
            board.step(np.asarray(self._opponent.choose([board.copy()], seed=self._seed))[0])
        self.board = board

    def preview(self) -> Board:
        """The board with any set-up in hand on it."""
        board = self.board.copy()
        if self.is_arranging:
            board.play(self._set_up())
        return board

    def advice(self) -> str:
        board = self.board
        if outcome := board.outcome():
            verdict = "win" if outcome.winner == self.color else "lose"
            return f"You {verdict} by {outcome.termination}."
        if board.in_setup:
            return "Swap your pieces until you like the set-up."
        if _is_pushing(board):
            return "Finish the push: step into the square that the enemy left."
        if board.steps_so_far is None and board.ply and not board.moves[-1].is_setup:
            return f"Your move, after {board.moves[-1]}."
        return "Your move." if board.steps_so_far is None else f"So far: {board.steps_so_far}."

    def targets(self) -> dict[str, dict[str, str]]:
        """For each piece that can move, its squares and the kind of step to each."""
        if self.is_arranging:
            squares = self._arranged()
            return {a: {b: "swap" for b in squares if squares[b] != squares[a]} for a in squares}
        targets: dict[str, dict[str, str]] = {}
        for (origin, target), action in self._steps().items():
            piece, after = self.board[origin], self.board.copy()
            after.step(action)
            own = piece is not None and piece.color == self.color
            targets.setdefault(origin, {})[target] = (
                "step" if own else "push" if _is_pushing(after) else "pull"
            )
        return targets
