"""Rows that another tool has read from a dataset, back as tensors or boards."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.imports import is_instance_in, pa
from arimaa._base.pickles import public
from arimaa._base.types import Array, Batch
from arimaa._core import Board
from arimaa._data.streaming import SamplerConfig
from arimaa._shards import schema

_T = TypeVar("_T")
_NO_BYTES = np.zeros(0, np.uint8)


def _arrow_columns(rows: Any, names: Sequence[str]) -> dict[str, Any]:
    """Those of the named columns that the rows have, as Arrow arrays.

    To convert a whole data frame takes several times as long as to decode hundreds of its rows.
    """
    if not isinstance(rows, pa.Table):
        if is_instance_in("polars", "DataFrame", rows):
            present = rows.columns
            return {name: rows.get_column(name).to_arrow() for name in names if name in present}
        if is_instance_in("pandas", "DataFrame", rows) and set(rows.index.names).isdisjoint(names):
            return {n: pa.array(rows[n].values, from_pandas=True) for n in names if n in rows}
        rows = pa.table(rows)
    has = rows.schema.get_all_field_indices
    return {name: rows.column(name) for name in names if has(name)}


def _extract_from(
    rows: Any, names: Sequence[str], needed: Sequence[str], extract: Callable[[Any], _T]
) -> _T:
    """Calls `extract` on the columns in `names`, of which the rows must have those in `needed`."""
    columns = _arrow_columns(rows, names)
    if missing := [name for name in needed if name not in columns]:
        raise DatasetError(f"the rows lack the columns {', '.join(missing)}")
    try:
        return extract(columns)
    except pa.ArrowException as error:
        raise DatasetError(f"the rows' columns are not those of a dataset: {error}") from error


@public
def rows_to_batch(
    rows: Any, *, dtype: DTypeLike = np.float32, channels_last: bool = False
) -> Batch:
    """Decode rows of a dataset that another tool has read, in order.

    Args:
        rows: A data frame of pandas or polars, a result of DuckDB, or any Arrow table, with a
            shard's columns.
        dtype: The type of the observations: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).

    Raises:
        DatasetError: A column is missing, or a row is malformed.
    """
    names, needed = schema.training_columns(schema.FORMAT_VERSION), schema.training_columns(1)
    checked = _extract_from(rows, names, needed, schema.training_rows)
    config = SamplerConfig(batch_size=1, shuffle=False, dtype=dtype, channels_last=channels_last)
    window = config.open_window(Batch._fields, [], 0)
    chunk = window.new_chunk()
    chunk.fill(checked, (0, len(checked), len(checked)), [], {}, [], [])
    window.push(chunk)
    return Batch(*window.draw(len(window))[0])


@public
def rows_to_boards(rows: Any) -> list[Board]:
    """The `Board` of each row of a dataset that another tool has read.

    A board gives its row's observation, and also its mask and ply if the table has `legal` and
    `ply`. It has the steps of its turn, but not the earlier moves, which `Dataset.games` gives.

    Args:
        rows: A data frame of pandas or polars, a result of DuckDB, or any Arrow table, with a
            shard's column `state`.

    Raises:
        DatasetError: That column is missing, or a row holds no possible position.
    """
    names = ("state", "legal", "ply")

    def extract(columns: dict[str, Any]) -> list[Array]:
        return [schema.column_bytes(columns, n) if n in columns else _NO_BYTES for n in names]

    states, legal, plies = _extract_from(rows, names, names[:1], extract)
    return _core.boards_of_rows(states, legal, plies.view(np.int32))
