"""Passing the finished games of self-play from the core to a ShardWriter."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base.background import BackgroundQueue
from arimaa._base.signals import uninterrupted
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard_writer import ShardWriter

# A game's index, rows, plies, (winner, termination), and the side that would have resigned.
FinishedGame: TypeAlias = tuple[int, _core.Rows, int, tuple[int, str], int | None]

# Self-play waits for the writer once this many writes are queued.
_MAX_QUEUED_WRITES = 1000


class GameList:
    """Keeps a run's games in memory, in the place of a ShardWriter."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.games: list[tuple[_core.Rows, GameEntry]] = []

    def add(self, rows: _core.Rows, games: list[GameEntry]) -> None:
        (entry,) = games
        self.games.append((rows, entry))


GameSink: TypeAlias = ShardWriter | GameList


class Recorder:
    """Collects a driver's finished games, which `store` adds to the writer, and commits them.

    With `in_background` the writer runs on a thread of its own, and its errors surface later.
    """

    def __init__(
        self,
        driver: _core.SelfPlay,
        writer: GameSink,
        store: Callable[[FinishedGame], None],
        *,
        in_background: bool,
    ) -> None:
        self._driver, self._writer, self._store = driver, writer, store
        self._writes = BackgroundQueue[None]("arimaa-writer")
        self._submit = self._writes.submit if in_background else self._writes.run_here
        self.finished = 0

    def _write(self, function: Callable[..., None], *arguments: Any) -> None:
        self._submit(function, *arguments)
        while self._writes.is_ready() or len(self._writes) > _MAX_QUEUED_WRITES:
            self._writes.take()

    def _store_all(self, games: list[FinishedGame]) -> None:
        with self._writer.lock:
            for game in games:
                self._store(game)

    def _take_finished(self) -> list[FinishedGame]:
        games = list(iter(self._driver.take_finished, None))
        self.finished += len(games)
        return games

    def collect(self) -> None:
        """Stores the games that have finished since the last call, and commits if that is due."""
        if self._driver.finished:
            with uninterrupted():
                self._write(self._store_all, self._take_finished())
        if isinstance(self._writer, ShardWriter) and self._writer.is_due():
            self._write(self._writer.commit_if_due)

    def close(self) -> None:
        """Waits for the queued writes, and stores the last games. It is safe after any error."""
        self._writes.close()
        self._store_all(self._take_finished())

    def raise_errors(self) -> None:
        """After `close`, raises the first error of a queued write."""
        while self._writes:
            self._writes.take()
