"""Ctrl-C and its like, and sections that they must not split."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Those that `uninterrupted` holds back. A host program's other handlers are never touched.
_held_back: list[int] = [signal.SIGINT]


class Terminated(KeyboardInterrupt):
    """Its argument is the signal."""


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
            _held_back.append(number)
            signal.signal(number, _terminate)
        yield
    finally:
        del _held_back[1:]
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back until the block is over."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers: dict[int, Any] = {n: h for n in _held_back if callable(h := signal.getsignal(n))}
    held: list[Any] = []
    try:
        for number in handlers:
            signal.signal(number, lambda *arguments: held.append(arguments))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            handlers[held[0][0]](*held[0])
