"""Running calls on a background thread, and taking their results in order."""

from __future__ import annotations

import atexit
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterable
from concurrent import futures
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

_T = TypeVar("_T")
_Entry = tuple[futures.Future[_T], Callable[[], _T]]

# How long `close_all` waits for calls that do not return.
_CLOSE_SECONDS = 3
# On Windows, Ctrl-C cannot interrupt a wait, so a long one is made of waits this short.
_POLL_SECONDS = 0.2


def _run(future: futures.Future[_T], call: Callable[[], _T], caught: type[BaseException]) -> None:
    try:
        future.set_result(call())
    except caught as error:
        future.set_exception(error)


class BackgroundQueue(Generic[_T]):
    """Runs calls one after another on its own thread. Its length is the results not yet taken.

    The thread starts with the first `submit`. It is a daemon, because ThreadPoolExecutor waits for
    its threads at exit, so that a stuck player would make Ctrl-C hang.
    """

    def __init__(self, thread_name: str) -> None:
        self._thread_name = thread_name
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._pending: deque[_Entry[_T]] = deque()
        # The calls for the thread, which ends at None.
        self._inbox: SimpleQueue[_Entry[_T] | None] = SimpleQueue()

    def __len__(self) -> int:
        return len(self._pending)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _serve(self) -> None:
        for future, call in iter(self._inbox.get, None):
            if future.set_running_or_notify_cancel():
                _run(future, call, BaseException)

    def _start(self) -> None:
        _started.add(self)
        # Exit hooks run last to first, and this one must precede those of libraries that calls use.
        atexit.unregister(_close_at_exit)
        atexit.register(_close_at_exit)
        self._thread = threading.Thread(target=self._serve, name=self._thread_name, daemon=True)
        self._thread.start()

    def submit(self, function: Callable[..., _T], *arguments: Any) -> None:
        """Queues a call, whose error `take` raises. After `close` it is the same as `run_here`."""
        if self._is_closed:
            return self.run_here(function, *arguments)
        if self._thread is None:
            self._start()
        entry: _Entry[_T] = futures.Future(), partial(function, *arguments)
        self._inbox.put(entry)
        self._pending.append(entry)

    def run_here(self, function: Callable[..., _T], *arguments: Any) -> None:
        """Makes a call on this thread once the earlier ones are done, and queues its result."""
        self.wait()
        call = partial(function, *arguments)
        future: futures.Future[_T] = futures.Future()
        future.set_result(call())
        self._pending.append((future, call))

    def wait(self) -> None:
        """Waits until every queued call is done, without raising its error."""
        for future, _ in self._pending:
            future.exception()

    def is_ready(self) -> bool:
        """Whether `take` would return at once."""
        return bool(self._pending) and self._pending[0][0].done()

    def take(self) -> _T:
        """The result of the oldest call."""
        return self._pending.popleft()[0].result()

    def steal_work(self) -> None:
        """Runs later calls on this thread until the oldest is done. They must be independent."""
        for index in range(1, len(self._pending)):
            if self.is_ready():
                return
            future, call = self._pending[index]
            if future.cancel():
                self._pending[index] = futures.Future(), call
                _run(*self._pending[index], Exception)

    def cancel(self) -> None:
        """Drops all results, and the calls that have not begun."""
        while self._pending:
            self._pending.pop()[0].cancel()

    def close(self, timeout: float | None = None) -> None:
        """Ends the thread after the queued calls, and waits up to `timeout` seconds for that."""
        self._is_closed = True
        self._inbox.put(None)
        if self._thread is not None:
            # Ctrl-C may have kept it from starting, or the garbage collector may call this from it.
            with suppress(RuntimeError):
                self._thread.join(timeout)


def wait_for_any(queues: Collection[BackgroundQueue[Any]]) -> None:
    """Waits until at least one of these queues, of which none is empty, is ready."""
    oldest = [queue._pending[0][0] for queue in queues]
    while not futures.wait(oldest, _POLL_SECONDS, futures.FIRST_COMPLETED).done:
        pass


def close_all(queues: Iterable[BackgroundQueue[Any]]) -> None:
    """Closes the queues, and abandons any whose calls do not end within a few seconds."""
    deadline = time.monotonic() + _CLOSE_SECONDS
    for queue in list(queues):
        queue.close(max(0, deadline - time.monotonic()))


_started = weakref.WeakSet[BackgroundQueue[Any]]()


def _close_at_exit() -> None:
    """Python can abort if it exits while a daemon thread is in native code."""
    close_all(_started)
