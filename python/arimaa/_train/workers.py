"""The workers that play a run's games in the background, while the caller's thread fits."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from arimaa import _core
from arimaa._train.rounds import Played, Round

# While one block's batch is on the device, the other's is prepared. So are a block's last few games
# played beside the next one's first.
_BLOCKS_PER_DEVICE = 2
_POLL_SECONDS = 0.2


def pieces(blocks: Sequence[range], workers: int) -> list[list[range]]:
    """Each block, cut into enough pieces to give every worker one."""
    sizes = (max(1, len(block) // math.ceil(workers / len(blocks))) for block in blocks)
    return [
        [block[first : first + size] for first in range(0, len(block), size)]
        for block, size in zip(blocks, sizes, strict=True)
    ]


class _FairLock:
    """A lock that a waiting thread gets before one that releases it and asks again at once."""

    def __init__(self) -> None:
        self._lock, self._turnstile = threading.RLock(), threading.Lock()
        self.release = self._lock.release

    def acquire(self) -> None:
        with self._turnstile:
            self._lock.acquire()

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        self.release()


class Workers:
    """Workers that share nothing with the caller, who has `threads` to itself."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        # Whoever calls the user's code holds this, so that it need not be safe for threads.
        self.lock: AbstractContextManager[object] = nullcontext()

    def start(
        self, round_: Round, blocks: Sequence[range], stop: float
    ) -> list[list[Future[Played]]]:
        """Has each block played in pieces, as by `Round.play`, after those started before."""
        raise NotImplementedError

    def wait(self, results: Sequence[Future[Played]], report: Callable[[], object]) -> None:
        """Returns when the oldest block's `results` are there. It calls `report` meanwhile."""
        while wait(results, _POLL_SECONDS).not_done:
            report()

    def close(self) -> None:
        """Abandons the games that have not ended."""

    def free_threads(self) -> int:
        """How many threads the caller may use just now."""
        return self._threads

    def making_room(self) -> AbstractContextManager[None]:
        """Pauses some workers and holds the lock, for a block in which the caller works too."""
        return nullcontext()

    def unlocked(self) -> AbstractContextManager[None]:
        """Gives the lock up, for a part of `making_room` that runs none of the user's code."""
        return nullcontext()


class LocalWorkers(Workers):
    """Threads of this process. Together with the caller's, `threads` of them run at a time.

    A network that `needs_all_cores`, as PyTorch does on a CPU, cannot play while it is fitted. Its
    games are played by the caller, as OpenMP is much slower with a pool for each thread.
    """

    def __init__(self, threads: int, *, needs_all_cores: bool) -> None:
        super().__init__(threads)
        self._needs_all_cores = needs_all_cores
        # The blocks that the caller is to play, each with its result, round and time to stop.
        self._deferred: deque[tuple[Future[Played], Round, range, float]] = deque()
        self.lock = self._lock = _FairLock()
        # Frameworks keep caches and pools for each thread that calls them, so few threads do.
        self._calling = ThreadPoolExecutor(_BLOCKS_PER_DEVICE, "arimaa-teacher")
        self._native = ThreadPoolExecutor(threads, "arimaa-self-play")
        # The pieces that have not ended, oldest first. Only the first `_room` of them may run.
        self._unfinished: list[object] = []
        self._room, self._is_closed = threads, False
        self._changed = threading.Condition()

    def start(
        self, round_: Round, blocks: Sequence[range], stop: float
    ) -> list[list[Future[Played]]]:
        if round_.is_called and self._needs_all_cores:
            results = [Future[Played]() for _ in blocks]
            self._deferred += ((x, round_, y, stop) for x, y in zip(results, blocks, strict=True))
            return [[result] for result in results]
        # A called teacher's outputs may depend on its batch, so its blocks stay whole.
        pool, workers = (self._calling, 1) if round_.is_called else (self._native, self._threads)

        def submit(piece: range) -> Future[Played]:
            with self._changed:
                self._unfinished.append(ticket := object())
            return pool.submit(self._play, ticket, round_, piece, stop)

        return [list(map(submit, block)) for block in pieces(blocks, workers)]

    def wait(self, results: Sequence[Future[Played]], report: Callable[[], object]) -> None:
        if self._deferred and self._deferred[0][0] in results:
            result, round_, block, stop = self._deferred.popleft()
            result.set_result(round_.play(block, self._threads, stop, report))
        super().wait(results, report)

    def _play(self, ticket: object, round_: Round, piece: range, stop: float) -> Played:
        def wait_for_room() -> None:
            with self._changed:
                while not self._is_closed and ticket not in self._unfinished[: self._room]:
                    self._changed.wait()
                if self._is_closed:
                    raise CancelledError

        try:
            wait_for_room()
            return round_.play(piece, self._threads if round_.is_called else 1, stop, wait_for_room)
        finally:
            with self._changed:
                self._unfinished.remove(ticket)
                self._changed.notify_all()

    def _set_room(self, room: int) -> None:
        with self._changed:
            self._room = room
            self._changed.notify_all()

    def close(self) -> None:
        self._is_closed = True
        self._set_room(0)
        for pool in self._calling, self._native:
            pool.shutdown(cancel_futures=True)

    def free_threads(self) -> int:
        return self._threads - min(self._room, len(self._unfinished))

    @contextmanager
    def making_room(self) -> Iterator[None]:
        half = min(max(self._threads // 2, 1), _core.MAX_FITTING_THREADS)
        self._set_room(0 if self._needs_all_cores else self._threads - half)
        try:
            self._lock.acquire()
            yield
        finally:
            # After Ctrl-C in the wait for it, the lock is a worker's.
            with suppress(RuntimeError):
                self._lock.release()
            self._set_room(self._threads)

    @contextmanager
    def unlocked(self) -> Iterator[None]:
        self._lock.release()
        try:
            yield
        finally:
            self._lock.acquire()
