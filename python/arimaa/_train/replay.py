"""What a run learns from: its newest games, which are the replay buffer, and any mixed in."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import DatasetError
from arimaa._base.signals import uninterrupted
from arimaa._data import epochs
from arimaa._data.dataset import check_has_rows, selection_of
from arimaa._data.epochs import Span
from arimaa._shards import row_groups, schema, storage
from arimaa._shards.row_groups import Part
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard import Footer, Shard, read_footer
from arimaa._shards.shard_writer import ShardWriter, seed_mark
from arimaa._train.folder import Purpose, State

# The key under which a shard's footer has the id of its run.
_RUN_KEY = "training run"
# The columns that identify a mixed-in dataset: which rows it has, and how much each counts.
_IDENTIFYING_COLUMNS = ["game_id", "policy_weight", "value_weight", "search_value"]


class ReplayBuffer:
    """A run's newest games, in a folder that may hold other files. A block gets its own shards."""

    def __init__(self, folder: Path, state: State) -> None:
        self._folder, self._state = folder, state
        # The run's own shards, each with its footer, and those that have been opened.
        self._footers: dict[str, Footer] = {}
        self._parts: dict[str, list[Part]] = {}
        self._seen: set[str] = set()
        if folder.is_dir():
            for round_ in state.rounds, state.rounds + 1:
                mark = seed_mark(state.seed_for(Purpose.GAMES, round_))
                storage.clear_staged(str(folder), "", mark)
            self._find_new_shards()

    def _find_new_shards(self) -> None:
        """A shard whose footer is unreadable counts as someone else's."""
        for path in set(storage.list_shards(str(self._folder))) - self._seen:
            self._seen.add(path)
            with suppress(DatasetError, FileNotFoundError):
                is_named = storage.NAME.fullmatch(storage.shard_name(path))
                if is_named and self._is_own(footer := read_footer(path)):
                    self._footers[path] = footer

    def _is_own(self, footer: Footer) -> bool:
        state = self._state
        match footer.seed:
            case (seed, int(start), _, Purpose.GAMES) if not footer.job and start <= state.starts:
                return bool(seed == state.seed)
        return footer.job.get(_RUN_KEY) == state.run_id

    def _jobs(self, round_: int) -> list[dict[str, Any]]:
        return [each.job for each in self._footers.values() if each.job.get("round") == round_]

    def next_index(self, round_: int) -> int:
        """The round's first game that is not stored. It is 0 unless the run was stopped."""
        return max((job["end"] for job in self._jobs(round_)), default=0)

    def totals(self, round_: int) -> tuple[int, int, int]:
        """The round's games, rows and plies."""
        jobs = self._jobs(round_)
        games, rows, plies = (sum(job[name] for job in jobs) for name in ("games", "rows", "plies"))
        return games, rows, plies

    def check_present(self, round_: int) -> None:
        for path, footer in self._footers.items():
            if footer.job.get("round") == round_ and not Path(path).exists():
                raise FileNotFoundError(
                    f"{path} was removed before it was learnt from; resume the run to go on"
                )

    def add(
        self, round_: int, block: range, games: Sequence[tuple[_core.Rows, GameEntry]], teacher: str
    ) -> None:
        """Stores the games of a block, which may have been cut short."""
        if not games:
            return
        state = self._state
        tags = {"round": str(round_ + 1), "teacher": teacher}

        def describe(entries: list[GameEntry]) -> dict[str, Any]:
            left_after = games[-1][1].game_id - entries[-1].game_id
            return {
                _RUN_KEY: state.run_id,
                "round": round_,
                "end": block.stop - left_after,
                "games": len(entries),
                "rows": sum(entry.rows for entry in entries),
                "plies": sum(entry.plies for entry in entries),
            }

        writer = ShardWriter(self._folder, state.seed_for(Purpose.GAMES, round_))
        writer.describe_job = describe
        # The lock keeps the writer's timer from dividing the block by the clock.
        with uninterrupted(), writer.lock:
            for rows, entry in games:
                writer.add(rows, [entry._replace(tags=json.dumps(json.loads(entry.tags) | tags))])
            writer.commit()
        self._find_new_shards()

    def newest(self, rows: float, keep_games: int) -> list[Part]:
        """The shards of the round to fit and the newest before it, up to so many rows.

        Older ones are deleted, but for those with any of the newest `keep_games`.
        """

        def age(path: str) -> tuple[int, int, str]:
            job = self._footers[path].job
            return job.get("round", -1), job.get("end", 0), path

        kept: list[Part] = []
        paths = [path for path in self._footers if age(path)[0] <= self._state.rounds]
        for path in sorted(paths, key=age, reverse=True):
            games = self._footers[path].games
            with suppress(FileNotFoundError):
                if rows > 0 or age(path)[0] == self._state.rounds:
                    if path not in self._parts:
                        self._parts[path] = row_groups.parts_of(Shard.open(path, may_vanish=True))
                    kept += self._parts[path]
                    rows -= sum(part.rows for part in self._parts[path])
                elif keep_games <= 0:
                    self._remove(path)
                keep_games -= games
        return kept

    def _remove(self, path: str) -> None:
        """Windows cannot remove a shard that someone is reading, so such a one waits a round."""
        self._parts.pop(path, None)
        with suppress(PermissionError):
            Path(path).unlink(missing_ok=True)
            del self._footers[path]


class Mix:
    """The argument `mix`: a dataset, and its share of the rows of each fit."""

    def __init__(self, given: Any) -> None:
        if not (isinstance(given, tuple | list) and len(given) == 2):
            raise TypeError(f"mix must be a pair (dataset, share), not a {type(given).__name__}")
        check_has_rows("the first part of mix", given[0])
        self._selection = selection_of(given[0])
        self._share = checks.real("the share of mix", given[1], 0.001, 0.99)

    def description(self) -> str:
        """What a resumed run must be given again."""
        digest = hashlib.sha256(repr(self._selection.shares).encode())
        for part in self._selection.parts:
            table = part.read(_IDENTIFYING_COLUMNS)
            for name in _IDENTIFYING_COLUMNS:
                digest.update(schema.column(table, name).tobytes())
        return f"{self._share:g} of {self._selection.rows:,} rows ({digest.hexdigest()[:8]})"

    def total(self, own_rows: int) -> int:
        """The rows of a fit that has so many of the run's own."""
        return round(own_rows / (1 - self._share))

    def with_own(self, own: list[Part], rows: int, rng: np.random.Generator) -> list[Span]:
        """So many rows in all, from the run's own parts and from this dataset, in random order."""
        parts = self._selection.parts
        shares = epochs.quotas(parts, self._selection.shares) / self._selection.rows
        weights = [1 - self._share, *(self._share * each for each in shares)]
        sources = [own, *([p for p in parts if p.component == n] for n in range(len(shares)))]
        counts = np.diff(np.round(np.cumsum(weights) * rows), prepend=0).astype(int).tolist()
        spans = [
            span
            for source, count in zip(sources, counts, strict=True)
            for span in epochs.sample(source, count, rng)
        ]
        return [spans[index] for index in rng.permutation(len(spans))]
