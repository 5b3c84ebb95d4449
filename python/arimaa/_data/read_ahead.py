"""Running a reader's jobs on a second thread before their results are needed."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from arimaa._base.background import BackgroundQueue

T = TypeVar("T")


class Job(NamedTuple, Generic[T]):
    run: Callable[[], T]
    size: int


def read_ahead(jobs: Iterable[Job[T]], room: int) -> Iterator[T]:
    """The jobs' results in order. Jobs are queued until their sizes add up to `room`."""
    results, process = BackgroundQueue[T]("arimaa-reader"), os.getpid()
    queued, remaining = deque[Job[T]](), iter(jobs)
    try:
        while process == os.getpid():
            while room > 0 and (job := next(remaining, None)):
                results.submit(job.run)
                queued.append(job)
                room -= job.size
            if not queued:
                return
            room += queued.popleft().size
            results.steal_work()
            yield results.take()
        # A forked child has no reader thread, and the queue's locks may be held for ever.
        yield from (job.run() for job in chain(queued, remaining))
    finally:
        if process == os.getpid():
            results.cancel()
            results.close(timeout=0)
