"""Self-play as a job: its finished work is the indices of the games from its seed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arimaa._base.errors import DatasetError
from arimaa._base.resuming import Fingerprint
from arimaa._data import jobs, storage
from arimaa._data.schema import GameEntry
from arimaa._data.shard import Footer
from arimaa._data.shard_writer import ShardWriter, seed_mark
from arimaa._play.ranges import Ranges, indices_in, ranges_of, size_of
from arimaa._play.run import Run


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
    if size_of(ranges) != about.games:
        raise DatasetError(f"cannot read {source}: its footer is damaged")
    return ranges


class SelfPlayJob(jobs.ShardJob):
    def __init__(self, run: Run, writer: ShardWriter, *, resume: bool = False) -> None:
        subject = f"games from seed {run.seed}"
        super().__init__(writer, "self-play", subject, "seed or folder", resume=resume)
        self._run = run

    @contextmanager
    def resuming(self) -> Iterator[Ranges]:
        """Locks other runs with this seed out of the folder, and gives the games that it holds."""
        folder, mark, starts = self.writer.folder, seed_mark(self._run.seed), self._run.starts
        with self.locked(mark):
            held: Ranges = []
            for source, about in _shards_of_seed(folder, mark).items() if folder else ():
                if not self.adopt(about):
                    raise self.resumption.refusal(f"{self.subject} without their settings")
                held += (ranges := _indices(source, about))
                starts.read_up_to(ranges[-1][1])
                if starts.checksum(indices_in(ranges)) != about.job.get("starts"):
                    raise self.resumption.changed(f"{self.subject} with another start")
            yield held

    def begin(self, fingerprint: Fingerprint) -> None:
        """Checks the fingerprint, and has it stored with each shard's indices and starts."""

        def describe(games: list[GameEntry]) -> dict[str, Any]:
            indices = sorted(game.game_id - self._run.first_id for game in games)
            return {"indices": ranges_of(indices), "starts": self._run.starts.checksum(indices)}

        self.sign(fingerprint, describe)
