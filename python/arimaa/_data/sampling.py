"""Drawing boards from stored games."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from arimaa._core import Board
from arimaa._data import epochs, schema
from arimaa._data.row_groups import Part
from arimaa._data.shard import blaming


def _from_part(part: Part, count: int, rng: np.random.Generator) -> list[Board]:
    """Each turn is drawn once before any comes again."""
    with blaming(part.shard.source):
        table, firsts = part.read_games(["state", "ply"])
        turns = rng.permutation(np.flatnonzero(schema.begin_turns(table)))
        rows = np.resize(turns, count if len(turns) else 0)
        places = (np.searchsorted(firsts, rows, "right") - 1).tolist()
        games = dict(zip(sorted(set(places)), part.games(sorted(set(places))), strict=True))
        plies = schema.column(table, "ply")[rows].tolist()
        return [games[place].board(ply) for place, ply in zip(places, plies, strict=True)]


def sample_boards(
    parts: Sequence[Part], shares: Sequence[float], count: int, rng: np.random.Generator
) -> list[Board]:
    origins, rows = np.array([(p.origin, p.rows) for p in parts], np.int64).reshape(-1, 2).T
    chances = rows * epochs.quotas(parts, shares)[origins] / np.bincount(origins, rows)[origins]
    boards: list[Board] = []
    while len(boards) < count:
        if not chances.any():
            raise ValueError("the dataset has no position after set-up to draw")
        counts = rng.multinomial(count - len(boards), chances / chances.sum())
        for index in np.flatnonzero(counts).tolist():
            boards += (found := _from_part(parts[index], int(counts[index]), rng))
            chances[index] *= bool(found)
    return [boards[index] for index in rng.permutation(count)]
