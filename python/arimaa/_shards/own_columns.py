"""Columns that a user adds to the rows, and how they change when left and right are swapped."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import DatasetError
from arimaa._base.imports import pa
from arimaa._base.types import NUM_ACTIONS, Array

# NumPy's codes for booleans, integers and floats.
_KINDS = "biuf"
RULES = "actions", "squares", "action", "none"
_ACTIONS = np.array(_core.mirror_actions())
# The mirroring permutation for an axis of actions, of squares and of files, by its length.
_ORDERS = {NUM_ACTIONS: _ACTIONS, 64: np.arange(64) ^ 7, 8: np.arange(8) ^ 7}


class OwnColumn(NamedTuple):
    name: str
    dtype: str
    # The shape of one row's entry.
    shape: tuple[int, ...]
    # One of `RULES`, or None if the column does not say.
    mirror: str | None = None

    @property
    def width(self) -> int:
        """The bytes of one row's entry."""
        return np.dtype(self.dtype).itemsize * math.prod(self.shape)

    @staticmethod
    def of_field(field: Any, mirror: str | None) -> OwnColumn | None:
        """The column for an Arrow field; None for a type that is not numeric, such as text."""
        kind = field.type
        shape = []
        while pa.types.is_fixed_size_list(kind):
            shape.append(kind.list_size)
            kind = kind.value_type
        if pa.types.is_boolean(kind):
            dtype = "bool"
        elif pa.types.is_floating(kind):
            dtype = f"float{kind.bit_width}"
        elif pa.types.is_integer(kind):
            dtype = str(kind)
        else:
            return None
        return OwnColumn(field.name, dtype, tuple(shape), mirror)

    def read(self, table: Any) -> Array:
        """This column of an Arrow table, as an array with an entry for each row."""
        array = table[self.name].combine_chunks()
        for _ in self.shape:
            array = array.flatten()
        if array.null_count or len(array) != len(table) * math.prod(self.shape):
            raise DatasetError(f"the column {self.name} has missing values")
        values: Array = array.to_numpy(zero_copy_only=False)
        return values.reshape(len(table), *self.shape)

    def __str__(self) -> str:
        return f"{self.dtype} {self.shape}" if self.shape else self.dtype


def holds_numbers(array: Array) -> bool:
    """Whether a column can have this array's type."""
    return array.dtype.kind in _KINDS and array.dtype.itemsize <= 8


def checked(name: str, values: Any, rows: int, earlier: OwnColumn | None) -> Array:
    """A copy of what a user gave, with the type that the column had in earlier games."""
    array = np.asarray(values)
    if not holds_numbers(array):
        raise TypeError(f"extra[{name!r}] must hold numbers or booleans, not {array.dtype}")
    if array.shape[:1] != (rows,) or not array.size:
        raise ValueError(f"extra[{name!r}] has shape {array.shape}, but the game has {rows} rows")
    kind = np.dtype(earlier.dtype if earlier else array.dtype.name)
    with np.errstate(all="ignore"):
        converted = array.astype(kind, order="C")
    # A float may be rounded, but may not overflow.
    kept = np.isinf(converted) == np.isinf(array) if kind.kind == "f" else converted == array
    if earlier and not (kept.all() and array.shape[1:] == earlier.shape):
        given = OwnColumn(name, array.dtype.name, array.shape[1:])
        raise ValueError(f"extra[{name!r}] is {given}, but was {earlier} in earlier games")
    return converted


def to_arrow(values: Array) -> Any:
    """An array as an Arrow column, with a fixed-size list for each axis after the first."""
    array = pa.array(values.reshape(-1))
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def leaf_name(name: str, kind: Any) -> str:
    """The path of the Parquet column that holds the numbers of a column of this Arrow type."""
    is_list = pa.types.is_fixed_size_list(kind)
    return leaf_name(f"{name}.list.element", kind.value_type) if is_list else name


def checked_rules(rules: Mapping[str, str]) -> dict[str, str]:
    """A checked copy of the rules that a user gave as `mirror`."""
    if not isinstance(rules, Mapping):
        raise TypeError(f"mirror must map columns' names to rules, not be a {type(rules).__name__}")
    return {name: checks.choice(f"mirror[{name!r}]", rule, *RULES) for name, rule in rules.items()}


def _axes(rule: str, shape: tuple[int, ...]) -> list[int]:
    """The axes of a row's entry that the rule could reorder: of actions, squares or files."""
    if rule == "actions":
        return [axis for axis, size in enumerate(shape) if size == NUM_ACTIONS]
    boards = [axis for axis in range(1, len(shape)) if shape[axis - 1 : axis + 1] == (8, 8)]
    return boards + [axis for axis, size in enumerate(shape) if size == 64]


def refusal(names: list[str]) -> ValueError:
    """The error for reading these columns with mirroring, if no one rule is known for each."""
    wanted = ", ".join(f"{name!r}: RULE" for name in names)
    return ValueError(
        "rows are mirrored, and a column of your own has no rule for that, or not the same in all "
        f"shards. Pass mirror={{{wanted}}}, where RULE is 'none' if swapping left and right does "
        "not change the column, 'action' if it holds action numbers, and 'actions' or 'squares' if "
        "it has an entry for each of those. Or pass mirror=False"
    )


def check_fit(name: str, rule: str, dtype: str, shape: tuple[int, ...]) -> None:
    """Raises ValueError unless the rule says exactly how a column of this type mirrors."""
    refusal = f"the column {name!r} cannot mirror as {checks.choice('mirror', rule, *RULES)!r}"
    if rule == "action" and (np.dtype(dtype).kind not in "iu" or np.dtype(dtype).itemsize < 2):
        raise ValueError(f"{refusal}: it is {dtype}, and actions are integers of 16 bits or more")
    if rule in ("actions", "squares") and len(_axes(rule, shape)) != 1:
        wanted = "one axis of 273" if rule == "actions" else "one pair of axes of 8, or one of 64"
        raise ValueError(f"{refusal}: a row has shape {shape}, and must have exactly {wanted}")


def check_values(name: str, rule: str, values: Array) -> None:
    """Raises ValueError if a column of action numbers holds one that is too large."""
    if rule == "action" and (values >= NUM_ACTIONS).any():
        raise ValueError(f"the column {name!r} holds {values.max()}, which is not an action")


def mirror_rows(rule: str, values: Array, where: Array) -> None:
    """Mirrors, in place, the rows that `where` marks."""
    chosen = values[where]
    if rule == "action":
        values[where] = np.where(chosen < 0, chosen, _ACTIONS.astype(values.dtype)[chosen.clip(0)])
    else:
        (axis,) = _axes(rule, values.shape[1:])
        values[where] = chosen.take(_ORDERS[values.shape[axis + 1]], axis + 1)
