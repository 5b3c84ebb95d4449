"""Signals that stop a job, and critical sections that they must not interrupt."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The signals that `uninterrupted` defers. A host program's other handlers are never touched.
_deferred_signals: list[int] = [signal.SIGINT]


class Terminated(KeyboardInterrupt):
    """Raised for SIGTERM or SIGHUP. Its argument is the signal."""


def _terminate(number: int, frame: object) -> None:
    raise Terminated(signal.Signals(number))


@contextmanager
def stopping_like_ctrl_c() -> Iterator[None]:
    """For the command line: SIGTERM and SIGHUP raise Terminated, unless ignored, as by nohup."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            _deferred_signals.append(number)
            signal.signal(number, _terminate)
        yield
    finally:
        del _deferred_signals[1:]
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defers Ctrl-C, and the signals that `stopping_like_ctrl_c` handles, until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    current = {number: signal.getsignal(number) for number in _deferred_signals}
    handlers = {number: handler for number, handler in current.items() if callable(handler)}
    received: list[tuple[int, Any]] = []
    try:
        for number in handlers:
            signal.signal(number, lambda number, frame: received.append((number, frame)))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            number, frame = received[0]
            handlers[number](number, frame)
