"""Counting the evaluations of the searches that a player runs, however it is built."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COUNTS = ContextVar[list[int] | None]("evaluations", default=None)


@contextmanager
def counting_evaluations() -> Iterator[list[int]]:
    """Gives a list, which gets the evaluations of each search that ends on this thread."""
    counts: list[int] = []
    token = _COUNTS.set(counts)
    try:
        yield counts
    finally:
        _COUNTS.reset(token)


def count_evaluations(count: int) -> None:
    if (counts := _COUNTS.get()) is not None:
        counts.append(count)
