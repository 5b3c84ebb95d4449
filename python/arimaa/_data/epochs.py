"""Which rows an epoch has, and in what order their row groups are read."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arimaa._base.types import Array
from arimaa._shards.row_groups import Part


class Span(NamedTuple):
    """Consecutive rows of a part, or a random sample of them."""

    part: Part
    first: int
    rows: int
    sampled: int | None = None


def quotas(parts: Sequence[Part], shares: Sequence[float]) -> Array:
    """How many rows of an epoch each component of a mixture gets.

    An epoch is as long as all the parts together. Without `shares`, they are one component.
    """
    sizes = np.zeros(max(len(shares), 1), np.int64)
    np.add.at(sizes, [part.component for part in parts], [part.rows for part in parts])
    if not shares or not sizes.any():
        return sizes
    weights = np.cumsum(np.where(sizes > 0, shares, 0))
    ends = np.round(weights / weights[-1] * sizes.sum())
    return np.asarray(np.diff(ends, prepend=0), np.int64)


def _take_rows(parts: list[Part], rows: int, rng: np.random.Generator | None) -> Iterator[Span]:
    """This many rows of the parts, which are repeated only when all have been taken.

    A part that is taken only in part begins at a random row, and goes on from its first.
    """
    while rows:
        for part in parts if rng is None else [parts[i] for i in rng.permutation(len(parts))]:
            count = min(part.rows, rows)
            first = 0 if rng is None or count == part.rows else int(rng.integers(part.rows))
            before_end = min(count, part.rows - first)
            if before_end:
                yield Span(part, first, before_end)
            if count > before_end:
                yield Span(part, 0, count - before_end)
            rows -= count


def epoch(
    parts: Sequence[Part], shares: Sequence[float], rng: np.random.Generator | None
) -> list[Span]:
    """The spans of one epoch, with a mixture's components spread evenly over it.

    Without `rng`, each component's are in the order stored.
    """
    streams = []
    for component, rows in enumerate(quotas(parts, shares).tolist()):
        spans = list(_take_rows([part for part in parts if part.component == component], rows, rng))
        # Each span is placed by its midpoint, as a fraction of its component's rows.
        ends = itertools.accumulate(span.rows for span in spans)
        streams.append(
            [((end - span.rows / 2) / rows, span) for end, span in zip(ends, spans, strict=True)]
        )
    return [span for _, span in heapq.merge(*streams, key=lambda placed: placed[0])]


def sample(parts: Sequence[Part], rows: int, rng: np.random.Generator) -> list[Span]:
    """So many rows, drawn evenly from all the parts. None comes again until each has been drawn."""
    sizes, spans = np.array([part.rows for part in parts]), []
    while rows > 0 and (total := int(sizes.sum())):
        order = rng.permutation(len(parts))
        ends = np.round(np.cumsum(sizes[order]) * min(rows / total, 1)).astype(np.int64)
        counts = np.diff(ends, prepend=0).tolist()
        chosen = zip((parts[index] for index in order), counts, strict=True)
        spans += [Span(part, 0, part.rows, count) for part, count in chosen if count]
        rows -= total
    return spans


def between(spans: Sequence[Span], first: int, end: int) -> Iterator[Span]:
    """The rows from `first` up to, but not including, `end`, counted over all the spans."""
    for span in spans:
        rows = min(end, span.rows) - max(first, 0)
        if rows > 0:
            yield Span(span.part, span.first + max(first, 0), rows)
        first, end = first - span.rows, end - span.rows
