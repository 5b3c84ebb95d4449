"""The training loop, with each round's games played by tasks on the cluster.

Tasks hold no state and write no file, so Ray simply runs a lost one again. The driver stores the
games and fits the network.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import ray

from arimaa import _core
from arimaa._base.types import Array, Path
from arimaa._data.schema import GameEntry
from arimaa._train.rounds import Played, Round
from arimaa._train.training import DEFAULT_MINUTES, run_training
from arimaa.ray._cluster import check_connected, count_workers

# How often a task is run again after its worker was lost.
_RETRIES = 5
_POLL_SECONDS = 0.2


class _Report(NamedTuple):
    """What a task returns: each game's columns and entry, and the task's processor time."""

    games: list[tuple[dict[str, Array], GameEntry]]
    seconds: float


def _play(round_: Round, indices: range, threads: int, device: str, stop_at: float) -> _Report:
    """`stop_at` is a wall-clock time, as the driver's monotonic clock means nothing here."""
    began = time.process_time()
    round_.move_teacher(device)
    stop = time.monotonic() + stop_at - time.time()
    played = round_.play(indices, threads, stop, lambda: None)
    games = [(rows.columns(), entry) for rows, entry in played.games]
    return _Report(games, time.process_time() - began)


class _ClusterPlayer:
    """A BlockPlayer that cuts each block into enough tasks to give every worker one."""

    def __init__(self, workers: int, num_cpus: float, num_gpus: float) -> None:
        self._workers = workers
        self._threads, self._device = max(1, int(num_cpus)), "cuda" if num_gpus else "cpu"
        # Without `max_calls`, Ray starts a new process for each task that uses a GPU.
        remote = ray.remote(num_cpus=num_cpus, num_gpus=num_gpus, max_retries=_RETRIES, max_calls=0)
        self._task: Any = remote(_play)

    def __call__(
        self, round_: Round, blocks: Sequence[range], stop: float, report: Callable[[], object]
    ) -> Generator[Played]:
        shared, stop_at = ray.put(round_.for_any_device()), time.time() + stop - time.monotonic()
        tasks = []
        try:
            for block in blocks:
                size = max(1, len(block) // math.ceil(self._workers / len(blocks)))
                pieces = (block[first : first + size] for first in range(0, len(block), size))
                terms = self._threads, self._device, stop_at
                tasks.append([self._task.remote(shared, piece, *terms) for piece in pieces])
            while tasks:
                while ray.wait(tasks[0], num_returns=len(tasks[0]), timeout=_POLL_SECONDS)[1]:
                    report()
                reports = ray.get(tasks.pop(0))
                games = [game for each in reports for game in each.games]
                rows = [(_core.Rows.read(columns), entry) for columns, entry in games]
                yield Played(rows, sum(each.seconds for each in reports))
        finally:
            for task in (task for pieces in tasks for task in pieces):
                ray.cancel(task, force=True)


def train(
    out: Path,
    minutes: float = DEFAULT_MINUTES,
    network: Any = None,
    *,
    workers: int | None = None,
    num_cpus: float = 1,
    num_gpus: float = 0,
    **options: Any,
) -> Any:
    """Run `arimaa.train`, with its self-play on the cluster and its fitting in this process.

    out: a local folder. No other node needs to see it.
    workers: about how many tasks a round is cut into; by default as many as there is room for.
    num_cpus, num_gpus: what each task reserves. With a GPU, a PyTorch module plays on it.
    options: the other arguments of `arimaa.train`. `threads` is for fitting and rating.

    The games of a lost worker are played again. A Network gets the weights that `arimaa.train`
    would give it, and either function can resume the other's run.
    """
    check_connected()
    player = _ClusterPlayer(count_workers(workers, num_cpus, num_gpus), num_cpus, num_gpus)
    return run_training(player, out, minutes, network, **options)
