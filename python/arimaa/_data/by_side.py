"""Values that a user gives each game and side, and how they become columns of the game's rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from arimaa._base.types import Array
from arimaa._data import own_columns, schema
from arimaa._data.own_columns import OwnColumn

# The stored columns that values of the same name multiply. Any other name is a new column.
WEIGHTS = "policy_weight", "value_weight"
# The stored columns that say which value a row gets.
KEYS = "game_id", "to_move"


class BySide(NamedTuple):
    """Gold's and silver's value in each game of a part. As bytes, they leave a Part hashable."""

    name: str
    dtype: str
    # The shape of one side's value.
    shape: tuple[int, ...]
    content: bytes

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        """`values` has an axis of games, then one of sides."""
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
