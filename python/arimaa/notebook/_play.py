"""Playing against any player."""

from __future__ import annotations

from typing import Any

import numpy as np

from arimaa import _core
from arimaa._core import Board, Move
from arimaa._drawing import board as drawing
from arimaa._drawing.frames import squares_of
from arimaa._game import Game
from arimaa._players import Player, SearchPlayer, name_of
from arimaa._types import END_TURN, Color, Seed
from arimaa.notebook._base import BoardWidget, script

_PUSH_PLANE = 14
# Where the squares lie in the picture: left, top, width and height, in percent.
_SQUARES = [
    100 * drawing.LEFT / drawing.WIDTH,
    100 * drawing.TOP / drawing.HEIGHT,
    800 * drawing.SQUARE / drawing.WIDTH,
    800 * drawing.SQUARE / drawing.HEIGHT,
]


def _is_pushing(board: Board) -> bool:
    return bool(board.to_numpy()[_PUSH_PLANE].any())


class PlayWidget(BoardWidget):
    """A board on which you play `color` against a player, by default `SearchPlayer()`.

    The game begins at set-up, or from a copy of `board`. Click a piece and then a marked square, or
    drag it. To push, move the enemy first; to pull, move it second. `board` and `game` give the
    game so far. The other arguments are as for `Board.svg`.
    """

    _esm = script("play.js")

    def __init__(
        self,
        opponent: Player | None = None,
        board: Board | None = None,
        *,
        color: Color = Color.GOLD,
        seed: Seed = None,
        size: int = 440,
        style: str = "animals",
    ) -> None:
        if not isinstance(board, Board | None):
            raise TypeError(f"board must be a Board, not {type(board).__name__}")
        self._opponent = SearchPlayer() if opponent is None else opponent
        self._opponent_name = name_of(self._opponent)
        self._color, self._seed = Color(color), _core.seed_key(seed)
        self._start = Board() if board is None else board.copy()
        super().__init__(size, self._color == Color.SILVER, style)
        self._restart()
        self._go_on()

    @property
    def board(self) -> Board:
        """A copy of the game so far."""
        return self._board.copy()

    @property
    def game(self) -> Game:
        """The finished turns, as a Game."""
        board = self.board
        if board.steps_so_far is not None:
            board.undo()
        names = ["Human", self._opponent_name]
        return Game.from_board(
            board, {"White": names[self._color], "Black": names[1 - self._color]}
        )

    def _restart(self) -> None:
        self._board = self._start.copy()
        # The board before each of the person's decisions, for undo.
        self._earlier: list[Board] = []
        self._arrangement: dict[str, str] = {}

    def _is_my_turn(self) -> bool:
        return self._board.to_move == self._color and not self._board.outcome()

    def _set_up(self) -> Move:
        """The arrangement in hand, which begins as a common one."""
        if not self._arrangement:
            common, moves = Board.standard().moves[self._color], self._board.legal_moves()
            steps = (common if common in moves else moves[0]).steps
            self._arrangement = {str(step.target): str(step.piece) for step in steps}
        return Move.parse(" ".join(piece + square for square, piece in self._arrangement.items()))

    def _steps(self) -> dict[tuple[str, str], int]:
        found = ((squares_of(a, self._color), a) for a in self._board.legal_actions())
        return {(origin, target): action for (origin, target), action in found if origin and target}

    def _receive(self, message: dict[str, Any]) -> None:
        board, mine, before = self._board, self._is_my_turn(), self.board
        match message:
            case {"do": "move", "from": str(a), "to": str(b)} if mine and board.in_setup:
                if {a, b} <= self._arrangement.keys():
                    self._arrangement |= {a: self._arrangement[b], b: self._arrangement[a]}
            case {"do": "move", "from": str(a), "to": str(b)} if mine and (a, b) in self._steps():
                board.step(self._steps()[a, b])
                self._earlier.append(before)
            case {"do": "end"} if mine and (board.in_setup or END_TURN in board.legal_actions()):
                board.play(self._set_up() if board.in_setup else "pass")
                self._earlier.append(before)
            case {"do": "undo"} if self._earlier:
                self._board = self._earlier.pop()
            case {"do": "new"}:
                self._restart()
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._go_on()

    def _go_on(self) -> None:
        """Lets the opponent answer if it is to move, and shows the result."""
        if not self._board.outcome() and not self._is_my_turn():
            self._refresh("The opponent is thinking\u2026")
            board = self.board
            try:
                while board.ply == self._board.ply:
                    self._seed = _core.seed_key((self._seed, 1))
                    board.step(
                        np.asarray(self._opponent.choose([board.copy()], seed=self._seed))[0]
                    )
            except (Exception, KeyboardInterrupt) as error:
                self._refresh(f"The opponent failed: {error!r}")
                return
            self._board = board
        self._refresh(self._advice())

    def _advice(self) -> str:
        board = self._board
        if outcome := board.outcome():
            verdict = "win" if outcome.winner == self._color else "lose"
            return f"You {verdict} by {outcome.termination}."
        if board.in_setup:
            return "Swap your pieces until you like the set-up."
        if _is_pushing(board):
            return "Finish the push: step into the square that the enemy left."
        if board.steps_so_far is None and board.ply and not board.moves[-1].is_setup:
            return f"Your move, after {board.moves[-1]}."
        return "Your move." if board.steps_so_far is None else f"So far: {board.steps_so_far}."

    def _targets(self) -> dict[str, dict[str, str]]:
        """For each piece that can move, its squares and the kind of step to each."""
        targets: dict[str, dict[str, str]] = {}
        for (origin, target), action in self._steps().items():
            piece, after = self._board[origin], self.board
            after.step(action)
            own = piece is not None and piece.color == self._color
            targets.setdefault(origin, {})[target] = (
                "step" if own else "push" if _is_pushing(after) else "pull"
            )
        return targets

    def _refresh(self, caption: str) -> None:
        shown, mine = self.board, self._is_my_turn()
        arranging = mine and shown.in_setup
        targets = self._targets() if mine else {}
        if arranging:
            shown.play(self._set_up())
            squares = self._arrangement
            targets = {a: {b: "swap" for b in squares if squares[b] != squares[a]} for a in squares}
        self._show(
            shown,
            heading_of=self._board,
            squares=_SQUARES,
            targets=targets,
            caption=caption,
            end_label="Finish set-up" if arranging else "End turn",
            can_end=arranging or (mine and END_TURN in shown.legal_actions()),
            can_undo=bool(self._earlier),
        )
