"""What a game cost each of its players, and the tags that keep that in a match file."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Cost:
    """Processor seconds, which are NaN if unknown, and evaluations."""

    seconds: float = 0.0
    evaluations: float = 0

    @staticmethod
    def total(costs: Iterable[Cost]) -> Cost:
        costs = list(costs)
        return Cost(sum(c.seconds for c in costs), sum(c.evaluations for c in costs))


def _tags(side: str) -> tuple[str, str]:
    return f"{side}Seconds", f"{side}Evaluations"


def as_tags(costs: list[Cost]) -> dict[str, str]:
    """The tags for gold's cost and silver's."""
    tags: dict[str, str] = {}
    for side, cost in zip(("White", "Black"), costs, strict=True):
        tags.update(zip(_tags(side), (f"{cost.seconds:.6f}", str(cost.evaluations)), strict=True))
    return tags


def from_tags(tags: dict[str, str]) -> list[Cost]:
    """Gold's cost and silver's, from those tags. A missing figure is NaN."""

    def read(name: str, kind: type[float]) -> float:
        try:
            return kind(tags.get(name, ""))
        except ValueError:
            return math.nan

    return [Cost(read(s, float), read(e, int)) for s, e in map(_tags, ("White", "Black"))]
