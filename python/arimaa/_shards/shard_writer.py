"""Gathering finished games and committing them as shards."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import warn
from arimaa._base.imports import pa
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._shards import schema, storage
from arimaa._shards.schema import GameEntry

# The most that one shard holds.
SHARD_ROWS = 2**17
SHARD_GAMES = 2**12
_SHARD_OWN_BYTES = 2**26
# The seconds between commits, which double from the first to the longest.
FIRST_INTERVAL = 1.0
LONGEST_INTERVAL = 120.0
# The Arrow type and the mirroring rule of each of a user's own columns.
_Layout = dict[str, tuple[Any, str | None]]
_DAY = 86_400 * 10**6


def fresh_id() -> int:
    """The first of a run's consecutive game ids. Random, so that runs need no coordination."""
    return int.from_bytes(os.urandom(8)) >> 2


def now() -> int:
    """The time in microseconds since 1970, as in the column `finished`."""
    return time.time_ns() // 1000


def stamp(micros: int) -> str:
    """A time as it begins a shard's name. None of the shard's games finished later."""
    seconds, micros = divmod(micros, 10**6)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y%m%dT%H%M%S}{micros:06}"


def seed_mark(seed: Seed) -> str:
    """The part of a shard's name that identifies its seed."""
    return "noseed" if seed is None else f"{_core.seed_key(seed):016x}"


class PendingShard:
    """The games of one shard that has not been written yet."""

    def __init__(self, layout: _Layout) -> None:
        self.rows = _core.Rows()
        self.games: list[GameEntry] = []
        self.layout = layout
        # The user's own columns of each call of `add`, as Arrow arrays, and their size.
        self.own: list[Mapping[str, Any]] = []
        self.own_bytes = 0
        # From the first attempt to write it, its name and its games are fixed. An attempt that
        # seemed to fail may have reached the store, and the next then only replaces that file.
        self.name: str | None = None

    def has_room(self, rows: int, games: int) -> bool:
        rows += len(self.rows)
        own_bytes = self.own_bytes * rows // max(len(self.rows), 1)
        fits = rows <= SHARD_ROWS and own_bytes <= _SHARD_OWN_BYTES
        return self.name is None and fits and len(self.games) + games <= SHARD_GAMES

    def encode(self, footer: dict[str, object]) -> bytes:
        own = {name: pa.concat_arrays([each[name] for each in self.own]) for name in self.own[0]}
        if rules := {name: rule for name, (_, rule) in sorted(self.layout.items()) if rule}:
            footer = footer | {"mirror": rules}
        return schema.encode(self.rows, self.games, own, footer)


