"""Gathering finished games and committing them as shards."""

from __future__ import annotations

import os
import time
from datetime import UTC, datetime

from arimaa import _core
from arimaa._base import checks
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._data import schema, storage

SHARD_ROWS = 2**17
SHARD_GAMES = 2**12
FIRST_INTERVAL = 1.0
LONGEST_INTERVAL = 120.0


def fresh_id() -> int:
    """The first of a run's consecutive game ids. Random, so that runs need no coordination."""
    return int.from_bytes(os.urandom(8)) >> 2


class Writer:
    """Adds games to a folder, or to memory. `rows` and `games` are filled together."""

    def __init__(self, out: Path | None, seed: Seed = None) -> None:
        self.folder = None if out is None else storage.absolute(checks.paths([out])[0])
        self.rows = _core.Rows()
        self.games: list[schema.GameEntry] = []
        self._committed = 0, 0
        self.in_memory: list[bytes] = []
        self._seed = seed
        self._seed_mark = "noseed" if seed is None else f"{_core.seed_key(seed):016x}"
        self._interval = FIRST_INTERVAL
        self._due = time.monotonic() + self._interval
        self._stamp = 0
        if self.folder is not None:
            storage.make_folder(self.folder)

    @property
    def total_rows(self) -> int:
        """Those committed and those gathered."""
        return self._committed[0] + len(self.rows)

    @property
    def total_plies(self) -> int:
        return self._committed[1] + sum(game.plies for game in self.games)

    def repeats_seed(self) -> bool:
        """Whether the folder has games from this seed. Names tell, so no file is opened."""
        shards = [] if self.folder is None else storage.list_shards(self.folder)
        return any(f"-{self._seed_mark}-" in os.path.basename(shard) for shard in shards)

    def commit_if_due(self) -> None:
        if len(self.rows) >= SHARD_ROWS or len(self.games) >= SHARD_GAMES:
            self.commit()
        elif self.games and self.folder is not None and time.monotonic() >= self._due:
            self._interval = min(2 * self._interval, LONGEST_INTERVAL)
            self.commit()

    def commit(self, *, to_memory: bool = False) -> None:
        """Makes the gathered games a shard. If that fails they stay gathered."""
        if not self.games:
            return
        with uninterrupted():
            data = schema.encode(self.rows, self.games, self._seed)
            if self.folder is None or to_memory:
                self.in_memory.append(data)
            else:
                self._store(self.folder, self._next_name(), data)
            self._committed = self.total_rows, self.total_plies
            self.rows, self.games = _core.Rows(), []
        self._due = time.monotonic() + self._interval

    def _store(self, folder: str, name: str, data: bytes) -> None:
        storage.stage_shard(folder, name, data)
        storage.publish_shard(folder, name)

    def _next_name(self) -> str:
        # Names sort in the order written, even on a coarse clock or one that is set back.
        self._stamp = max(self._stamp + 1, time.time_ns() // 1000)
        seconds, micros = divmod(self._stamp, 10**6)
        when = f"{datetime.fromtimestamp(seconds, UTC):%Y%m%dT%H%M%S}{micros:06}"
        return f"{when}-{self._seed_mark}-{os.urandom(6).hex()}{storage.SUFFIX}"
