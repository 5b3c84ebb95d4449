"""Gathering finished games and committing them as shards."""

from __future__ import annotations

import os
import threading
import time
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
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


def seed_mark(seed: Seed) -> str:
    """What a shard's name says of its seed."""
    return "noseed" if seed is None else f"{_core.seed_key(seed):016x}"


class Draft:
    """The games of one shard."""

    def __init__(self, layout: set[own_columns.OwnColumn]) -> None:
        self.rows, self.games, self.layout = _core.Rows(), list[GameEntry](), layout
        self.own: list[Mapping[str, Array]] = []
        # From the first attempt to write it, its name and its games are fixed. An attempt that
        # seemed to fail may have reached the store, and the next then only replaces that file.
        self.name: str | None = None

    def has_room(self, rows: int, games: int) -> bool:
        rows += len(self.rows)
        own_bytes = rows * sum(column.width for column in self.layout)
        fits = rows <= SHARD_ROWS and own_bytes <= _SHARD_OWN_BYTES
        return self.name is None and fits and len(self.games) + games <= SHARD_GAMES

    def encode(self, footer: dict[str, object]) -> bytes:
        own = {name: np.concatenate([each[name] for each in self.own]) for name in self.own[0]}
        if rules := {column.name: column.mirror for column in sorted(self.layout) if column.mirror}:
            footer = footer | {"mirror": rules}
        return schema.encode(self.rows, self.games, own, footer)


class ShardWriter:
    """Adds games to a folder, or to memory. Any thread may use it.

    Games for a folder are committed by a timer if no call does so in time.
    """

    def __init__(self, out: Path | None, seed: Seed = None) -> None:
        self.folder = None if out is None else storage.absolute(checks.paths([out])[0])
        self.in_memory: list[bytes] = []
        # Of all the games added.
        self.total_rows = self.total_plies = 0
        # Gives the footer's `job` for a shard of these games.
        self.describe_job: Callable[[list[GameEntry]], Mapping[str, object]] | None = None
        # Hold it to keep the timer from committing between two calls of `add`.
        self.lock = threading.RLock()
        self._drafts = deque[Draft]()
        self._seed = seed
        self._interval = FIRST_INTERVAL
        self._due = time.monotonic() + self._interval
        self._stamp = 0
        self._timer: threading.Timer | None = None
        self._is_committing = False
        _WRITERS.add(self)
        if self.folder is not None:
            # A commit may come during a fork or while Python exits, when imports can fail.
            import pyarrow.parquet  # noqa: F401

            storage.make_folder(self.folder)
            storage.clear_staged(self.folder, stamp(now() - _DAY))

    @property
    def uncommitted(self) -> int:
        with self.lock:
            return sum(len(draft.games) for draft in self._drafts)

    def add(
        self,
        rows: _core.Rows,
        games: list[GameEntry],
        own: Mapping[str, Array] | None = None,
        mirror: Mapping[str, str | None] | None = None,
    ) -> None:
        """Takes the rows of whole games, and writes nothing. Call it uninterrupted."""
        layout = own_columns.layout(own or {}, mirror or {})
        with self.lock:
            last = self._drafts[-1] if self._drafts else None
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
            if self.folder is not None and self._timer is None:
                self._start_timer(self._due - time.monotonic())

    def is_due(self) -> bool:
        """Whether `commit_if_due` may have work. It never waits for a commit."""
        is_late = self.folder is not None and time.monotonic() >= self._due
        return len(self._drafts) > (not is_late)

    def commit_if_due(self) -> None:
        with self.lock:
            if self._drafts:
                self._commit_oldest(len(self._drafts) - self._drafts[-1].has_room(1, 1))
            if self.is_due():
                self._interval = min(2 * self._interval, LONGEST_INTERVAL)
                self.commit()

    def commit(self) -> None:
        """Makes shards of the gathered games. Those that it fails to write stay gathered."""
        with uninterrupted(), self.lock:
            self._commit_oldest(len(self._drafts))

    def stop_timer(self) -> None:
        """Until the next `add`, only a call commits."""
        with self.lock:
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None

    def unwritten(self) -> dict[str, bytes]:
        """The shards that are still gathered, by name."""
        with self.lock:
            return {self._name(draft): self._encode(draft) for draft in self._drafts}

    def _start_timer(self, seconds: float) -> None:
        timer = threading.Timer(seconds, self._commit_on_timer)
        timer.name, timer.daemon = "arimaa-commit", True
        # No thread can start while Python exits. The writer's owner commits then.
        with suppress(RuntimeError):
            timer.start()
            self._timer = timer

    def _commit_on_timer(self) -> None:
        """After a failure the games stay due, so the owner's next call tries again, and raises."""
        with self.lock:
            if self._timer is not threading.current_thread():
                return
            self._timer = None
            try:
                self.commit_if_due()
            except Exception as error:
                self._interval = min(2 * self._interval, LONGEST_INTERVAL)
                self._start_timer(self._interval)
                message = f"cannot write games to {self.folder}, and will try again: {error}"
                warnings.warn(message, stacklevel=1)
            else:
                if self._drafts:
                    self._start_timer(self._due - time.monotonic())

    def _commit_oldest(self, count: int) -> None:
        # A finalizer or a signal handler can ask for a commit in the middle of one.
        for _ in range(0 if self._is_committing else count):
            with uninterrupted():
                self._is_committing = True
                try:
                    self._write(self._drafts[0])
                    self._drafts.popleft()
                finally:
                    self._is_committing = False
                self._due = time.monotonic() + self._interval
                if not self._drafts:
                    self.stop_timer()

    def _write(self, draft: Draft) -> None:
        if self.folder is None:
            self.in_memory.append(self._encode(draft))
        else:
            self._store(self.folder, self._name(draft), self._encode(draft), draft.games)

    def _encode(self, draft: Draft) -> bytes:
        job = {"job": self.describe_job(draft.games)} if self.describe_job else {}
        return draft.encode({"seed": self._seed, **job})

    def _store(self, folder: str, name: str, data: bytes, games: list[GameEntry]) -> None:
        storage.stage_shard(folder, name, data)
        storage.publish_shard(folder, name)

    def _name(self, draft: Draft) -> str:
        if draft.name is None:
            # Names sort in the order written, even on a coarse clock or one that is set back.
            self._stamp = max(self._stamp + 1, now(), *(game.finished for game in draft.games))
            parts = stamp(self._stamp), seed_mark(self._seed), os.urandom(6).hex()
            draft.name = "-".join(parts) + storage.SUFFIX
        return draft.name

    def _reset_in_child(self) -> None:
        """After a fork the timer's thread is gone, and the parent writes the gathered games."""
        self.lock, self._timer, self._is_committing = threading.RLock(), None, False
        if self.folder is not None:
            self._drafts.clear()


_WRITERS = weakref.WeakSet[ShardWriter]()


def _reset_writers_in_child() -> None:
    for writer in _WRITERS:
        writer._reset_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_writers_in_child)
