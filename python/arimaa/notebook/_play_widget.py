"""Playing against any player."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arimaa._base import checks
from arimaa._base.types import Color, Seed
from arimaa._core import Board, Move
from arimaa._drawing import board as drawing
from arimaa._records.game import Game
from arimaa._searchers.engine import Engine
from arimaa._searchers.players import Player
from arimaa.notebook import _advice
from arimaa.notebook._base import BoardWidget, printable, script
from arimaa.notebook._sitting import Sitting

# The engine's nodes at each strength, from 1.
_NODES = (8, 64, 1024, 16_384, 262_144)
_DEFAULT_STRENGTH = 2
_HINT_NODES = 30_000
# Where the squares lie in the picture: left, top, width and height, in percent.
_SQUARES = [
    100 * drawing.LEFT / drawing.WIDTH,
    100 * drawing.TOP / drawing.HEIGHT,
    800 * drawing.SQUARE / drawing.WIDTH,
    800 * drawing.SQUARE / drawing.HEIGHT,
]


def _color(given: Color | int | str) -> Color:
    for color in Color:
        if given == color or str(given).lower() in (str(color), str(color)[0]):
            return color
    raise ValueError(f'color must be "gold" or "silver", or a Color, not {given!r}')


class PlayWidget(BoardWidget):
    """A board on which you play `color`, "gold" or "silver", against a player.

    The default opponent is the engine, whose `strength` goes from 1 to 5. The game begins at
    set-up, or from a copy of `board`. Click a piece and then a marked square, drag it, or use the
    arrow keys and Enter. To push, move the enemy first; to pull, move it second. `board` and `game`
    give the game so far. `size`, `style` and `flipped` are as for `Board.svg`, and by default your
    side is at the bottom.
    """

    _esm = script("play.js")

    def __init__(
        self,
        opponent: Player | None = None,
        board: Board | None = None,
        *,
        color: Color | str = Color.GOLD,
        strength: int | None = None,
        seed: Seed = None,
        size: int = 440,
        flipped: bool | None = None,
        style: str = "animals",
    ) -> None:
        if not isinstance(board, Board | None):
            raise TypeError(f"board must be a Board, not {type(board).__name__}")
        if opponent is not None and strength is not None:
            raise ValueError("strength is for the default opponent; give one or the other")
        color, self._strength = _color(color), 0
        if opponent is None:
            opponent = self._engine(_DEFAULT_STRENGTH if strength is None else strength)
        self._sitting = Sitting(opponent, board or Board(), color, seed)
        # What went wrong when the opponent was last asked, if its move is still due.
        self._failure = ""
        super().__init__(size, color == Color.SILVER if flipped is None else flipped, style)
        self._go_on()

    @property
    def board(self) -> Board:
        """A copy of the game so far."""
        return self._sitting.board.copy()

    @property
    def game(self) -> Game:
        """The finished turns, as a Game."""
        return self._sitting.game()

    def _engine(self, strength: int) -> Engine:
        self._strength = checks.count("strength", strength, 1, len(_NODES))
        return Engine(nodes=_NODES[self._strength - 1])

    def _receive(self, message: dict[str, Any]) -> None:
        sitting, said, selected = self._sitting, "", None
        match message:
            case {"do": "move", "from": str(origin), "to": str(target)}:
                said = sitting.move(origin, target)
                if not said and not sitting.board.in_setup and sitting.board.steps_so_far:
                    selected = target
            case {"do": "why", "square": str(square)}:
                said = sitting.why_stuck(square)
            case {"do": "end"}:
                said = sitting.end_turn()
            case {"do": "undo"}:
                sitting.undo()
                self._failure = ""
            case {"do": "new"}:
                said, self._failure = sitting.restart(), ""
                self._go_on(lambda: f"{said} {self._describe()}")
                return
            case {"do": "retry"}:
                self._failure = ""
            case {"do": "hint"} if sitting.is_my_turn and not sitting.is_arranging:
                self._refresh("Looking for a move\u2026")
                move = Engine(nodes=_HINT_NODES).analyse(sitting.board).move
                self._refresh(f"Hint: {move if move.steps else 'end the turn'}.", hint=move)
                return
            case {"do": "strength", "strength": int(strength)} if self._strength:
                sitting.opponent = self._engine(strength)
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._go_on(lambda: said or self._describe(), selected)

    def _describe(self) -> str:
        sitting = self._sitting
        return _advice.describe(sitting.board, sitting.color, sitting.own_last_steps())

    def _go_on(self, caption: Callable[[], str] | None = None, selected: str | None = None) -> None:
        """Lets the opponent answer if it is to move, and shows the result."""
        if self._sitting.awaits_reply and not self._failure:
            self._refresh("The opponent is thinking\u2026")
            try:
                self._sitting.reply()
            except (Exception, KeyboardInterrupt) as error:
                self._failure = printable(f"The opponent failed: {error!r}")
        self._refresh(self._failure or (caption or self._describe)(), selected=selected)

    def _refresh(self, caption: str, hint: Move | None = None, selected: str | None = None) -> None:
        sitting, board = self._sitting, self._sitting.board
        overlays = {
            "next_move": hint,
            "last_move": hint is None,
            "earlier": sitting.own_last_steps(),
        }
        self._show(
            self._picture(sitting.preview(), heading_of=board, **overlays),
            [*board.moves, board.steps_so_far],
            squares=_SQUARES,
            pieces={at: f"{p.color} {p.animal}" for at, p in sitting.preview().pieces().items()},
            targets=sitting.targets(),
            selected=selected,
            caption=caption,
            end_label="Finish set-up" if sitting.is_arranging else "End turn",
            can_end=sitting.can_end,
            can_undo=sitting.can_undo,
            can_hint=sitting.is_my_turn and not sitting.is_arranging,
            can_retry=bool(self._failure),
            strength=self._strength,
            strengths=len(_NODES),
        )
