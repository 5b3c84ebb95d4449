"""A dataset of the user's that a run learns from beside its own games."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from arimaa._base import checks
from arimaa._data import epochs
from arimaa._data.dataset import check_has_rows, selection_of
from arimaa._data.epochs import Span
from arimaa._shards import schema
from arimaa._shards.row_groups import Part

# They say which rows there are, and how much each counts.
_IDENTIFYING_COLUMNS = ["game_id", "policy_weight", "value_weight", "search_value"]


class Mix:
    """The argument `mix`: a dataset, and its share of the rows of each fit."""

    def __init__(self, given: Any) -> None:
        if not (isinstance(given, tuple | list) and len(given) == 2):
            raise TypeError(f"mix must be a pair (dataset, share), not a {type(given).__name__}")
        check_has_rows("the first part of mix", given[0])
        self._selection = selection_of(given[0])
        self._share = checks.real("the share of mix", given[1], 0.001, 0.99)

    def description(self) -> str:
        """What a resumed run must be given again."""
        digest = hashlib.sha256(repr(self._selection.shares).encode())
        for part in self._selection.parts:
            table = part.read(_IDENTIFYING_COLUMNS)
            for name in _IDENTIFYING_COLUMNS:
                digest.update(schema.column(table, name).tobytes())
        return f"{self._share:g} of {self._selection.rows:,} rows ({digest.hexdigest()[:8]})"

    def total(self, own_rows: int) -> int:
        """The rows of a fit that has so many of the run's own."""
        return round(own_rows / (1 - self._share))

    def with_own(self, own: list[Part], rows: int, rng: np.random.Generator) -> list[Span]:
        """So many rows in all, from the run's own parts and from this dataset, in random order."""
        parts = self._selection.parts
        shares = epochs.quotas(parts, self._selection.shares) / self._selection.rows
        weights = [1 - self._share, *(self._share * each for each in shares)]
        sources = [own, *([p for p in parts if p.component == n] for n in range(len(shares)))]
        counts = np.diff(np.round(np.cumsum(weights) * rows), prepend=0).astype(int).tolist()
        spans = [
            span
            for source, count in zip(sources, counts, strict=True)
            for span in epochs.sample(source, count, rng)
        ]
        return [spans[index] for index in rng.permutation(len(spans))]
