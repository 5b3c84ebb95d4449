"""The boards that games begin from."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.types import Seed
from arimaa._core import Board, BoardBatch

_MAX_TRAINING_STARTS = 2**20


@public
def training_starts(count: int, seed: Seed = None) -> list[Board]:
    """Varied boards, as `train` begins its games from. Pass them to `self_play` as `start`.

    16% are the empty board, 18% follow two set-ups, 46% have pieces removed, and 20% have pieces
    scattered. The removed pieces often leave odd material, such as a camel against five rabbits.

    Args:
        count: How many boards to make.
        seed: An integer, or a tuple of integers, that decides them. With one seed, a longer list
            begins with the shorter one. `None` draws one.
    """
    count = checks.count("count", count, 0, _MAX_TRAINING_STARTS)
    return _core.training_starts(count, _core.seed_key(seed), _core.start_shares())


class Opening(NamedTuple):
    """A starting board as text: the first board of its history, its moves, and its turn so far."""

    start: str | None
    moves: str
    steps: str
    ply: int


class Starts:
    """The `start` argument: boards that games use in turn. An iterator is read lazily."""

    def __init__(self, start: Board | Iterable[Board] | None) -> None:
        self._more: Iterator[Board] | None = None
        if isinstance(start, Iterable) and not isinstance(start, Sequence | BoardBatch):
            self._more = iter(start)
            start = list(itertools.islice(self._more, 1))
        self.boards = _core.start_boards(start)
        self._openings: dict[int, Opening] = {}

    def opening(self, index: int) -> Opening:
        """The opening of the game with this index, whose board must already have been read."""
        if (number := index % len(self.boards)) not in self._openings:
            board = self.boards[number]
            record, steps = _core.Record.of(board), str(board.steps_so_far or "")
            moves = record.text(0, len(record))
            self._openings[number] = Opening(record.start(), moves, steps, board.ply)
        return self._openings[number]

    def checksum(self, indices: Iterable[int]) -> str:
        """A checksum of these games' openings. Shards store it, so it must never change."""
        digest = hashlib.blake2b(digest_size=8)
        for start, moves, steps, _ in map(self.opening, indices):
            digest.update(f"{start}|{moves}|{steps}|".encode())
        return digest.hexdigest()

    def read_up_to(self, count: int) -> None:
        """Reads boards until there are this many, or the iterator ends."""
        missing = count - len(self.boards)
        if self._more is None or missing <= 0:
            return
        new = list(itertools.islice(self._more, missing))
        if len(new) < missing:
            self._more = None
        if new:
            self.boards += _core.start_boards(new)

    def settle(self, count: int) -> None:
        """Reads the boards for this many games and drops the iterator, so that it can pickle."""
        self.read_up_to(count)
        self._more = None
