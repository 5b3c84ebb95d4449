"""Arimaa's time controls, how much of one to spend on a turn, and the clock that players see."""

from __future__ import annotations

import math
import re
import time
from typing import NamedTuple

from arimaa._base import checks
from arimaa._base.pickles import public

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_MIN_SETUP_SECONDS = 60

# Time management. A usual turn spends this share of the move time, and this part of the reserve.
_MOVE_SHARE = 0.9
_RESERVE_DIVISOR = 20
# A turn that goes badly may take this many times as long, using at most this part of the reserve.
_EXTENSION_FACTOR = 2.5
_EXTENSION_RESERVE_DIVISOR = 4
# No turn takes more than this part of the time until the game's limit.
_GAME_DIVISOR = 30
# The time kept back for the move to reach the controller: seconds plus a share, up to a maximum.
_LAG_SECONDS = 0.01
_LAG_SHARE = 0.15
_MAX_LAG_SECONDS = 1


def _seconds(field: str, unit: str) -> float:
    """Parses 1m30s, 1m30 or 1:30. A bare number is in `unit`, or the next after the last used."""
    field = f"0{field}" if field.startswith(":") else field
    if not re.fullmatch(rf"({_NUMBER}[dhms:]){{0,4}}({_NUMBER})?", field):
        raise ValueError(field)
    parts: dict[str, float] = {}
    for number, letter in re.findall(rf"({_NUMBER})([dhms]?)", field):
        letter = letter or unit
        if not letter or letter in parts:
            raise ValueError(field)
        parts[letter], unit = float(number), "dhms".partition(letter)[2][:1]
    return sum(number * _UNITS[letter] for letter, number in parts.items())


class TimeControl(NamedTuple):
    """A time control, in seconds. For `max_reserve` and the fields after it, 0 is no limit."""

    move: float = 0
    reserve: float = 0
    # How much of a turn's unused time joins the reserve.
    percent: float = 100
    max_reserve: float = 0
    # The limits on the whole game, and on any one turn.
    game: float = 0
    turn: float = 0
    # The limit on each side's moves, set-ups included.
    moves: int = 0

    @staticmethod
    def parse(text: str) -> TimeControl:
        """Parses arimaa.com's notation: move/reserve/percent/max reserve/game/turn."""
        checks.instance("time_control", text, str, "text")
        fields = "".join(text.lower().split()).split("/")
        try:
            move, reserve, percent, most, game, turn = fields + [""] * (6 - len(fields))
            moves = int(game[:-1]) if re.fullmatch(r"\d{1,9}t", game) else 0
            control = TimeControl(
                move=_seconds(move, "m"),
                reserve=_seconds(reserve, "m"),
                percent=int(percent or 100),
                max_reserve=_seconds(most, "m"),
                game=0 if moves else _seconds(game, "h"),
                turn=_seconds(turn, "m"),
                moves=moves,
            )
            if 0 <= control.percent <= 100 and control.move + control.reserve > 0:
                return control
        except ValueError:
            pass
        raise ValueError(
            f"{text!r} is not a time control; write the time for a move and the reserve, such as "
            "2s/10s, and optionally /percent/max reserve/game/turn"
        )

    def for_setup(self) -> TimeControl:
        """A set-up has at least a minute before it uses the reserve, and adds nothing to that."""
        move = max(self.move, _MIN_SETUP_SECONDS)
        return self._replace(move=move, percent=0, turn=self.turn and max(self.turn, move))

    def allowed(self, reserve: float) -> float:
        """The seconds that a turn may take, given the mover's reserve."""
        is_timed = self.move or self.reserve
        return min(self.move + reserve if is_timed else math.inf, self.turn or math.inf)

    def reserve_after(self, reserve: float, taken: float) -> float:
        """The reserve after a turn of so many seconds. One above its limit only cannot grow."""
        unused = self.move - taken
        changed = reserve + unused * (self.percent / 100 if unused > 0 else 1)
        return min(changed, max(reserve, self.max_reserve or math.inf))


