"""A dataset as a list of row groups, each whole or cut down to some of its games."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.types import Array
from arimaa._games.game import Game, stored_record, unreplayed_game
from arimaa._shards import own_columns, schema
from arimaa._shards.own_columns import OwnColumn
from arimaa._shards.shard import SPLIT_GAME, Shard, naming_shard

# The stored columns that values of the same name multiply. Any other name is a new column.
WEIGHTS = "policy_weight", "value_weight"
# The stored columns that say which value a row gets.
KEYS = "game_id", "to_move"
FIRST_BOARD_COLUMNS = ["start", "moves_before", "state"]


class BySide(NamedTuple):
    """Gold's and silver's value in each game of a part. As bytes, they leave a Part hashable."""

    name: str
    dtype: str
    # The shape of one side's value.
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        """Packs an array that has an axis of games, and then one of sides."""
        return cls(name, values.dtype.name, values.shape[2:], values.tobytes())

    @property
    def values(self) -> Array:
        return np.frombuffer(self.content, self.dtype).reshape(-1, 2, *self.shape)

    @property
    def column(self) -> OwnColumn:
        return OwnColumn(self.name, self.dtype, self.shape)

    def of_games(self, chosen: Array) -> Self:
        return self.of(self.name, self.values[chosen])


def applied(added: Iterable[BySide], table: Any) -> Any:
    """A part's table, in which each row has the values of its side to move. It needs KEYS."""
    game_ids = schema.column(table, "game_id")
    games = np.cumsum(np.diff(game_ids, prepend=game_ids[:1]) != 0)
    sides = (schema.column(table, "to_move") != 0).astype(np.intp)
    for each in added:
        values = each.values[games, sides]
        if each.name in WEIGHTS:
            values = values * schema.column(table, each.name)
            table = table.drop_columns(each.name)
        table = table.append_column(each.name, own_columns.to_arrow(values))
    return table


def _first_rows(table: Any) -> Array:
    """The index of each game's first row, which must have the game's own columns."""
    firsts = schema.first_rows(schema.column(table, "game_id"))
    if table["plies"].take(firsts).null_count:
        raise DatasetError(SPLIT_GAME)
    for name in schema.FILLED_COLUMNS:
        if name in table.column_names and table[name].take(firsts).null_count:
            raise DatasetError(f"a game has no value in the column {name}")
    return firsts


class StoredGame(NamedTuple):
    """A game's shard and the action of each of its rows, then the columns of its first row."""

    source: str | bytes
    actions: Array
    game_id: int
    state: bytes
    tags: str
    start: str | None
    moves_before: str
    moves_after: str

    def replay(self) -> _core.Record:
        with naming_shard(self.source):
            before = stored_record(self.start, self.moves_before)
            played, known = before.continued(self.state, self.actions)
            # Only a handicap, or moves past today's ending, are missing from what was played.
            if known == len(before) and not self.moves_after:
                return played
            moves = self.moves_before + played.text(known, len(played)) + self.moves_after
            return stored_record(self.start, moves)

    def unreplayed(self) -> Game:
        """The game, which replays its moves only if they are asked for."""
        with naming_shard(self.source):
            return schema.read_tags_column(self.tags, unreplayed_game(self.replay, self.game_id))


