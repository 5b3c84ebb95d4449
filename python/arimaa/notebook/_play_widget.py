"""Playing against any player."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from arimaa._base import checks
from arimaa._base.types import Color, Seed, refuse_mistaken
from arimaa._core import Board
from arimaa._drawing.tables import printable
from arimaa._engine.engine import Engine
from arimaa._engine.variety import LEVELS
from arimaa._games.game import Game
from arimaa._interactive.session import DEFAULT_LEVEL, PlaySession
from arimaa._players.players import Player
from arimaa.notebook._base import BoardWidget, Button, movable, script
from arimaa.notebook._turn_entry import Hint, in_words


def _color(given: Color | int | str) -> Color:
    refuse_mistaken("color", given, Color)
    for color in Color:
        if given == color or str(given).lower() in (str(color), str(color)[0]):
            return color
    raise ValueError(f'color must be "gold" or "silver", or a Color, not {given!r}')


def _about_level(level: int) -> str:
    nodes, overlooked = LEVELS[level - 1]
    how = (
        f"overlooks about {overlooked:.0%} of the pieces in each turn, so it can miss a threat"
        if overlooked
        else f"sees every piece, and weighs about {nodes} positions a turn"
    )
    return f"Level {level} of {len(LEVELS)} {how}. Higher levels are stronger."


class PlayWidget(BoardWidget):
    """A board on which you play against the engine, or any other player.

    Click a piece and then a marked square, drag it, or use the arrow keys and Enter. To push, move
    the enemy first. To pull, move it second.

    Args:
        opponent: The player of the other side. `None` is the engine, at `level`.
        board: A position to begin from, which is copied. `None` begins at set-up.
        color: Your side: a `Color`, "gold" or "silver".
        level: The strength of the default opponent, from 1 to 10. `None` is 3.
        seed: An integer, or a tuple of integers, that decides the opponent's play. `None` draws
            one.
        size: The width of the board in pixels.
        flipped: Whether silver is at the bottom. With `None`, your side is.
        style: How the pieces are drawn: "animals" or "chess".
    """

    _esm = script("play.js")

    def __init__(
        self,
        opponent: Player | None = None,
        board: Board | None = None,
        *,
        color: Color | str = Color.GOLD,
        level: int | None = None,
        seed: Seed = None,
        size: int = 440,
        flipped: bool | None = None,
        style: str = "animals",
    ) -> None:
        checks.instance("board", board, Board | None, "a Board")
        if opponent is not None and level is not None:
            raise ValueError("level is for the default opponent; give one or the other")
        color = _color(color)
        self._level = 0  # stays 0 for an opponent that the user gave
        if opponent is None:
            opponent = self._engine(DEFAULT_LEVEL if level is None else level)
        self._session = PlaySession(opponent, board or Board(), color, seed)
        # The error message from the opponent's last attempt to move, until it is retried.
        self._failure = ""
        self._hint: Hint | None = None
        super().__init__(size, color == Color.SILVER if flipped is None else flipped, style)
        self._reply_and_refresh()

    @property
    def board(self) -> Board:
        """A copy of the game so far."""
        return self._session.board.copy()

    @property
    def game(self) -> Game:
        """The finished turns, as a Game. Its tags name each level that moved in it."""
        return self._session.game()

    def _engine(self, level: int) -> Engine:
        engine = Engine(level=level)
        self._level = int(level)
        return engine

    def _receive(self, message: dict[str, Any]) -> None:
        session = self._session
        notice, selected = "", None
        match message:
            case {"do": "move", "from": str(origin), "to": str(target)}:
                notice = session.move(origin, target)
                if not notice and not session.board.in_setup and session.board.steps_so_far:
                    selected = target
            case {"do": "why", "square": str(square)}:
                notice = session.why_stuck(square)
            case {"do": "end"}:
                notice = session.end_turn()
            case {"do": "undo"}:
                session.undo()
                self._failure = ""
            case {"do": "new"}:
                notice = session.restart()
                self._failure, self._hint = "", None
            case {"do": "retry"}:
                self._failure = ""
            case {"do": "hint"} if session.is_my_turn and not session.is_arranging:
                self._refresh(waiting="Looking for a move\u2026")
                with suppress(KeyboardInterrupt):
                    self._hint = Hint(session.board, session.hint())
            case {"do": "level", "level": int(level)} if self._level:
                session.opponent = self._engine(level)
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._reply_and_refresh(notice, selected)

    def _reply_and_refresh(self, notice: str = "", selected: str | None = None) -> None:
        """Lets the opponent answer if it is to move, and shows the result."""
        if self._session.awaits_reply and not self._failure:
            self._hint = None
            self._refresh(waiting="The opponent is thinking\u2026")
            try:
                self._session.reply()
            except (Exception, KeyboardInterrupt) as error:
                self._failure = printable(f"The opponent failed: {error!r}")
        self._refresh(notice, selected)

    def _refresh(self, notice: str = "", selected: str | None = None, waiting: str = "") -> None:
        """A `notice` goes under the caption, so that it never hides the opponent's move."""
        session, board = self._session, self._session.board
        hint = self._hint.rest(board) if self._hint else None
        overlays = {
            "arrows": hint,
            "last_move": hint is None or not hint.steps,
            "earlier": session.own_last_steps(),
        }
        self._show(
            self._picture(session.preview(), heading_of=board, **overlays),
            board,
            is_busy=bool(waiting),
            **movable(session.preview(), session.targets(), selected),
            caption=waiting or self._failure or session.describe(),
            notice=notice or ("" if hint is None else f"Hint: {in_words(hint)}."),
            buttons=self._buttons(),
            level=self._level,
            levels=len(LEVELS),
            about_level=_about_level(self._level) if self._level else "",
        )

    def _buttons(self) -> list[Button]:
        session = self._session
        end = "Finish set-up" if session.is_arranging else "End turn"
        can_hint = session.is_my_turn and not session.is_arranging
        return [
            Button("end", end, "Hand over to the opponent", session.can_end),
            Button("undo", "Undo", "Take back your last action", session.can_undo),
            Button("hint", "Hint", "Show the engine's move", can_hint),
            Button("flip", "Flip", "Turn the board round"),
            Button("new", "New game", "Start again; Undo brings this game back"),
            *([Button("retry", "Retry", "Ask the opponent again")] if self._failure else []),
        ]
