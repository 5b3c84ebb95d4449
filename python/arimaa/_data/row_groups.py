"""A dataset as a list of row groups, each whole or cut down to some of its games."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base.types import Array
from arimaa._data import schema
from arimaa._data.shard import Shard, blaming
from arimaa._records.game import Game


class Part(NamedTuple):
    shard: Shard
    group: int
    rows: int
    # The positions in the group of the games to keep; None for all.
    kept: tuple[int, ...] | None = None

    def read(self, columns: list[str]) -> Any:
        """`columns` includes game_id."""
        table = self.shard.read(self.group, columns)
        if self.kept is None:
            return table
        begins = np.diff(schema.column(table, "game_id"), prepend=-1) != 0
        return table.filter(np.isin(np.cumsum(begins) - 1, self.kept))

    def training_arrays(self, first: int = 0, count: int | None = None) -> dict[str, Array]:
        table = self.read(schema.training_columns(self.shard.version))
        return schema.training_arrays(table.slice(first, count))

    def games(self) -> Iterator[Game]:
        table = self.read(schema.GAME_COLUMNS)
        actions, firsts = (
            schema.column(table, "action"),
            schema.first_rows(schema.column(table, "game_id")),
        )
        for game, played in zip(
            table.take(firsts).to_pylist(), np.split(actions, firsts[1:]), strict=True
        ):
            start = _core.Board.parse(game["start"]) if game["start"] else None
            before, _ = _core.Record.parse(game["moves_before"], start, True)
            during = before.continuation(game["state"], played.tolist())
            record, _ = _core.Record.parse(
                game["moves_before"] + during + game["moves_after"], start, True
            )
            yield Game(record, json.loads(game["tags"]), game["game_id"])

    def by_game(self, *columns: str) -> tuple[Any, Array]:
        """Each game's first row, with these columns after game_id, and its number of rows."""
        with blaming(self.shard.source):
            table = self.read(["game_id", *columns])
            firsts = schema.first_rows(schema.column(table, "game_id"))
            return table.take(firsts), np.diff(firsts, append=len(table))

    def lots(self, seed: int) -> tuple[Array, Array]:
        """For each game, a number below 1 that its actions decide, and its length in rows."""
        with blaming(self.shard.source):
            table = self.read(["game_id", "ply", "action"])
            ids, plies, actions = (
                schema.column(table, name) for name in ("game_id", "ply", "action")
            )
        firsts = schema.first_rows(ids)
        draws = _core.lots(plies.astype(np.int64) << 16 | actions, seed)
        return np.add.reduceat(draws, firsts) % 2**32 / 2**32, np.diff(firsts, append=len(table))


def parts_of(shard: Shard) -> list[Part]:
    return [Part(shard, group, rows) for group, rows in enumerate(shard.group_rows)]


def select(parts: Sequence[Part], lengths: Sequence[Array], chosen: Array) -> Iterator[Part]:
    """Keeps the games that `chosen` marks. `lengths` has each part's rows by game."""
    first = 0
    for part, rows in zip(parts, lengths, strict=True):
        keep = chosen[first : first + len(rows)]
        first += len(rows)
        if keep.all():
            yield part
        elif keep.any():
            kept = np.array(part.kept or range(len(rows)))[keep]
            yield part._replace(rows=int(rows[keep].sum()), kept=tuple(kept.tolist()))


def share(parts: Sequence[Part], index: int, count: int) -> Iterator[tuple[Part, int, int]]:
    """One of `count` runs of rows that differ in length by one at most: (part, first, rows)."""
    total = sum(part.rows for part in parts)
    first, end = total * index // count, total * (index + 1) // count
    for part in parts:
        rows = min(end, part.rows) - max(first, 0)
        if rows > 0:
            yield part, max(first, 0), rows
        first, end = first - part.rows, end - part.rows


def refill(
    rows: _core.Window,
    runs: Iterable[tuple[Part, int, int]],
    size: int,
    batch: int,
    *,
    drop_last: bool = False,
) -> Iterator[None]:
    """Passes runs through a window of about `size` rows. At each yield, draw a batch from it."""
    for part, first, count in runs:
        if len(rows) >= size:
            while len(rows) >= batch:
                yield
        with blaming(part.shard.source):
            rows.push(part.training_arrays(first, count))
    while len(rows) >= (batch if drop_last else 1):
        yield
