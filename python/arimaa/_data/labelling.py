"""`with_columns` and `weighted`: calling a user's functions for each game and side."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from arimaa._base import checks
from arimaa._base.types import Array, Color
from arimaa._data.selection import Selection
from arimaa._data.streaming import BOARD
from arimaa._formats import tagging
from arimaa._games.game import Game
from arimaa._shards import own_columns, schema
from arimaa._shards.row_groups import WEIGHTS, BySide, Part, StoredGame

SideFunction: TypeAlias = Callable[[Game, Color], Any]

_LARGEST_WEIGHT = float(np.finfo(np.float32).max)


def _side_in_game(game: Game, color: Color) -> str:
    """A side in a game, for an error's message."""
    known_as = f" (id {tag})" if (tag := tagging.find(game.tags, "id")) else ""
    return f"{color} in game {game.game_id}{known_as}"


class _Column:
    """A user's function, with the shape and the common type of what it has returned so far."""

    def __init__(self, argument: str, function: SideFunction) -> None:
        checks.instance(argument, function, Callable, "a function of a Game and a Color")
        self._argument, self._function = argument, function
        self._shape: tuple[int, ...] | None = None
        self.dtype: np.dtype[Any] = np.dtype(bool)

    def values(self, games: Sequence[Game]) -> Array:
        """The function's values, in an array with an axis of games and then one of sides."""
        return np.array([[self._value(game, color) for color in Color] for game in games])

    def _value(self, game: Game, color: Color) -> Array:
        try:
            returned = self._function(game, color)
            # The function may return the same array each time, filled anew.
            value = np.asarray(returned).copy()
        except Exception as error:
            error.add_note(f"It came from {self._argument}, for {_side_in_game(game, color)}.")
            raise
        is_numeric = own_columns.holds_numbers(value) and value.size
        if fault := self._fault(value) if is_numeric else "it must be a number or a boolean":
            kind = ValueError if is_numeric else TypeError
            raise kind(
                f"{self._argument} is {returned!r:.80} for {_side_in_game(game, color)}: {fault}"
            )
        self._shape, self.dtype = value.shape, np.promote_types(self.dtype, value.dtype)
        return value

    def _fault(self, value: Array) -> str:
        if self._shape not in (None, value.shape):
            return f"its shape is {value.shape}, and that of earlier values is {self._shape}"
        kinds = self.dtype.kind + value.dtype.kind
        if kinds in ("iu", "ui") and np.promote_types(self.dtype, value.dtype).kind == "f":
            return f"no type of integer holds both it and earlier values, which are {self.dtype}"
        return ""


class _Factor(_Column):
    def _fault(self, value: Array) -> str:
        is_valid = not value.shape and 0 <= float(value) <= _LARGEST_WEIGHT
        return "" if is_valid else "a weight must be one finite number from 0 up"


def _evaluated(
    parts: Sequence[Part], columns: Mapping[str, _Column]
) -> Iterator[tuple[Part, dict[str, Array]]]:
    """Each part with its games' values. A game that a mixture has twice is asked about once."""
    readers = defaultdict[tuple[str | bytes, int], list[Part]](list)
    for part in parts:
        readers[part.shard.source, part.group].append(part)
    found = {}
    for key, sharing in readers.items():
        kept = tuple(sorted({game for part in sharing for game in part.kept or ()}))
        union = sharing[0]._replace(kept=kept if all(part.kept for part in sharing) else None)
        if games := list(map(StoredGame.unreplayed, union.stored_games())):
            values = {name: column.values(games) for name, column in columns.items()}
            found[key] = union.kept or range(len(games)), values
    for part in parts:
        # A shard that has vanished has no games.
        if (key := (part.shard.source, part.group)) in found:
            games_asked, values = found[key]
            own = np.searchsorted(games_asked, part.kept or games_asked)
            yield part, {name: values[name][own].astype(columns[name].dtype) for name in columns}


def with_columns(selection: Selection, functions: Mapping[str, SideFunction]) -> Selection:
    taken = {BOARD, *(column.name for part in selection.parts for column in part.own)}
    for name in functions:
        schema.check_own_name(name)
        if name in taken:
            raise ValueError(f"this dataset has a field {name!r} already; choose another name")
    columns = {name: _Column(name, function) for name, function in functions.items()}
    parts = (
        part._replace(added=(*part.added, *map(BySide.of, found, found.values())))
        for part, found in _evaluated(selection.parts, columns)
    )
    return Selection(parts, selection.shares, selection.skipped)


def _multiplied(part: Part, factors: Mapping[str, Array]) -> Part:
    added = {each.name: each for each in part.added}
    for name, values in factors.items():
        product = values.astype(np.float64) * (added[name].values if name in added else 1)
        if product.max() > _LARGEST_WEIGHT:
            index, side = np.argwhere(product > _LARGEST_WEIGHT)[0].tolist()
            whose = _side_in_game(part.stored_games()[index].unreplayed(), Color(side))
            raise ValueError(f"the factors on {name} for {whose} multiply to no finite float32")
        added[name] = BySide.of(name, product.astype(np.float32))
    return part._replace(added=tuple(added.values()))


def weighted(
    selection: Selection, policy: SideFunction | None, value: SideFunction | None
) -> Selection:
    factors = {
        name: _Factor(name.removesuffix("_weight"), function)
        for name, function in zip(WEIGHTS, (policy, value), strict=True)
        if function is not None
    }
    parts = (_multiplied(*each) for each in _evaluated(selection.parts, factors))
    return Selection(parts, selection.shares, selection.skipped)
