"""Work that is done in order, but need not be waited for."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_MOST_WAITING = 1000


class Errands:
    """Without a thread, each is done at once. With one, its error comes from a later call."""

    def __init__(self, thread_name: str | None) -> None:
        self._helper = ThreadPoolExecutor(1, thread_name) if thread_name else None
        self._waiting = deque[Future[None]]()

    def send(self, work: Callable[..., None], *arguments: Any) -> None:
        if self._helper is None:
            return work(*arguments)
        self._waiting.append(self._helper.submit(work, *arguments))
        while self._waiting and (self._waiting[0].done() or len(self._waiting) > _MOST_WAITING):
            self._waiting.popleft().result()

    def wait(self) -> None:
        """Until all are done. Later ones are done at once."""
        if self._helper is not None:
            self._helper.shutdown()
            self._helper = None

    def check(self) -> None:
        while self._waiting:
            self._waiting.popleft().result()
