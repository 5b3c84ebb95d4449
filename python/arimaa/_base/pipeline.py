"""Calls of one function on another thread, whose results come back in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Generic, Self, TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Pipeline(Generic[_In, _Out]):
    """It is true while results remain. Leaving it waits for the calls that were sent.

    A future for each call would be simpler, but a network is idle while those are made and read.
    """

    def __init__(self, work: Callable[[_In], _Out], thread_name: str) -> None:
        self._work, self._away, self._ready = work, 0, deque[_Out]()
        # Each item is in a tuple, and None is the end.
        self._sent = SimpleQueue[tuple[_In] | None]()
        self._done = SimpleQueue[tuple[_Out] | BaseException]()
        # One that a generator never leaves must not keep the process alive.
        self._helper = Thread(target=self._serve, name=thread_name, daemon=True)

    def __enter__(self) -> Self:
        self._helper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._sent.put(None)
        self._helper.join()

    def __bool__(self) -> bool:
        return bool(self._away or self._ready)

    def _serve(self) -> None:
        try:
            while item := self._sent.get():
                self._done.put((self._work(*item),))
        except BaseException as error:
            self._done.put(error)

    def _wait(self) -> _Out:
        if isinstance(item := self._done.get(), BaseException):
            raise item
        self._away -= 1
        return item[0]

    def send(self, argument: _In) -> None:
        self._away += 1
        self._sent.put((argument,))

    def do_here(self, argument: _In) -> None:
        """As `send`, but on this thread, once the earlier calls are done."""
        while self._away:
            self._ready.append(self._wait())
        self._ready.append(self._work(argument))

    def receive(self) -> _Out:
        """The oldest result. A call's error is raised here, and no later call is made."""
        return self._ready.popleft() if self._ready else self._wait()
