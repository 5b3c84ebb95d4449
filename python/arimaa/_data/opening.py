"""From the locations of shards to their row groups, with no more reading than is needed."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from arimaa._base.errors import DatasetError
from arimaa._base.types import Array
from arimaa._data import row_groups, storage
from arimaa._data.row_groups import Part
from arimaa._data.shard import Shard
from arimaa._data.shard_writer import stamp

# Footers in flight at once. The time goes into waiting, in a store or on a network's disk.
READERS = 16
_LAST_STAMP = 253_402_300_799 * 10**6


class Opener:
    """`skip` lists bad shards in `skipped`, and `verify` looks for them in every row."""

    def __init__(self, *, skip: bool, verify: bool, may_vanish: bool) -> None:
        self._skip, self._verify, self._may_vanish = skip, verify, may_vanish
        self.skipped: list[DatasetError] = []

    def _one(self, source: str | bytes) -> list[Part] | DatasetError:
        try:
            shard = Shard.open(source)
            for part in row_groups.parts_of(shard) if self._verify else ():
                part.verify()
        except DatasetError as error:
            return error
        except FileNotFoundError:
            if not self._may_vanish:
                raise
            return []
        return row_groups.parts_of(shard._replace(may_vanish=self._may_vanish))

    def parts(self, sources: Sequence[str | bytes]) -> list[Part]:
        if len(sources) < 2:
            return self._gather(map(self._one, sources))
        # Verifying holds a row group in each thread.
        pool = ThreadPoolExecutor(4 if self._verify else READERS)
        try:
            return self._gather(pool.map(self._one, sources))
        finally:
            pool.shutdown(cancel_futures=True)

    def _gather(self, opened: Iterable[list[Part] | DatasetError]) -> list[Part]:
        parts = []
        for found in opened:
            if not isinstance(found, DatasetError):
                parts += found
            elif not self._skip:
                raise found
            else:
                self.skipped.append(found)
                warnings.warn(f"skipped a shard: {found}", stacklevel=4)
        return parts

    def newest(self, sources: list[str], games: int) -> list[Part]:
        """Opens the latest shards, until the names of the rest show that their games are older."""
        # A shard that has been renamed may hold anything, so it sorts after every stamp.
        names = [
            name if storage.STAMP.match(name) else "~" for name in map(storage.shard_name, sources)
        ]
        unread, size = sorted(range(len(sources)), key=names.__getitem__), 1
        found: dict[Part, tuple[Array, Array]] = {}
        best, oldest_wanted = np.zeros(0, np.int64), ""
        while games and unread and names[unread[-1]] >= oldest_wanted:
            latest = [sources[i] for i in unread[-size:] if names[i] >= oldest_wanted]
            del unread[-size:]
            size = min(2 * size, 256)
            for part in self.parts(latest):
                table, lengths = part.by_game("finished")
                found[part] = table["finished"].to_numpy().astype(np.int64), lengths
                best = np.sort(np.append(best, found[part][0]), kind="stable")[-games:]
            if len(best) == games:
                oldest_wanted = stamp(min(max(int(best[0]), 0), _LAST_STAMP))
        if not found:
            return []
        places: dict[str | bytes, int] = dict(zip(sources, range(len(sources)), strict=True))
        parts = sorted(found, key=lambda part: places[part.shard.source])
        finished = np.concatenate([found[part][0] for part in parts])
        chosen = np.zeros(len(finished), bool)
        chosen[np.argsort(finished, kind="stable")[::-1][:games]] = True
        return list(row_groups.select(parts, [found[part][1] for part in parts], chosen))
