"""Gathering finished games and committing them as shards."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Array, Path, Seed
from arimaa._data import own_columns, schema, storage
from arimaa._data.schema import GameEntry

SHARD_ROWS = 2**17
SHARD_GAMES = 2**12
_SHARD_OWN_BYTES = 2**26
FIRST_INTERVAL = 1.0
LONGEST_INTERVAL = 120.0
_DAY = 86_400 * 10**6


def fresh_id() -> int:
    """The first of a run's consecutive game ids. Random, so that runs need no coordination."""
    return int.from_bytes(os.urandom(8)) >> 2


def now() -> int:
    """In microseconds, as the column `finished` counts."""
    return time.time_ns() // 1000


def stamp(micros: int) -> str:
    """How a shard's name begins. None of its games finished later."""
    seconds, micros = divmod(micros, 10**6)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%dT%H%M%S}{micros:06}"


class Draft:
    """The games of one shard."""

    def __init__(self, layout: set[own_columns.OwnColumn]) -> None:
        self.rows, self.games, self.layout = _core.Rows(), list[GameEntry](), layout
        self.own: list[Mapping[str, Array]] = []

    def has_room(self, rows: int, games: int) -> bool:
        rows += len(self.rows)
        own_bytes = rows * sum(column.width for column in self.layout)
        fits = rows <= SHARD_ROWS and own_bytes <= _SHARD_OWN_BYTES
        return fits and len(self.games) + games <= SHARD_GAMES

    def encode(self, seed: Seed) -> bytes:
        own = {name: np.concatenate([each[name] for each in self.own]) for name in self.own[0]}
        return schema.encode(self.rows, self.games, own, seed)


class ShardWriter:
    """Adds games to a folder, or to memory."""

    def __init__(self, out: Path | None, seed: Seed = None) -> None:
        self.folder = None if out is None else storage.absolute(checks.paths([out])[0])
        self.in_memory: list[bytes] = []
        # Of all the games added.
        self.total_rows = self.total_plies = 0
        self._drafts = deque[Draft]()
        self._seed = seed
        self._seed_mark = "noseed" if seed is None else f"{_core.seed_key(seed):016x}"
        self._interval = FIRST_INTERVAL
        self._due = time.monotonic() + self._interval
        self._stamp = 0
        if self.folder is not None:
            storage.make_folder(self.folder)
            storage.clear_staged(self.folder, stamp(now() - _DAY))

    @property
    def uncommitted(self) -> int:
        return sum(len(draft.games) for draft in self._drafts)

    def repeats_seed(self) -> bool:
        """Whether the folder has games from this seed. Names tell, so no file is opened."""
        shards = [] if self.folder is None else storage.list_shards(self.folder)
        mark = f"-{self._seed_mark}-"
        return any(mark in storage.shard_name(shard) for shard in shards if mark in shard)

    def add(
        self, rows: _core.Rows, games: list[GameEntry], own: Mapping[str, Array] | None = None
    ) -> None:
        """Takes the rows of whole games, and writes nothing. Call it uninterrupted."""
        layout, last = own_columns.layout(own or {}), self._drafts[-1] if self._drafts else None
        if not (
            last
            and last.layout == layout
            and last.has_room(len(rows), len(games))
            # Only their ids tell two neighbours apart.
            and last.games[-1].game_id != games[0].game_id
        ):
            self._drafts.append(last := Draft(layout))
        self.total_rows += len(rows)
        self.total_plies += sum(game.plies for game in games)
        last.rows.append(rows)
        last.games += games
        last.own.append(own or {})

    def is_due(self) -> bool:
        """Whether `commit_if_due` may have work. Any thread can ask."""
        is_late = self.folder is not None and time.monotonic() >= self._due
        return len(self._drafts) > (not is_late)

    def commit_if_due(self) -> None:
        while len(self._drafts) > 1 or (self._drafts and not self._drafts[0].has_room(1, 1)):
            self._commit_oldest(self.folder)
        if self.is_due():
            self._interval = min(2 * self._interval, LONGEST_INTERVAL)
            self.commit()

    def commit(self, *, to_memory: bool = False) -> None:
        """Makes shards of the gathered games. Those that it fails to write stay gathered."""
        with uninterrupted():
            while self._drafts:
                self._commit_oldest(None if to_memory else self.folder)

    def _commit_oldest(self, folder: str | None) -> None:
        with uninterrupted():
            draft = self._drafts[0]
            data = draft.encode(self._seed)
            if folder is None:
                self.in_memory.append(data)
            else:
                self._store(folder, self._next_name(draft), data, draft.games)
            self._drafts.popleft()
        self._due = time.monotonic() + self._interval

    def _store(self, folder: str, name: str, data: bytes, games: list[GameEntry]) -> None:
        storage.stage_shard(folder, name, data)
        storage.publish_shard(folder, name)

    def _next_name(self, draft: Draft) -> str:
        # Names sort in the order written, even on a coarse clock or one that is set back.
        self._stamp = max(self._stamp + 1, now(), *(game.finished for game in draft.games))
        return f"{stamp(self._stamp)}-{self._seed_mark}-{os.urandom(6).hex()}{storage.SUFFIX}"
