"""Self-play by actors, into a folder that they share.

Actors stage shards under hidden names, and the driver publishes those that an actor reports. The
driver ignores an actor that it has counted as lost, so no game appears twice even if it lives.
"""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import ray

from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Fingerprint
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Evaluator, Path
from arimaa._data.dataset import Dataset, collecting, written_by
from arimaa._network.network import Network
from arimaa._players.asking import is_player
from arimaa._players.players import Player
from arimaa._selfplay.ranges import Ranges, indices_in, ranges_of, size_of, without
from arimaa._selfplay.run import Run
from arimaa._selfplay.self_play import SelfPlayJob
from arimaa._shards import storage
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard_writer import ShardWriter
from arimaa.ray._cluster import check_connected, count_workers

# An assignment is this many batches of games. It is large, as batches run half empty at its end.
_ASSIGNMENT_BATCHES = 16
# The run fails after this many lost actors for each worker, with no game written in between.
_LOSSES_PER_WORKER = 3
_EvaluatorFactory: TypeAlias = Callable[[], Evaluator | Network | Player] | Network | Player | None
_LOST = (
    ray.exceptions.RayActorError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
)


class _Report(NamedTuple):
    """What an actor returns from a call."""

    # Each hidden shard's name, and the indices of its games.
    shards: list[tuple[str, list[int]]]
    error: Exception | None = None
    # The games that the opponent forfeited before they had a row.
    left_out: Sequence[int] = ()
    # The run's fingerprint, in an actor's first report. Only actors have the evaluator.
    fingerprint: Fingerprint | None = None


class _StagingWriter(ShardWriter):
    """Stages shards without publishing them, and lists them for the driver."""

    def __init__(self, folder: str, run: Run) -> None:
        super().__init__(folder, run.seed)
        self._first_id = run.first_id
        self.staged = deque[tuple[str, list[int]]]()

    def _store(self, folder: str, name: str, data: bytes, games: list[GameEntry]) -> None:
        storage.stage_shard(folder, name, data)
        self.staged.append((name, [game.game_id - self._first_id for game in games]))

    def take_staged(self) -> list[tuple[str, list[int]]]:
        """Removes and returns the list so far. Another thread may be adding to it."""
        return [self.staged.popleft() for _ in range(len(self.staged))]


class _Actor:
    """The Ray actor, which plays the games that it is assigned."""

    def __init__(self) -> None:
        self._stopping = threading.Event()

    def prepare(
        self, make_evaluator: _EvaluatorFactory, run: Run, folder: str, cores: int = 1
    ) -> _Report:
        teacher = make_evaluator() if callable(make_evaluator) else make_evaluator
        run, self._evaluate = run.taught_by(teacher)
        run = run.with_options(replace(run.options, threads=run.options.threads or cores))
        self._run, self._writer = run, _StagingWriter(folder, run)
        self._playing: Generator[int] = (_ for _ in range(0))
        fingerprint = run.fingerprint(self._evaluate)
        SelfPlayJob(run, self._writer).begin(fingerprint)
        return _Report([], fingerprint=fingerprint)

    def play(self, indices: list[int] | None) -> _Report:
        """Plays these games, or with None continues the last ones, until a shard is staged."""
        writer, error = self._writer, None
        if indices is not None:
            self._playing.close()
            self._playing = self._run.play(self._evaluate, ranges_of(indices), writer)
        try:
            for _ in self._playing:
                if self._stopping.is_set():
                    self._playing.close()
                elif writer.staged:
                    # No commit here: the run's background threads are still using the writer.
                    return _Report(writer.take_staged())
        except Exception as failure:
            error = failure
        writer.commit()
        league = self._run.league
        return _Report(writer.take_staged(), error, league.left_out if league else ())

    def stop(self) -> None:
        self._stopping.set()


