"""Which rows an epoch has, and in what order their row groups are read."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arimaa._base.types import Array
from arimaa._data.row_groups import Part


class Run(NamedTuple):
    """Consecutive rows of a part."""

    part: Part
    first: int
    rows: int


def quotas(parts: Sequence[Part], shares: Sequence[float]) -> Array:
    """Each origin's rows in an epoch, which is as long as all of them. No shares is no mixture."""
    held = np.zeros(max(len(shares), 1), np.int64)
    np.add.at(held, [part.origin for part in parts], [part.rows for part in parts])
    if not shares or not held.any():
        return held
    weights = np.cumsum(np.where(held > 0, shares, 0))
    ends = np.round(weights / weights[-1] * held.sum())
    return np.asarray(np.diff(ends, prepend=0), np.int64)


def _fill(parts: list[Part], rows: int, rng: np.random.Generator | None) -> Iterator[Run]:
    """Each row comes once before any comes again."""
    while rows:
        for part in parts if rng is None else [parts[i] for i in rng.permutation(len(parts))]:
            count = min(part.rows, rows)
            first = 0 if rng is None or count == part.rows else int(rng.integers(part.rows))
            before_end = min(count, part.rows - first)
            yield from filter(
                lambda run: run.rows,
                [Run(part, first, before_end), Run(part, 0, count - before_end)],
            )
            rows -= count


def epoch(
    parts: Sequence[Part], shares: Sequence[float], rng: np.random.Generator | None
) -> list[Run]:
    """Without `rng`, in the order stored. A mixture's origins are spread evenly over it."""
    streams = []
    for origin, rows in enumerate(quotas(parts, shares).tolist()):
        runs = list(_fill([part for part in parts if part.origin == origin], rows, rng))
        ends = itertools.accumulate(run.rows for run in runs)
        streams.append(
            [((end - run.rows / 2) / rows, run) for end, run in zip(ends, runs, strict=True)]
        )
    return [run for _, run in heapq.merge(*streams, key=lambda placed: placed[0])]


def between(runs: Sequence[Run], first: int, end: int) -> Iterator[Run]:
    """A half-open range of their rows."""
    for run in runs:
        rows = min(end, run.rows) - max(first, 0)
        if rows > 0:
            yield Run(run.part, run.first + max(first, 0), rows)
        first, end = first - run.rows, end - run.rows