class ShardWriter:
    """Adds games to a folder, or to memory. Any thread may use it.

    Games for a folder are committed by a timer if no call does so in time.
    """

    def __init__(self, out: Path | None, seed: Seed = None) -> None:
        self.folder = None if out is None else storage.absolute(checks.path(out))
        self.in_memory: list[bytes] = []
        # Gives the footer's `job` for a shard of these games.
        self.describe_job: Callable[[list[GameEntry]], Mapping[str, object]] | None = None
        # Hold it to keep the timer from committing between two calls of `add`.
        self.lock = threading.RLock()
        self._pending = deque[PendingShard]()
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
        """The number of games that have not been written yet."""
        with self.lock:
            return sum(len(shard.games) for shard in self._pending)

    def add(
        self,
        rows: _core.Rows,
        games: list[GameEntry],
        own: Mapping[str, Any] | None = None,
        mirror: Mapping[str, str | None] | None = None,
    ) -> None:
        """Takes the rows of whole games, and writes nothing. Call it inside `uninterrupted`.

        `own` has further columns as Arrow arrays, and `mirror` their rules.
        """
        own, mirror = own or {}, mirror or {}
        layout = {name: (array.type, mirror.get(name)) for name, array in own.items()}
        with self.lock:
            last = self._pending[-1] if self._pending else None
            if not (
                last
                and last.layout == layout
                and last.has_room(len(rows), len(games))
                # Two neighbouring games with the same id would read as one.
                and last.games[-1].game_id != games[0].game_id
            ):
                last = PendingShard(layout)
                self._pending.append(last)
            last.rows.append(rows)
            last.games += games
            last.own.append(own)
            last.own_bytes += sum(array.nbytes for array in own.values())
            if self.folder is not None and self._timer is None:
                self._start_timer(self._due - time.monotonic())

    def is_due(self) -> bool:
        """Whether `commit_if_due` may have work. It never waits for a commit."""
        is_late = self.folder is not None and time.monotonic() >= self._due
        # Before it is time, only a shard that is followed by another is complete.
        return len(self._pending) >= (1 if is_late else 2)

    def commit_if_due(self) -> None:
        """Writes the shards that are full, and also the last one if its time has come."""
        with self.lock:
            if self._pending:
                still_filling = 1 if self._pending[-1].has_room(1, 1) else 0
                self._commit_oldest(len(self._pending) - still_filling)
            if self.is_due():
                self._interval = min(2 * self._interval, LONGEST_INTERVAL)
                self.commit()

    def commit(self) -> None:
        """Writes all pending games. Those that it fails to write stay pending."""
        with uninterrupted(), self.lock:
            self._commit_oldest(len(self._pending))

    def stop_timer(self) -> None:
        """Stops commits in the background, until the next `add`."""
        with self.lock:
            if self._timer is not None:
                self._timer.cancel()
                self._timer = None

    def unwritten(self) -> dict[str, bytes]:
        """The bytes of each pending shard, by its name."""
        with self.lock:
            return {self._name(shard): self._encode(shard) for shard in self._pending}

    def _start_timer(self, seconds: float) -> None:
        timer = threading.Timer(seconds, self._commit_on_timer)
        timer.name, timer.daemon = "arimaa-commit", True
        # No thread can start while Python exits. The writer's owner commits then.
        with suppress(RuntimeError):
            timer.start()
            self._timer = timer

    def _commit_on_timer(self) -> None:
        """The timer's task. After a failure it warns, and the owner's next commit tries again."""
        with self.lock:
            if self._timer is not threading.current_thread():
                return
            self._timer = None
            try:
                self.commit_if_due()
            except Exception as error:
                self._interval = min(2 * self._interval, LONGEST_INTERVAL)
                self._start_timer(self._interval)
                warn(f"cannot write games to {self.folder}, and will try again: {error}")
            else:
                if self._pending:
                    self._start_timer(self._due - time.monotonic())

    def _commit_oldest(self, count: int) -> None:
        # A finalizer or a signal handler can ask for a commit in the middle of one.
        if self._is_committing:
            return
        for _ in range(count):
            with uninterrupted():
                self._is_committing = True
                try:
                    self._write(self._pending[0])
                    self._pending.popleft()
                finally:
                    self._is_committing = False
                self._due = time.monotonic() + self._interval
                if not self._pending:
                    self.stop_timer()

    def _write(self, shard: PendingShard) -> None:
        if self.folder is None:
            self.in_memory.append(self._encode(shard))
        else:
            self._store(self.folder, self._name(shard), self._encode(shard), shard.games)

    def _encode(self, shard: PendingShard) -> bytes:
        job = {"job": self.describe_job(shard.games)} if self.describe_job else {}
        return shard.encode({"seed": self._seed, **job})

    def _store(self, folder: str, name: str, data: bytes, games: list[GameEntry]) -> None:
        storage.stage_shard(folder, name, data)
        storage.publish_shard(folder, name)

    def _name(self, shard: PendingShard) -> str:
        if shard.name is None:
            # Names sort in the order written, even on a coarse clock or one that is set back.
            self._stamp = max(self._stamp + 1, now(), *(game.finished for game in shard.games))
            parts = stamp(self._stamp), seed_mark(self._seed), os.urandom(6).hex()
            shard.name = "-".join(parts) + storage.SUFFIX
        return shard.name

    def _reset_in_child(self) -> None:
        """Runs in a forked child, which has no timer thread and leaves the games to its parent."""
        self.lock = threading.RLock()
        self._timer = None
        self._is_committing = False
        if self.folder is not None:
            self._pending.clear()


_WRITERS = weakref.WeakSet[ShardWriter]()


def _reset_writers_in_child() -> None:
    for writer in _WRITERS:
        writer._reset_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_writers_in_child)
