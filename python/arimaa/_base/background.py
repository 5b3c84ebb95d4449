"""Running calls on a background thread, and taking their results in order."""

from __future__ import annotations

import atexit
import itertools
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, Generic, Self, TypeVar

_T = TypeVar("_T")

# How long `close_all` waits for calls that do not return.
_CLOSE_SECONDS = 3


class _Task(Generic[_T]):
    """A call and its outcome. A Future does the same, but slowly enough to keep a GPU waiting."""

    result: _T
    error: BaseException | None = None
    is_done = False

    def __init__(self, function: Callable[..., _T], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments
        self._claim = threading.Lock()
        self._unfinished = threading.Lock()
        self._unfinished.acquire()

    def claim(self) -> bool:
        """True for the first caller only, who must then run the task or drop it."""
        return self._claim.acquire(False)

    def run(self, caught: type[BaseException] | tuple[()] = BaseException) -> None:
        """Makes the call. Errors of the `caught` type are kept, and others are raised."""
        try:
            self.result = self._function(*self._arguments)
        except caught as error:
            self.error = error
        self.is_done = True
        self._unfinished.release()

    def wait(self) -> None:
        if not self.is_done:
            self._unfinished.acquire()


class BackgroundQueue(Generic[_T]):
    """Runs calls one after another on its own thread. Its length is the results not yet taken.

    The thread starts with the first `submit`. It is a daemon, because ThreadPoolExecutor waits for
    its threads at exit, so that a stuck player would make Ctrl-C hang. It calls `on_done` after
    each call.
    """

    def __init__(self, thread_name: str, on_done: Callable[[], object] = lambda: None) -> None:
        self._thread_name, self._on_done = thread_name, on_done
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._pending: deque[_Task[_T]] = deque()
        # The calls for the thread, which ends at None.
        self._inbox: SimpleQueue[_Task[_T] | None] = SimpleQueue()

    def __len__(self) -> int:
        return len(self._pending)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _serve(self) -> None:
        for task in iter(self._inbox.get, None):
            if task.claim():
                task.run()
                self._on_done()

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
        task = _Task(function, arguments)
        self._inbox.put(task)
        self._pending.append(task)

    def run_here(self, function: Callable[..., _T], *arguments: Any) -> None:
        """Makes a call on this thread once the earlier ones are done, and queues its result."""
        self.wait()
        task = _Task(function, arguments)
        task.run(caught=())
        self._pending.append(task)

    def wait(self) -> None:
        """Waits until every queued call is done, without raising its error."""
        for task in self._pending:
            task.wait()

    def is_ready(self) -> bool:
        """Whether `take` would return at once."""
        return bool(self._pending) and self._pending[0].is_done

    def take(self) -> _T:
        """The result of the oldest call."""
        task = self._pending.popleft()
        task.wait()
        if task.error is not None:
            raise task.error
        return task.result

    def steal_work(self) -> None:
        """Runs later calls on this thread until the oldest is done. They must be independent."""
        for task in itertools.islice(self._pending, 1, None):
            if self.is_ready():
                return
            if task.claim():
                task.run(caught=Exception)

    def cancel(self) -> None:
        """Drops all results, and the calls that have not begun."""
        while self._pending:
            self._pending.pop().claim()

    def close(self, timeout: float | None = None) -> None:
        """Ends the thread after the queued calls, and waits up to `timeout` seconds for that."""
        self._is_closed = True
        self._inbox.put(None)
        if self._thread is not None:
            # Ctrl-C may have kept it from starting, or the garbage collector may call this from it.
            with suppress(RuntimeError):
                self._thread.join(timeout)


def close_all(queues: Iterable[BackgroundQueue[Any]]) -> None:
    """Closes the queues, and abandons any whose calls do not end within a few seconds."""
    deadline = time.monotonic() + _CLOSE_SECONDS
    for queue in list(queues):
        queue.close(max(0, deadline - time.monotonic()))


_started = weakref.WeakSet[BackgroundQueue[Any]]()


def _close_at_exit() -> None:
    """Python can abort if it exits while a daemon thread is in native code."""
    close_all(_started)