class _ActorPool:
    """Assigns games to actors and replaces lost ones. A game counts once its shard is published."""

    def __init__(
        self,
        missing: Ranges,
        job: SelfPlayJob,
        size: int,
        folder: str,
        start_actor: Callable[[], tuple[Any, Any]],
    ) -> None:
        self.missing = size_of(missing)
        self._unassigned = indices_in(missing)
        self._assignment_size = size
        self._folder = folder
        self._start_actor = start_actor
        self._job = job
        # Even a folder that lacks no game is refused if its games are of another evaluator.
        self.needs_check = bool(job.stored)
        # The unpublished games of lost actors.
        self._to_replay = deque[set[int]]()
        # For each call under way, its actor and its games that are not yet published.
        self._calls: dict[Any, tuple[Any, set[int]]] = {}
        self._idle: list[Any] = []
        self._actors: list[Any] = []
        self.losses_since_progress = 0

    def add_worker(self) -> None:
        actor, call = self._start_actor()
        self._actors.append(actor)
        self._calls[call] = actor, set()

    def _accept(self, call: Any, pending: set[int]) -> None:
        """Publishes the shards of a finished call, and removes their games from `pending`."""
        report = ray.get(call)
        if report.fingerprint is not None:
            self._job.check(report.fingerprint)
            self.needs_check = False
        self.missing -= len(pending.intersection(report.left_out))
        pending.difference_update(report.left_out)
        for name, indices in report.shards:
            try:
                with uninterrupted():
                    storage.publish_shard(self._folder, name)
                    pending.difference_update(indices)
                    self.missing -= len(indices)
                    self.losses_since_progress = 0
            except FileNotFoundError as error:
                error.add_note(f"Every node of the cluster must see the same {self._folder}.")
                raise
        if report.error is not None:
            raise report.error

    def _finished_calls(self, timeout: float) -> list[Any]:
        return list(ray.wait(list(self._calls), num_returns=len(self._calls), timeout=timeout)[0])

    def poll(self) -> None:
        """Handles the calls that finish within a moment, and assigns games to idle actors."""
        for call in self._finished_calls(0.1):
            actor, pending = self._calls[call]
            try:
                self._accept(call, pending)
            except _LOST:
                ray.kill(actor)
                self.losses_since_progress += 1
                if pending:
                    self._to_replay.append(pending)
                self.add_worker()
            else:
                if pending:
                    self._calls[actor.play.remote(None)] = actor, pending
                else:
                    self._idle.append(actor)
            del self._calls[call]
        while self._idle and (pending := self._next_assignment()):
            actor = self._idle.pop()
            self._calls[actor.play.remote(sorted(pending))] = actor, pending

    def _next_assignment(self) -> set[int]:
        if self._to_replay:
            return self._to_replay.popleft()
        return set(itertools.islice(self._unassigned, self._assignment_size))

    def shut_down(self) -> None:
        """Publishes the games that the actors can report quickly, and kills the actors."""
        try:
            self._calls = {call: work for call, work in self._calls.items() if work[1]}
            for actor, _ in self._calls.values():
                actor.stop.remote()
            for call in self._finished_calls(0.7) if self._calls else ():
                with suppress(Exception):
                    self._accept(call, self._calls[call][1])
        finally:
            for actor in self._actors:
                ray.kill(actor)


def self_play(
    make_evaluator: _EvaluatorFactory,
    games: int,
    out: Path,
    *,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    resume: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> Dataset:
    """Play the games that `arimaa.self_play` would, on several actors.

    A lost actor is replaced, and its unwritten games are played again. The run fails if losses go
    on with no game written. If anything is raised, the finished games are kept, and the exception's
    `dataset` attribute holds them.

    Args:
        make_evaluator: A function that each actor calls once to build its evaluator or player. It
            may also be a `Network`, a player, or `None` for the built-in network.
        games: How many games to play.
        out: A folder that every node sees, or an object store's URI. The same call again, with the
            same seed, plays only the games that it lacks.
        workers: The number of actors. `None` is as many as the cluster now has room for.
        num_cpus: The CPUs that each actor reserves.
        num_gpus: The GPUs that each actor reserves.
        resume: Says that what cannot be known is the same as when `out` got this seed's games: your
            own player, an outside engine, or an evaluator with random outputs.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.
        **options: The other arguments of `arimaa.self_play`. `threads` defaults to `num_cpus`.

    Returns:
        All that `out` then holds.
    """
    check_connected()
    if out is None:
        raise TypeError("out must be a folder or URI that every node can reach")
    is_made = isinstance(make_evaluator, Network | None) or is_player(make_evaluator)
    if not (is_made or callable(make_evaluator)):
        raise TypeError(
            "make_evaluator must be a function that makes one, a Network, a player or None"
        )
    games = checks.count("games", games, 0, 2**40)
    workers = count_workers(workers, num_cpus, num_gpus)
    run = Run.of(**options)
    if not callable(make_evaluator):
        run.taught_by(make_evaluator)
    writer = ShardWriter(out, run.seed)
    assert writer.folder is not None
    job = SelfPlayJob(run, writer, resume=resume)
    with job.resuming() as held:
        run.starts.settle(games)
        shared = ray.put(make_evaluator), ray.put(run), writer.folder, max(1, int(num_cpus))
        actors: Any = ray.remote(num_cpus=num_cpus, num_gpus=num_gpus)(_Actor)

        def start_actor() -> tuple[Any, Any]:
            actor = actors.options(max_concurrency=2).remote()
            return actor, actor.prepare.remote(*shared)

        total = size_of(missing := without([(0, games)], held))
        size = max(1, min(-(-total // workers), _ASSIGNMENT_BATCHES * run.options.batch_size))
        pool = _ActorPool(missing, job, size, writer.folder, start_actor)
        with collecting(writer), progress_bar(progress, total, "self-play") as bar:
            try:
                for _ in range(min(workers, max(total, pool.needs_check))):
                    pool.add_worker()
                while pool.missing or pool.needs_check:
                    pool.poll()
                    bar.update(total - pool.missing - bar.n)
                    if pool.losses_since_progress > _LOSSES_PER_WORKER * workers:
                        raise RuntimeError(
                            "actors keep dying before they write a game; see Ray's logs"
                        )
            finally:
                pool.shut_down()
    return written_by(writer)
