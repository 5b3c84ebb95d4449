"""The boards that games begin from."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._core import Board


class Opening(NamedTuple):
    """A starting board as text: the first board of its history, its moves, and its turn so far."""

    start: str | None
    moves: str
    steps: str
    ply: int


class Starts:
    """A list is checked whole. Any other iterable is read only as far as games need it."""

    def __init__(self, start: Board | Iterable[Board] | None) -> None:
        self._more: Iterator[Board] | None = None
        if isinstance(start, Iterable) and not isinstance(start, Sequence):
            self._more = iter(start)
            start = list(itertools.islice(self._more, 1))
        self.boards = _core.start_boards(start)
        self._openings: dict[int, Opening] = {}

    def opening(self, index: int) -> Opening:
        """Of the game with this index, whose board must have been reached."""
        if (number := index % len(self.boards)) not in self._openings:
            board = self.boards[number]
            record, steps = _core.Record.of(board), str(board.steps_so_far or "")
            moves = record.text(0, len(record))
            self._openings[number] = Opening(record.start(), moves, steps, board.ply)
        return self._openings[number]

    def checksum(self, indices: Iterable[int]) -> str:
        """Of where these games begin. Shards store it, so its definition never changes."""
        digest = hashlib.blake2b(digest_size=8)
        for start, moves, steps, _ in map(self.opening, indices):
            digest.update(f"{start}|{moves}|{steps}|".encode())
        return digest.hexdigest()

    def read_up_to(self, count: int) -> list[Board]:
        """Reads on until it has this many or there are no more, and returns the new ones."""
        if self._more is None or (missing := count - len(self.boards)) <= 0:
            return []
        new = list(itertools.islice(self._more, missing))
        if len(new) < missing:
            self._more = None
        self.boards += (new := _core.start_boards(new) if new else [])
        return new

    def settle(self, count: int) -> list[Board]:
        """Reads all that this many games need, after which it can be pickled."""
        self.read_up_to(count)
        self._more = None
        return self.boards
