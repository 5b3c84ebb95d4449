"""The boards that games begin from."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from arimaa import _core
from arimaa._core import Board


class Starts:
    """A list is checked whole. Any other iterable is read only as far as games need it."""

    def __init__(self, start: Board | Iterable[Board] | None) -> None:
        self._more: Iterator[Board] | None = None
        if isinstance(start, Iterable) and not isinstance(start, Sequence):
            self._more = iter(start)
            start = list(itertools.islice(self._more, 1))
        self.boards = _core.start_boards(start)

    def reach(self, count: int) -> list[Board]:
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
        self.reach(count)
        self._more = None
        return self.boards
