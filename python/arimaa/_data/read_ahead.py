"""Doing jobs on a second thread before their results are needed."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Job(NamedTuple, Generic[T]):
    run: Callable[[], T]
    size: int


def _done_here(job: Job[T]) -> Future[T]:
    """An error is kept until the job's turn comes."""
    future = Future[T]()
    try:
        future.set_result(job.run())
    except Exception as error:
        future.set_exception(error)
    return future


def read_ahead(jobs: Iterable[Job[T]], room: int) -> Iterator[T]:
    """The results in order. Jobs are begun until the sizes of those waiting add up to `room`."""
    helper, process = ThreadPoolExecutor(1, "arimaa-reader"), os.getpid()
    waiting, to_come = deque[tuple[Job[T], Future[T]]](), iter(jobs)
    try:
        # A forked child has no such thread.
        while process == os.getpid():
            while room > 0 and (job := next(to_come, None)):
                waiting.append((job, helper.submit(job.run)))
                room -= job.size
            if not waiting:
                return
            job, future = waiting.popleft()
            room += job.size
            # Rather than wait, this thread takes on jobs that the other has not begun.
            for place in range(len(waiting)):
                if future.done():
                    break
                later, queued = waiting[place]
                if queued.cancel():
                    waiting[place] = later, _done_here(later)
            yield future.result()
        yield from (job.run() for job, _ in waiting)
        yield from (job.run() for job in to_come)
    finally:
        helper.shutdown(wait=False, cancel_futures=process == os.getpid())
