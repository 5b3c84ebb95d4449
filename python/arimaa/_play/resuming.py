"""Resuming self-play: what each shard records of its run, and what a folder holds of one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arimaa._base.errors import DatasetError
from arimaa._base.settings import Settings, difference
from arimaa._data import jobs, storage
from arimaa._data.schema import GameEntry
from arimaa._data.shard import Footer
from arimaa._data.shard_writer import ShardWriter, seed_mark
from arimaa._play.ranges import Ranges, indices_in, ranges_of, size_of, without
from arimaa._play.run import Run


def record_settings(run: Run, settings: Settings, writer: ShardWriter) -> None:
    """Makes the writer record the run's settings and game indices in each shard's footer."""

    def describe(games: list[GameEntry]) -> dict[str, Any]:
        indices = sorted(game.game_id - run.first_id for game in games)
        return {
            "kind": "self-play",
            "settings": settings,
            "indices": ranges_of(indices),
            "starts": run.starts.checksum(indices),
        }

    writer.describe_job = describe


def _shards_of_seed(folder: str, mark: str) -> dict[str, Footer]:
    """The footers of the folder's shards from one seed. File names rule most others out unread."""
    candidates = []
    for source in storage.written_shards(folder):
        name = storage.NAME.fullmatch(storage.shard_name(source))
        if name is None or name["mark"] == mark:  # a renamed shard may be from any seed
            candidates.append(source)
    footers = jobs.read_footers(candidates)
    return {source: about for source, about in footers.items() if seed_mark(about.seed) == mark}


def _indices(source: str, about: Footer) -> Ranges:
    """The indices of a shard's games, from its footer."""
    stored = about.job.get("indices")
    ranges: Ranges = []
    for pair in stored if isinstance(stored, list) else ():
        match pair:
            case [int(first), int(end)] if 0 <= first < end:
                ranges.append((first, end))
    if size_of(ranges) != about.games or not isinstance(about.job.get("settings"), dict):
        raise DatasetError(f"cannot read {source}: its footer is damaged")
    return ranges


class PreviousRuns:
    """The games that a folder already holds from a run's seed. `held` has their indices."""

    def __init__(self, run: Run, folder: str | None) -> None:
        self._refusal = f"{folder} holds games from seed {run.seed}"
        self._settings: list[Settings] = []
        self._has_other_starts = False
        self.held: Ranges = []
        shards = {} if folder is None else _shards_of_seed(folder, seed_mark(run.seed))
        for source, about in shards.items():
            if about.job.get("kind") != "self-play":
                raise ValueError(
                    f"{self._refusal} without their settings, as `train` and releases before 0.2 "
                    "write them, so this may be another run; give another seed or folder"
                )
            ranges = _indices(source, about)
            self.held += ranges
            if about.job["settings"] not in self._settings:
                self._settings.append(about.job["settings"])
            run.starts.read_up_to(ranges[-1][1])
            starts = run.starts.checksum(indices_in(ranges))
            self._has_other_starts |= starts != about.job.get("starts")

    def check(self, settings: Settings) -> None:
        """Raises ValueError unless a run with these settings would have played those games."""
        for stored in self._settings:
            found = [difference(stored, settings)]
            if self._has_other_starts:
                found.append("another start")
            if named := "; ".join(filter(None, found)):
                raise ValueError(f"{self._refusal} with {named}; give another seed or folder")

    def missing(self, games: int) -> Ranges:
        return without([(0, games)], self.held)


@contextmanager
def resuming(run: Run, folder: str | None) -> Iterator[PreviousRuns]:
    """Locks other runs with this seed out of the folder, and reads what earlier ones played."""
    with jobs.exclusive(folder, seed_mark(run.seed), f"self-play with seed {run.seed}"):
        yield PreviousRuns(run, folder)
