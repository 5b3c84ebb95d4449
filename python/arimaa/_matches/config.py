"""The settings that all games of a match or tournament share, and their starting boards."""

from __future__ import annotations

import math
from collections.abc import Iterable

from arimaa import _core
from arimaa._base import checks
from arimaa._base.types import Seed
from arimaa._core import Board
from arimaa._players.clock import TimeControl
from arimaa._players.players import GreedyPlayer
from arimaa._selfplay.starts import Starts

MAX_GAMES = 2**20
SEED_TAG = "MatchSeed"
_SET_UPS_AT_ONCE = 32


class MatchConfig:
    """Validated arguments of `play_match`. `games` is the number for each two players.

    With `errors_forfeit`, an exception or an illegal action from a user's code loses the game.
    """

    def __init__(
        self,
        games: int,
        seed: Seed,
        start: Board | Iterable[Board] | None,
        max_turns: int | None,
        time_control: str | None,
        concurrency: int | None,
        *,
        resume: bool,
        errors_forfeit: bool = False,
    ) -> None:
        self.resume, self.errors_forfeit = resume, errors_forfeit
        # The reasons for a forfeit whose traceback has been shown.
        self.shown_errors: set[str] = set()
        self.games = checks.count("games", games, 1, MAX_GAMES)
        # Unless a seed was given, resuming a file replaces the key with the file's.
        self.key, self.is_seeded = _core.seed_key(seed), seed is not None
        self.max_turns = math.inf if max_turns is None else checks.count("max_turns", max_turns, 1)
        self.control = None if time_control is None else TimeControl.parse(time_control)
        self._time_control = time_control and "".join(time_control.split())
        self.concurrency = (
            None if concurrency is None else checks.count("concurrency", concurrency, 1, MAX_GAMES)
        )
        self._starts = None if start is None else Starts(start)
        self._set_ups: dict[int, list[Board]] = {}

    @property
    def tags(self) -> dict[str, str]:
        """The tags that a file's games must match to be resumed. The seed's is always first."""
        tags = {SEED_TAG: str(self.key), "MaxTurns": str(self.max_turns)}
        return tags | ({"TimeControl": self._time_control} if self._time_control else {})

    def board(self, index: int) -> Board:
        """The starting board of a game. Games `2 * n` and `2 * n + 1` share one."""
        if self._starts is not None:
            self._starts.read_up_to(index // 2 + 1)
            board: Board = self._starts.boards[index // 2 % len(self._starts.boards)]
            return board.copy()
        block, place = divmod(index // 2, _SET_UPS_AT_ONCE)
        if block not in self._set_ups:
            self._set_ups = {block: self._draw(block)}
        return self._set_ups[block][place].copy()

    def _draw(self, block: int) -> list[Board]:
        """A block of boards after both set-ups, which GreedyPlayer draws."""
        boards = [Board() for _ in range(_SET_UPS_AT_ONCE)]
        for placement in range(16):
            actions = GreedyPlayer().choose(boards, seed=(self.key, block, placement))
            for board, action in zip(boards, actions, strict=True):
                board.step(action)
        return boards
