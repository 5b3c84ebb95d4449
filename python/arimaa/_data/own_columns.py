"""Columns that a user adds to the rows: numbers or booleans, of any fixed shape."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from arimaa._base.errors import DatasetError
from arimaa._base.types import Array

# NumPy's codes for booleans, integers and floats.
_KINDS = "biuf"


class OwnColumn(NamedTuple):
    name: str
    dtype: str
    # The shape of one row's entry.
    shape: tuple[int, ...]
    # One of `mirroring.RULES`, or None if the column does not say.
    mirror: str | None = None

    @property
    def width(self) -> int:
        """The bytes of one row's entry."""
        return np.dtype(self.dtype).itemsize * math.prod(self.shape)

    @staticmethod
    def of_field(field: Any, mirror: str | None) -> OwnColumn | None:
        """The column for an Arrow field; None for a type that is not numeric, such as text."""
        import pyarrow as pa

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


def layout(arrays: Mapping[str, Array], rules: Mapping[str, str | None]) -> set[OwnColumn]:
    """The columns that these arrays make, with their mirroring rules."""
    return {
        OwnColumn(name, array.dtype.name, array.shape[1:], rules.get(name))
        for name, array in arrays.items()
    }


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
        (given,) = layout({name: array}, {})
        raise ValueError(f"extra[{name!r}] is {given}, but was {earlier} in earlier games")
    return converted


def to_arrow(values: Array) -> Any:
    """An array as an Arrow column, with a fixed-size list for each axis after the first."""
    import pyarrow as pa

    array = pa.array(values.reshape(-1))
    for size in values.shape[:0:-1]:
        array = pa.FixedSizeListArray.from_arrays(array, size)
    return array


def leaf_name(name: str, values: Array) -> str:
    """The path of the Parquet column that holds the numbers of `to_arrow(values)`."""
    return name + ".list.element" * (values.ndim - 1)
