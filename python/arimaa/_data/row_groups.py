"""A dataset as a list of row groups, each whole or cut down to some of its games."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.types import Array
from arimaa._data import schema
from arimaa._data.shard import SPLIT_GAME, Shard, blaming
from arimaa._records.game import Game, stored_record


class Part(NamedTuple):
    shard: Shard
    group: int
    rows: int
    # The positions in the group of the games to keep; None for all.
    kept: tuple[int, ...] | None = None
    # In a mixture, which of its datasets this is from.
    origin: int = 0

    def required(self) -> Part:
        """The same, which is an error to read once its shard is gone."""
        return self._replace(shard=self.shard._replace(may_vanish=False))

    def read(self, columns: list[str]) -> Any:
        """`columns` includes game_id."""
        table = self.shard.read(self.group, columns)
        if self.kept is None:
            return table
        begins = np.diff(schema.column(table, "game_id"), prepend=-1) != 0
        return table.filter(np.isin(np.cumsum(begins) - 1, self.kept))

    def read_games(self, columns: Iterable[str]) -> tuple[Any, Array]:
        """The rows, and the index at which each game begins."""
        table = self.read(list(dict.fromkeys(["game_id", "plies", *columns])))
        firsts = schema.first_rows(schema.column(table, "game_id"))
        if table["plies"].take(firsts).null_count:
            raise DatasetError(SPLIT_GAME)
        for name in schema.FILLED_COLUMNS:
            if name in table.column_names and table[name].take(firsts).null_count:
                raise DatasetError(f"a game has no value in the column {name}")
        return table, firsts

    def read_all(self) -> Any:
        own = (column.name for column in self.shard.own)
        return self.read_games([*schema.schema(self.shard.version).names, *own])[0]

    def verify(self) -> None:
        with blaming(self.shard.source):
            schema.training_rows(self.read_all())
            for _ in self.games():
                pass

    def games(self, places: Iterable[int] | None = None) -> Iterator[Game]:
        """Those at these places among the part's, or else all."""
        with blaming(self.shard.source):
            table, firsts = self.read_games(schema.GAME_COLUMNS)
            actions = np.split(schema.column(table, "action"), firsts[1:])
            games = table.take(firsts).to_pylist()
            for place in range(len(games)) if places is None else places:
                yield _game(games[place], actions[place].tolist())

    def by_game(self, *columns: str) -> tuple[Any, Array]:
        """Each game's first row, with game_id, plies and these columns, and its number of rows."""
        with blaming(self.shard.source):
            table, firsts = self.read_games(columns)
            return table.take(firsts), np.diff(firsts, append=len(table))

    def lots(self, seed: int) -> tuple[Array, Array]:
        """For each game, a number below 1 that its actions decide, and its length in rows."""
        with blaming(self.shard.source):
            table, firsts = self.read_games(["ply", "action"])
            plies, actions = schema.column(table, "ply"), schema.column(table, "action")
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
        if keep.all() and len(keep):
            yield part
        elif keep.any():
            kept = np.array(part.kept or range(len(rows)))[keep]
            yield part._replace(rows=int(rows[keep].sum()), kept=tuple(kept.tolist()))


def _game(first_row: dict[str, Any], actions: list[int]) -> Game:
    start, before = first_row["start"], first_row["moves_before"]
    played, known = stored_record(start, before).continued(first_row["state"], actions)
    moves = before + played.text(known, len(played)) + first_row["moves_after"]
    game = Game(stored_record(start, moves), {}, first_row["game_id"])
    return schema.read_tags_column(first_row["tags"], game)
