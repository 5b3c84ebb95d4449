"""A Player as the opponent in self-play: how many games it gets at once, and its forfeits."""

from __future__ import annotations

import itertools
import logging
import warnings
from collections import Counter
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._core import Board
from arimaa._play.engine import Engine
from arimaa._play.players import Player, name_of
from arimaa._play.ranges import Ranges, indices_in, ranges_of, without
from arimaa._play.turns import TurnPlayer

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# A game that the opponent forfeits this often is left out.
_TRIES = 2
_MOST_FORFEITS_IN_A_ROW = 10
# The batch size doubles again after this many batches of games without a forfeit.
_BATCHES_TO_RECOVER = 4


class League:
    """A forfeit says nothing of the position, so its game is never stored, but begun again.

    The driver can neither drop a game nor tell which one a board is from. So a forfeit restarts
    all the unfinished games with half the batch size, until the game is found by being alone.
    """

    def __init__(self, player: Player, seed: int, batch_size: int) -> None:
        self._player, self._name, self._seed = player, name_of(player), seed
        # An outside engine follows one game, and must be told any other from its beginning.
        is_outside = isinstance(player, TurnPlayer) and not isinstance(player, Engine)
        self._full_batch_size = 1 if is_outside else batch_size
        self.left_out: list[int] = []
        # Earlier runs got as far as this index, so a game that is missing below it may be one
        # that the opponent always forfeits.
        self.resumes_at = 0
        self._forfeits = Counter[int]()
        self._in_a_row, self._has_finished, self._reason = 0, False, ""

    def play(
        self, ranges: Ranges, drive: Callable[[Ranges, int], Generator[int]]
    ) -> Generator[int]:
        """`drive` plays some games with a batch size, and calls `choose` and `count_finished`."""
        size, left_out_before = self._full_batch_size, len(self.left_out)
        while ranges:
            stretch = ranges
            if size < self._full_batch_size:
                stretch = ranges_of(
                    itertools.islice(indices_in(ranges), _BATCHES_TO_RECOVER * size)
                )
            self._order, self._done = indices_in(stretch), list[int]()
            self._begin_next()
            try:
                yield from drive(stretch, size)
            except ForfeitError as forfeit:
                self._count_forfeit(forfeit.reason, is_alone=size == 1)
                size = max(1, size // 2)
            else:
                size = min(2 * size, self._full_batch_size)
            ranges = without(ranges, ranges_of(self._done))
        if count := len(self.left_out) - left_out_before:
            if not (self._has_finished or self.resumes_at):
                raise ForfeitError(f"{self._name} forfeited every game: {self._reason}")
            message = f"left out {count:,} games that {self._name} kept forfeiting: {self._reason}"
            warnings.warn(message, stacklevel=5)

    def _begin_next(self) -> None:
        # With a batch size of 1 this is the game under way, whose index so decides its seeds.
        self._index, self._calls = next(self._order, 0), itertools.count()

    def choose(self, boards: list[Board]) -> ArrayLike:
        seed = self._seed, self._index, self._forfeits[self._index], next(self._calls)
        return self._player.choose(boards, seed=_core.seed_key(seed))

    def count_finished(self, index: int) -> None:
        self._done.append(index)
        self._in_a_row, self._has_finished = 0, True
        self._begin_next()

    def _count_forfeit(self, reason: str, *, is_alone: bool) -> None:
        logging.getLogger("arimaa").warning("%s forfeited a game: %s", self._name, reason)
        self._reason = reason
        if not is_alone:
            return
        self._forfeits[self._index] += 1
        self._in_a_row += self._index >= self.resumes_at
        if self._in_a_row >= _MOST_FORFEITS_IN_A_ROW:
            raise ForfeitError(f"{self._name} forfeited {self._in_a_row} times in a row: {reason}")
        if self._forfeits[self._index] >= _TRIES:
            self._done.append(self._index)
            self.left_out.append(self._index)
