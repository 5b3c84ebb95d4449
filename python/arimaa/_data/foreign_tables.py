"""Rows that another tool has read from a dataset, back as tensors or boards."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.public import public
from arimaa._base.types import Array, Batch
from arimaa._core import Board
from arimaa._data import schema
from arimaa._data.streaming import SamplerConfig

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def _extract_from(rows: Any, names: list[str], extract: Any) -> Any:
    """Calls `extract` on the rows as an Arrow table, which must have the columns in `names`."""
    import pyarrow as pa

    table = pa.table(rows)
    if missing := [name for name in names if name not in table.column_names]:
        raise DatasetError(f"the rows lack the columns {', '.join(missing)}")
    try:
        return extract(table)
    except pa.ArrowException as error:
        raise DatasetError(f"the rows' columns are not those of a dataset: {error}") from error


@public
def rows_to_batch(
    rows: Any, *, dtype: DTypeLike = np.float32, channels_last: bool = False
) -> Batch:
    """Decode rows of a dataset, in order, from pandas, polars, DuckDB or any Arrow table."""
    checked = _extract_from(rows, schema.training_columns(1), schema.training_rows)
    config = SamplerConfig(batch_size=1, shuffle=False, dtype=dtype, channels_last=channels_last)
    window = config.open_window(Batch._fields, [], 0)
    chunk = window.new_chunk()
    chunk.fill(checked, (0, len(checked), len(checked)), [], {}, [], [])
    window.push(chunk)
    return Batch(*window.draw(len(window))[0])


@public
def rows_to_boards(rows: Any) -> list[Board]:
    """The Board of each row, from any table with a dataset's `state` column.

    A board gives its row's observation, and also its mask and ply if the table has `legal` and
    `ply`. It has the steps of its turn but not the earlier moves; `Dataset.games` gives those.
    """

    def extract(table: Any) -> list[Array]:
        names = [("state", np.uint8), ("legal", np.uint8), ("ply", np.int32)]
        return [
            schema.column(table, name).view(kind)
            if name in table.column_names
            else np.zeros(0, kind)
            for name, kind in names
        ]

    return _core.boards_of_rows(*_extract_from(rows, ["state"], extract))