class Part(NamedTuple):
    """One row group of a shard, or some of its games. `rows` counts those that are kept."""

    shard: Shard
    group: int
    rows: int
    # The positions in the group of the games to keep; None for all.
    kept: tuple[int, ...] | None = None
    # In a mixture, the index of the component that this is from.
    component: int = 0
    # What `with_columns` and `weighted` gave the kept games.
    added: tuple[BySide, ...] = ()

    @property
    def own(self) -> tuple[OwnColumn, ...]:
        """The user's own columns, stored and added."""
        added = (each.column for each in self.added if each.name not in WEIGHTS)
        return *self.shard.own, *added

    def required(self) -> Part:
        """This part, changed so that reading it raises an error once its shard is gone."""
        return self._replace(shard=self.shard._replace(may_vanish=False))

    def read(self, columns: list[str]) -> Any:
        """The kept rows as an Arrow table. `columns` must include game_id."""
        added = [each for each in self.added if each.name in columns]
        if not added:
            return self._read_stored(columns)
        new = {each.name for each in added}.difference(WEIGHTS)
        stored = [name for name in dict.fromkeys([*columns, *KEYS]) if name not in new]
        return applied(added, self._read_stored(stored))

    def _read_stored(self, columns: list[str] | None) -> Any:
        table = self.shard.read(self.group, columns)
        if self.kept is None:
            return table
        firsts = schema.first_rows(schema.column(table, "game_id"))
        is_kept = np.isin(np.arange(len(firsts)), self.kept)
        return table.filter(np.repeat(is_kept, np.diff(firsts, append=len(table))))

    def read_games(self, columns: Iterable[str]) -> tuple[Any, Array]:
        """The rows, and the index at which each game begins."""
        table = self.read(list(dict.fromkeys(["game_id", "plies", *columns])))
        return table, _first_rows(table)

    def read_all(self) -> tuple[Any, Array]:
        """As `read_games`, with every stored column, even one of text that another tool added."""
        return (table := self._read_stored(None)), _first_rows(table)

    def verify(self) -> None:
        """Decodes every row and replays every game. Raises DatasetError."""
        with naming_shard(self.shard.source):
            schema.training_rows(self.read_all()[0])
            for _ in self.games():
                pass

    def games(self, indices: Iterable[int] | None = None) -> Iterator[Game]:
        """The part's games at these indices, or else all of them."""
        with naming_shard(self.shard.source):
            stored = self.stored_games()
            for game in stored if indices is None else (stored[index] for index in indices):
                yield schema.read_tags_column(game.tags, Game(game.replay(), {}, game.game_id))

    def stored_games(self) -> list[StoredGame]:
        with naming_shard(self.shard.source):
            table, firsts = self.read_games(schema.GAME_COLUMNS)
            actions = schema.column(table, "action")
            heads = table.select(StoredGame._fields[2:]).take(firsts)
            spans = itertools.pairwise([*firsts.tolist(), len(table)])
            columns = (column.to_pylist() for column in heads.columns)
            return [
                StoredGame(self.shard.source, actions[first:end], *head)
                for (first, end), *head in zip(spans, *columns, strict=True)
            ]

    def by_game(self, *columns: str) -> tuple[Any, Array]:
        """Each game's first row, with game_id, plies and these columns, and its number of rows."""
        with naming_shard(self.shard.source):
            table, firsts = self.read_games(columns)
            return table.take(firsts), np.diff(firsts, append=len(table))

    def split_keys(self, seed: int) -> tuple[Array, Array]:
        """For each game, a hash of its actions from 0 to 1, and its number of rows."""
        with naming_shard(self.shard.source):
            table, firsts = self.read_games(["ply", "action"])
            plies, actions = schema.column(table, "ply"), schema.column(table, "action")
        hashes = _core.split_hashes(plies.astype(np.int64) << 16 | actions, seed)
        return np.add.reduceat(hashes, firsts) % 2**32 / 2**32, np.diff(firsts, append=len(table))


def parts_of(shard: Shard) -> list[Part]:
    """A part for each whole row group of a shard."""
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
            added = tuple(each.of_games(keep) for each in part.added)
            yield part._replace(rows=int(rows[keep].sum()), kept=tuple(kept.tolist()), added=added)


def first_boards(table: Any) -> list[_core.Board]:
    """The board of each game's first row, with its history. The table needs FIRST_BOARD_COLUMNS."""
    firsts = schema.first_rows(schema.column(table, "game_id"))
    rows = table.select(FIRST_BOARD_COLUMNS).take(firsts).to_pylist()
    return [stored_record(r["start"], r["moves_before"]).first_board(r["state"]) for r in rows]
