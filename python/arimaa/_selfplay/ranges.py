"""Sets of game indices as sorted half-open ranges, since a run may ask for billions of games."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

Ranges: TypeAlias = list[tuple[int, int]]


def ranges_of(indices: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for index in sorted(indices):
        first = ranges.pop()[0] if ranges and ranges[-1][1] >= index else index
        ranges.append((first, index + 1))
    return ranges


def indices_in(ranges: Ranges) -> Iterator[int]:
    return (index for first, end in ranges for index in range(first, end))


def size_of(ranges: Ranges) -> int:
    return sum(end - first for first, end in ranges)


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    """The set difference. The ranges in `removed` may be in any order, and may overlap."""
    kept: Ranges = []
    gaps = sorted(removed, reverse=True)
    for first, end in ranges:
        while gaps and gaps[-1][0] < end:
            if first < gaps[-1][0]:
                kept.append((first, gaps[-1][0]))
            first = max(first, gaps[-1][1])
            if first >= end:
                break
            gaps.pop()
        if first < end:
            kept.append((first, end))
    return kept
