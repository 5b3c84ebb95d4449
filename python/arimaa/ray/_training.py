"""The training loop, with each round's games played by tasks on the cluster.

Tasks hold no state and write no file, so Ray simply runs a lost one again. The driver stores the
games, and fits the network while the next round's are played.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import ray

from arimaa import _core
from arimaa._base.types import Array, Path
from arimaa._shards.schema import GameEntry
from arimaa._train.rounds import Played, Round
from arimaa._train.training import Training
from arimaa._train.workers import Workers, pieces
from arimaa.ray._cluster import check_connected, count_workers

# How often a task is run again after its worker was lost.
_RETRIES = 5


def _played(games: list[tuple[dict[str, Array], GameEntry]], seconds: float) -> Played:
    return Played([(_core.Rows.read(columns), entry) for columns, entry in games], seconds)


class _Shipped(Played):
    """A task's result, whose rows are pickled as columns. It is unpickled as a Played."""

    def __reduce__(self) -> tuple[Any, ...]:
        games = [(rows.columns(), entry) for rows, entry in self.games]
        return _played, (games, self.remote_seconds)


def _play(round_: Round, indices: range, threads: int, device: str, stop_at: float) -> _Shipped:
    """The task, which plays until the wall-clock time `stop_at`, as nodes share no other clock."""
    began = time.process_time()
    round_.move_teacher(device)
    stop = time.monotonic() + stop_at - time.time()
    played = round_.play(indices, threads, stop, lambda: None)
    return _Shipped(played.games, time.process_time() - began)


class _ClusterWorkers(Workers):
    def __init__(self, threads: int, workers: int, num_cpus: float, num_gpus: float) -> None:
        super().__init__(threads)
        self._workers = workers
        self._terms = max(1, int(num_cpus)), "cuda" if num_gpus else "cpu"
        # Without `max_calls`, Ray starts a new process for each task that uses a GPU.
        remote = ray.remote(num_cpus=num_cpus, num_gpus=num_gpus, max_retries=_RETRIES, max_calls=0)
        self._task: Any = remote(_play)
        self._unfinished: set[Any] = set()

    def start(
        self, round_: Round, blocks: Sequence[range], stop: float
    ) -> list[list[Future[Played]]]:
        shared, stop_at = ray.put(round_.for_any_device()), time.time() + stop - time.monotonic()

        def submit(piece: range) -> Future[Played]:
            self._unfinished.add(task := self._task.remote(shared, piece, *self._terms, stop_at))
            future: Future[Played] = task.future()
            future.add_done_callback(lambda _: self._unfinished.discard(task))
            return future

        return [list(map(submit, block)) for block in pieces(blocks, self._workers)]

    def close(self) -> None:
        for task in self._unfinished.copy():
            ray.cancel(task, force=True)


def train(
    out: Path,
    minutes: float | None = None,
    network: Any = None,
    *,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    **options: Any,
) -> Any:
    """Run `arimaa.train`, with its self-play on the cluster and its fitting in this process.

    The games of a lost worker are played again. A `Network` gets the weights that `arimaa.train`
    would give it, and either function can resume the other's run.

    Args:
        out: The run's folder, which is local. No other node needs to see it.
        minutes: About how long this call takes. `None` is 10 minutes, or no limit if `games` is
            given.
        network: Where a new run begins: a `Network`, a PyTorch module or a `Learner`. `None` is an
            untrained `Network`.
        workers: About how many tasks a round is cut into. `None` is as many as the cluster now has
            room for.
        num_cpus: The CPUs that each task reserves.
        num_gpus: The GPUs that each task reserves. With one, a PyTorch module plays on it.
        **options: The other arguments of `arimaa.train`. `threads` is for fitting and rating.

    Returns:
        The trained copy of `network`.
    """
    check_connected()
    training = Training(out=out, minutes=minutes, network=network, **options)
    tasks = count_workers(workers, num_cpus, num_gpus)
    return training.run(_ClusterWorkers(training.cores, tasks, num_cpus, num_gpus))
