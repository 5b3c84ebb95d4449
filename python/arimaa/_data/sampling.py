"""Drawing boards from stored games."""

from __future__ import annotations

import numpy as np

from arimaa._core import Board
from arimaa._data import epochs, schema
from arimaa._data.row_groups import Part
from arimaa._data.selection import Selection
from arimaa._data.shard import naming_shard


def _from_part(part: Part, count: int, rng: np.random.Generator) -> list[Board]:
    """Boards at the starts of random turns. None is repeated until each has been drawn."""
    with naming_shard(part.shard.source):
        table, firsts = part.read_games(["state", "ply"])
        turns = rng.permutation(np.flatnonzero(schema.begin_turns(table)))
        rows = np.resize(turns, count if len(turns) else 0)
        game_indices = (np.searchsorted(firsts, rows, "right") - 1).tolist()
        games = dict(
            zip(sorted(set(game_indices)), part.games(sorted(set(game_indices))), strict=True)
        )
        plies = schema.column(table, "ply")[rows].tolist()
        return [games[index].board(ply) for index, ply in zip(game_indices, plies, strict=True)]


def sample_boards(selection: Selection, count: int, rng: np.random.Generator) -> list[Board]:
    """Each part is drawn from in proportion to its rows in an epoch."""
    parts = selection.parts
    components = np.array([part.component for part in parts], np.int64)
    rows = np.array([part.rows for part in parts], np.int64)
    quotas = epochs.quotas(parts, selection.shares)
    chances = rows * quotas[components] / np.bincount(components, rows)[components]
    boards: list[Board] = []
    while len(boards) < count:
        if not chances.any():
            raise ValueError("the dataset has no position after set-up to draw")
        counts = rng.multinomial(count - len(boards), chances / chances.sum())
        for index in np.flatnonzero(counts).tolist():
            found = _from_part(parts[index], int(counts[index]), rng)
            boards += found
            if not found:
                chances[index] = 0
    return [boards[index] for index in rng.permutation(count)]
