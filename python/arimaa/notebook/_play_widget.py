"""Playing against any player."""

from __future__ import annotations

from typing import Any

from arimaa._base.types import Color, Seed
from arimaa._core import Board
from arimaa._drawing import board as drawing
from arimaa._play.players import Player, SearchPlayer
from arimaa._records.game import Game
from arimaa.notebook._base import BoardWidget, script
from arimaa.notebook._sitting import Sitting

# Where the squares lie in the picture: left, top, width and height, in percent.
_SQUARES = [
    100 * drawing.LEFT / drawing.WIDTH,
    100 * drawing.TOP / drawing.HEIGHT,
    800 * drawing.SQUARE / drawing.WIDTH,
    800 * drawing.SQUARE / drawing.HEIGHT,
]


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
        opponent = SearchPlayer() if opponent is None else opponent
        self._sitting = Sitting(opponent, board or Board(), Color(color), seed)
        super().__init__(size, color == Color.SILVER, style)
        self._go_on()

    @property
    def board(self) -> Board:
        """A copy of the game so far."""
        return self._sitting.board.copy()

    @property
    def game(self) -> Game:
        """The finished turns, as a Game."""
        return self._sitting.game()

    def _receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"do": "move", "from": str(origin), "to": str(target)}:
                self._sitting.move(origin, target)
            case {"do": "end"}:
                self._sitting.end_turn()
            case {"do": "undo"}:
                self._sitting.undo()
            case {"do": "new"}:
                self._sitting.restart()
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._go_on()

    def _go_on(self) -> None:
        """Lets the opponent answer if it is to move, and shows the result."""
        if self._sitting.awaits_reply:
            self._refresh("The opponent is thinking\u2026")
            try:
                self._sitting.reply()
            except (Exception, KeyboardInterrupt) as error:
                self._refresh(f"The opponent failed: {error!r}")
                return
        self._refresh(self._sitting.advice())

    def _refresh(self, caption: str) -> None:
        sitting = self._sitting
        self._show(
            sitting.preview(),
            heading_of=sitting.board,
            squares=_SQUARES,
            targets=sitting.targets(),
            caption=caption,
            end_label="Finish set-up" if sitting.is_arranging else "End turn",
            can_end=sitting.can_end,
            can_undo=sitting.can_undo,
        )
