"""Arimaa's time controls, and how much of one to spend on a turn."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"


def _seconds(field: str, unit: str) -> float:
    """Such as 1m30s or 1:30. The first bare number is in `unit`, the next in a smaller one."""
    field = f"0{field}" if field.startswith(":") else field
    if not re.fullmatch(rf"({_NUMBER}[dhms:]){{0,4}}({_NUMBER})?", field):
        raise ValueError(field)
    bare_units, parts = iter("dhms"["dhms".index(unit) :]), dict[str, float]()
    for number, letter in re.findall(rf"({_NUMBER})([dhms]?)", field):
        letter = letter or next(bare_units, "")
        if not letter or letter in parts:
            raise ValueError(field)
        parts[letter] = float(number)
    return sum(number * _UNITS[letter] for letter, number in parts.items())


class TimeControl(NamedTuple):
    """Times are in seconds. From `max_reserve` on, 0 is no limit."""

    move: float = 0
    reserve: float = 0
    # How much of a turn's unused time joins the reserve.
    percent: float = 100
    max_reserve: float = 0
    game: float = 0
    turn: float = 0
    # Each side's moves, set-ups included.
    moves: int = 0

    @staticmethod
    def parse(text: str) -> TimeControl:
        """As arimaa.com writes it: move/reserve/percent/most reserve/game/turn."""
        if not isinstance(text, str):
            raise TypeError(f"time_control must be text, not {type(text).__name__}")
        fields = "".join(text.lower().split()).split("/")
        try:
            move, reserve, percent, most, game, turn = fields + [""] * (6 - len(fields))
            moves = int(game[:-1]) if re.fullmatch(r"\d{1,9}t", game) else 0
            control = TimeControl(
                *(_seconds(move, "m"), _seconds(reserve, "m"), int(percent or 100)),
                *(_seconds(most, "m"), 0 if moves else _seconds(game, "h"), _seconds(turn, "m")),
                moves=moves,
            )
            if 0 <= control.percent <= 100 and control.move + control.reserve > 0:
                return control
        except ValueError:
            pass
        raise ValueError(
            f"{text!r} is not a time control; write the time for a move and the reserve, such as "
            "2s/10s, and optionally /percent/most reserve/game/turn"
        )

    def allowed(self, reserve: float) -> float:
        """How long a turn may take."""
        is_timed = self.move or self.reserve
        return min(self.move + reserve if is_timed else math.inf, self.turn or math.inf)

    def reserve_after(self, reserve: float, taken: float) -> float:
        unused = self.move - taken
        changed = reserve + unused * (self.percent / 100 if unused > 0 else 1)
        return min(changed, self.max_reserve or math.inf)


class Clock(NamedTuple):
    """A game's clock, at some moment of a turn."""

    control: TimeControl
    reserves: tuple[float, float]
    game_used: float = 0
    turn_used: float = 0

    @property
    def game_left(self) -> float:
        """The seconds until the game's own limit."""
        return (self.control.game or math.inf) - self.game_used

    def allowed(self, side: int) -> float:
        return self.control.allowed(self.reserves[side]) - self.turn_used

    def allot(self, side: int) -> tuple[float, float]:
        """The seconds to think, and how many if the position turns out worse than expected."""
        control, reserve, allowed = self.control, self.reserves[side], self.allowed(side)
        # The rest is for the answer to be made and to arrive.
        most = allowed - min(0.01 + 0.15 * allowed, 1)
        # A controller that asks for a move after the game's limit has stopped its clock at times.
        if self.game_left > 0:
            most = min(most, self.game_left / 30)
        usual = 0.9 * control.move + reserve / 20 if control.move or control.reserve else math.inf
        longer = min(2.5 * usual, usual + reserve / 4)
        usual, longer = (max(0, min(time - self.turn_used, most)) for time in (usual, longer))
        return usual, longer

    def after(self, side: int, seconds: float, *, ends_turn: bool, is_setup: bool = False) -> Clock:
        """A set-up may take as long as any turn, but leaves the reserve as it was."""
        reserves, used = list(self.reserves), self.turn_used + seconds
        if ends_turn and not is_setup:
            reserves[side] = self.control.reserve_after(reserves[side], used)
        used = 0 if ends_turn else used
        return Clock(self.control, (reserves[0], reserves[1]), self.game_used + seconds, used)

    def ends_game(self, move_number: int) -> bool:
        """Whether the game's own limit has come, at which the score decides."""
        return self.game_left <= 0 or 0 < self.control.moves < move_number