class GameClock(NamedTuple):
    """A game's clock, at some moment of a turn."""

    control: TimeControl
    reserves: tuple[float, float]
    game_used: float = 0
    turn_used: float = 0

    @property
    def game_left(self) -> float:
        """The seconds until the game's own limit."""
        return (self.control.game or math.inf) - self.game_used

    def allowed(self, side: int, *, is_setup: bool = False) -> float:
        """The seconds until this side would lose on time."""
        control = self.control.for_setup() if is_setup else self.control
        return control.allowed(self.reserves[side]) - self.turn_used

    def allot(self, side: int) -> tuple[float, float]:
        """The usual seconds to think, and the longest if the position turns out badly."""
        control, reserve, allowed = self.control, self.reserves[side], self.allowed(side)
        limit = allowed - min(_LAG_SECONDS + _LAG_SHARE * allowed, _MAX_LAG_SECONDS)
        # If a controller asks for a move after the game's limit, it must have paused its clock.
        if self.game_left > 0:
            limit = min(limit, self.game_left / _GAME_DIVISOR)
        usual = math.inf
        if control.move or control.reserve:
            usual = _MOVE_SHARE * control.move + reserve / _RESERVE_DIVISOR
        longest = min(_EXTENSION_FACTOR * usual, usual + reserve / _EXTENSION_RESERVE_DIVISOR)
        usual, longest = (max(0, min(each - self.turn_used, limit)) for each in (usual, longest))
        return usual, longest

    def after(
        self, side: int, seconds: float, *, ends_turn: bool, is_setup: bool = False
    ) -> GameClock:
        """The clock after an action that took so many seconds."""
        reserves, used = list(self.reserves), self.turn_used + seconds
        if ends_turn:
            control = self.control.for_setup() if is_setup else self.control
            reserves[side] = control.reserve_after(reserves[side], used)
        used = 0 if ends_turn else used
        return GameClock(self.control, (reserves[0], reserves[1]), self.game_used + seconds, used)

    def ends_game(self, move_number: int) -> bool:
        """Whether the game's own limit has come, at which the score decides."""
        return self.game_left <= 0 or 0 < self.control.moves < move_number


@public
class Clock:
    """The mover's time for one turn, as `play` gets it. It is read-only, and runs as you think.

    To try a player by itself, `Clock("2s/10s")` starts a turn now, with the whole reserve.

    Args:
        time_control: As arimaa.com writes it: move/reserve/percent/max reserve/game/turn, of which
            the later parts may be left out.
    """

    __slots__ = "_began", "_game", "_is_hurried", "_limit", "_longest", "_usual"

    def __init__(self, time_control: str) -> None:
        control = TimeControl.parse(time_control)
        self._start(GameClock(control, (control.reserve, control.reserve)), 0, is_setup=False)

    def _start(self, game: GameClock, side: int, *, is_setup: bool) -> None:
        self._game, self._began, self._is_hurried = game, time.monotonic(), False
        self._usual, self._longest = game.allot(side)
        game_left = game.game_left if game.game_left > 0 else math.inf
        self._limit = min(game.allowed(side, is_setup=is_setup), game_left)

    def _left_of(self, seconds: float) -> float:
        return max(0.0, seconds - (time.monotonic() - self._began))

    @property
    def budget(self) -> float:
        """The seconds left of this turn's fair share of the time. Think until it is 0.

        It allows for lag and for the turns to come, and drops to 0 on a controller's `stop`.
        """
        return 0.0 if self._is_hurried else self._left_of(self._usual)

    @property
    def remaining(self) -> float:
        """The seconds left, reserve included, until the move is too late."""
        return self._left_of(self._limit)

    def __repr__(self) -> str:
        return f"<Clock: a budget of {self.budget:.3f} s, and {self.remaining:.3f} s remaining>"


def start_turn(game: GameClock, side: int, *, is_setup: bool = False) -> Clock:
    """The clock for this side, running from now."""
    clock = Clock.__new__(Clock)
    clock._start(game, side, is_setup=is_setup)
    return clock


def game_clock(clock: Clock) -> GameClock:
    """The game's clock as it stood when this one started."""
    return clock._game


def allotted(clock: Clock | None) -> tuple[float, float]:
    """What is left of the usual time to think, and of the longest."""
    if clock is None:
        return math.inf, math.inf
    return clock.budget, 0.0 if clock._is_hurried else clock._left_of(clock._longest)


def hurry(clock: Clock) -> None:
    """Asks for the move now. Any thread may call it."""
    clock._is_hurried = True
