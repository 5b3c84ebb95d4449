"""From the locations of shards to their row groups, with no more reading than is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from arimaa._base.errors import DatasetError, warn
from arimaa._base.types import Array
from arimaa._shards import row_groups, storage
from arimaa._shards.row_groups import Part
from arimaa._shards.shard import Shard
from arimaa._shards.shard_writer import stamp

_T = TypeVar("_T")
# How many footers are read at once. The time goes into waiting for a store or a network's disk.
_READERS = 16
# Fewer shards are verified at once, as each holds a row group in memory.
_VERIFIERS = 4
# The end of the year 9999 in microseconds, which is the latest time that a name can show.
_LAST_STAMP = 253_402_300_799 * 10**6


@contextmanager
def map_concurrently(
    read: Callable[[Any], _T], sources: Sequence[object], threads: int = _READERS
) -> Iterator[Iterator[_T]]:
    """`map` on several threads. Leaving the block cancels the reads that have not begun."""
    if len(sources) < 2:
        yield map(read, sources)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map(read, sources)
    finally:
        pool.shutdown(cancel_futures=True)


class Opener:
    """Opens shards.

    With `skip`, a damaged shard is listed in `skipped` instead of raising. `verify` checks every
    row now. With `may_vanish`, a shard that has been deleted counts as empty.
    """

    def __init__(self, *, skip: bool, verify: bool, may_vanish: bool) -> None:
        self._skip = skip
        self._verify = verify
        self._may_vanish = may_vanish
        self.skipped: list[DatasetError] = []

    def _open_one(self, source: str | bytes) -> list[Part] | DatasetError:
        try:
            shard = Shard.open(source)
            if self._verify:
                for part in row_groups.parts_of(shard):
                    part.verify()
        except DatasetError as error:
            return error
        except FileNotFoundError:
            if not self._may_vanish:
                raise
            return []
        return row_groups.parts_of(shard._replace(may_vanish=self._may_vanish))

    def parts(self, sources: Sequence[str | bytes]) -> list[Part]:
        """The row groups of all these shards, in order."""
        parts = []
        threads = _VERIFIERS if self._verify else _READERS
        with map_concurrently(self._open_one, sources, threads) as opened:
            for found in opened:
                if not isinstance(found, DatasetError):
                    parts += found
                elif not self._skip:
                    raise found
                else:
                    self.skipped.append(found)
                    warn(f"skipped a shard: {found}")
        return parts

    def newest(self, sources: list[str], games: int) -> list[Part]:
        """The parts that hold this many of the games that finished last.

        Shards are opened newest first, until the names of the rest show that their games are older.
        """
        # A shard that has been renamed may hold anything, so it sorts after every stamp.
        names = [
            name if storage.STAMP.match(name) else "~" for name in map(storage.shard_name, sources)
        ]
        unread = sorted(range(len(sources)), key=names.__getitem__)
        at_once = 1
        # For each opened part, its games' finishing times and their numbers of rows.
        found: dict[Part, tuple[Array, Array]] = {}
        newest_times = np.zeros(0, np.int64)
        oldest_wanted = ""
        while games and unread and names[unread[-1]] >= oldest_wanted:
            latest = [sources[i] for i in unread[-at_once:] if names[i] >= oldest_wanted]
            del unread[-at_once:]
            at_once = min(2 * at_once, 256)
            for part in self.parts(latest):
                table, lengths = part.by_game("finished")
                found[part] = table["finished"].to_numpy().astype(np.int64), lengths
                times = np.append(newest_times, found[part][0])
                newest_times = np.sort(times, kind="stable")[-games:]
            if len(newest_times) == games:
                oldest_wanted = stamp(min(max(int(newest_times[0]), 0), _LAST_STAMP))
        if not found:
            return []
        places: dict[str | bytes, int] = dict(zip(sources, range(len(sources)), strict=True))
        parts = sorted(found, key=lambda part: places[part.shard.source])
        finished = np.concatenate([found[part][0] for part in parts])
        chosen = np.zeros(len(finished), bool)
        chosen[np.argsort(finished, kind="stable")[::-1][:games]] = True
        return list(row_groups.select(parts, [found[part][1] for part in parts], chosen))
