"""Which stored games a Dataset has, and the ways to choose among them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from arimaa._base.errors import DatasetError, warn
from arimaa._base.types import Array
from arimaa._core import Board
from arimaa._data import epochs
from arimaa._games.game import Game
from arimaa._shards import row_groups, schema, storage
from arimaa._shards.opening import Opener
from arimaa._shards.own_columns import OwnColumn
from arimaa._shards.row_groups import BySide, Part, StoredGame
from arimaa._shards.shard import Shard, naming_shard
from arimaa._shards.shard_writer import ShardWriter

# The result of a job in a folder with more shards than this opens them only when it is used.
_MOST_SHARDS_TO_OPEN = 32


class Selection:
    """Row groups of shards, each whole or in part. It is what other packages use of a Dataset.

    In a mixture, `shares` has the share of each component, and is otherwise empty. `skipped` has
    the error of each shard that was left out.
    """

    def __init__(
        self,
        parts: Iterable[Part],
        shares: Iterable[float] = (),
        skipped: Iterable[DatasetError] = (),
    ) -> None:
        self.parts = list(parts)
        self.shares = tuple(shares)
        self.skipped = list(skipped)

    @staticmethod
    def open(paths: Iterable[str], newest: int | None, skip: bool) -> Selection:
        """The games in these folders and shards, as `Dataset` describes."""
        locations = list(map(storage.absolute, paths))
        may_vanish = skip or newest is not None
        sources = [s for location in locations for s in storage.list_shards(location, may_vanish)]
        if not sources:
            for folder in locations:
                if inner := storage.inner_datasets(folder):
                    warn(f"{folder} holds no shards, but {inner[0]} does")
        sources = list(dict.fromkeys(sources))
        opener = Opener(skip=skip, verify=skip, may_vanish=may_vanish)
        parts = opener.parts(sources) if newest is None else opener.newest(sources, newest)
        return Selection(parts, skipped=opener.skipped)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    def epoch(self, seed: int, shuffle: bool) -> list[epochs.Span]:
        """The rows of one epoch, in the order in which they are read."""
        rng = np.random.default_rng(seed) if shuffle else None
        return epochs.epoch(self.parts, self.shares, rng)

    def split(self, fraction: float, seed: int) -> tuple[Selection, Selection]:
        """The games whose split key is at least `fraction`, and the others."""
        if not self.parts:
            return Selection([]), Selection([])
        keys, lengths = zip(*(part.split_keys(seed) for part in self.parts), strict=True)
        held_out = np.concatenate(keys) < fraction
        return self._select(lengths, ~held_out), self._select(lengths, held_out)

    def filter(self, keep: Callable[[Game], object]) -> Selection:
        lengths = []
        chosen: list[bool] = []
        for part in self.parts:
            stored = part.stored_games()
            lengths.append(np.array([len(game.actions) for game in stored], int))
            chosen += (bool(keep(game)) for game in map(StoredGame.unreplayed, stored))
        return self._select(lengths, np.array(chosen, bool))

    def _select(self, lengths: Sequence[Array], chosen: Array) -> Selection:
        return Selection(row_groups.select(self.parts, lengths, chosen), self.shares)

    @staticmethod
    def mix(weighted: Iterable[tuple[Selection, float]]) -> Selection:
        """A mixture. One that is itself a mixture divides its share among its components."""
        parts: list[Part] = []
        shares: list[float] = []
        for selection, share in weighted:
            if not share:
                continue
            if not selection.rows:
                raise ValueError(f"a dataset with no rows cannot have a share of {share:g}")
            parts += (p._replace(component=len(shares) + p.component) for p in selection.parts)
            quotas = epochs.quotas(selection.parts, selection.shares)
            shares += (share * quotas / selection.rows).tolist()
        if not shares:
            raise ValueError("mix needs a dataset with a share above 0")
        return Selection((part for part in parts if shares[part.component]), shares)

    def to_state(self) -> tuple[Any, ...]:
        """The shards, parts and shares as plain values, so that pickles name no private class."""
        shards = dict.fromkeys(part.shard for part in self.parts)
        numbers = {shard: number for number, shard in enumerate(shards)}
        plain = [(*shard[:5], list(map(tuple, shard.own)), shard.may_vanish) for shard in shards]
        parts = [(numbers[p.shard], *p[1:5], list(map(tuple, p.added))) for p in self.parts]
        return plain, parts, self.shares

    @staticmethod
    def from_state(shards: list[Any], parts: list[Any], shares: Iterable[float] = ()) -> Selection:
        """The inverse of `to_state`. Fields that an older format lacks get their defaults."""
        opened = [Shard(*fields) for fields in shards]
        opened = [s._replace(own=tuple(OwnColumn(*column) for column in s.own)) for s in opened]
        found = (Part(opened[number], *rest) for number, *rest in parts)
        found = (p._replace(added=tuple(BySide(*each) for each in p.added)) for p in found)
        return Selection(found, shares)


class WriterSelection(Selection):
    """All that a writer's folder holds, and the games that it has in memory, each once."""

    def __init__(self, writer: ShardWriter) -> None:
        unwritten = writer.unwritten()
        stored = [] if writer.folder is None else storage.written_shards(writer.folder)
        stored = [source for source in stored if storage.shard_name(source) not in unwritten]
        self._sources: list[str | bytes] = [*stored, *writer.in_memory, *unwritten.values()]
        if len(stored) <= _MOST_SHARDS_TO_OPEN:
            self._open()

    def _open(self) -> None:
        # Someone else's damaged shard is no reason to withhold the result of a long job.
        opener = Opener(skip=True, verify=False, may_vanish=True)
        super().__init__(opener.parts(self._sources), skipped=opener.skipped)

    def __getattr__(self, name: str) -> Any:
        """Opens the shards when a Selection's attributes are first needed."""
        if name in ("parts", "shares", "skipped"):
            self._open()
        return object.__getattribute__(self, name)


def _from_part(part: Part, count: int, rng: np.random.Generator) -> list[Board]:
    """Boards at the starts of random turns. None is repeated until each has been drawn."""
    with naming_shard(part.shard.source):
        table, firsts = part.read_games(["state", "ply"])
        turns = rng.permutation(np.flatnonzero(schema.begin_turns(table)))
        rows = np.resize(turns, count if len(turns) else 0)
        game_indices = (np.searchsorted(firsts, rows, "right") - 1).tolist()
        needed = sorted(set(game_indices))
        games = dict(zip(needed, part.games(needed), strict=True))
        plies = schema.column(table, "ply")[rows].tolist()
        return [games[index].board(ply) for index, ply in zip(game_indices, plies, strict=True)]


def sample_boards(selection: Selection, count: int, rng: np.random.Generator) -> list[Board]:
    """Random boards, drawn from each part in proportion to its rows in an epoch."""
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
