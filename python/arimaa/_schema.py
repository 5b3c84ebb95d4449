"""The columns of a shard, to and from Arrow. docs/data.md specifies them."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._errors import DatasetError
from arimaa._game import Game
from arimaa._types import Array

FORMAT_VERSION = 1
METADATA_KEY = b"arimaa"
STATE_BYTES = 36
LEGAL_BYTES = 35
# Row groups hold whole games, and are what a reader loads and shuffles at a time.
GROUP_ROWS = 2**14

_NUMBERS = {
    "game_id": np.int64,
    "ply": np.int32,
    "to_move": np.int8,
    "action": np.int16,
    "value": np.float32,
    "policy_weight": np.float32,
    "value_weight": np.float32,
    "search_value": np.float32,
}
_FIXED = {"state": STATE_BYTES, "legal": LEGAL_BYTES}
TRAINING_COLUMNS = [*(name for name in _NUMBERS if name != "to_move"), *_FIXED, "policy"]
GAME_COLUMNS = ["game_id", "state", "action", "tags", "start", "moves_before", "moves_after"]


class GameEntry(NamedTuple):
    """A game's id and number of rows, then the columns that only its first row fills."""

    game_id: int
    rows: int
    finished: int
    plies: int
    winner: str | None
    termination: str | None
    tags: str
    start: str | None
    moves_before: str
    moves_after: str


@functools.cache
def schema() -> Any:
    import pyarrow as pa

    by_row = {name: pa.from_numpy_dtype(kind) for name, kind in _NUMBERS.items()}
    by_row |= {name: pa.binary(size) for name, size in _FIXED.items()} | {"policy": pa.binary()}
    by_game = dict.fromkeys(GameEntry._fields[2:], pa.string())
    by_game |= {"finished": pa.timestamp("us", "UTC"), "plies": pa.int32()}
    required = [pa.field(name, kind, nullable=False) for name, kind in by_row.items()]
    return pa.schema([*required, *by_game.items()])


def _table(rows: _core.Rows, games: list[GameEntry]) -> Any:
    import pyarrow as pa

    flat = rows.columns()
    by_game = dict(zip(GameEntry._fields, zip(*games, strict=True), strict=True))
    lengths = np.array(by_game.pop("rows"))
    flat["game_id"] = np.repeat(np.array(by_game.pop("game_id"), np.int64), lengths)

    def column(kind: Any, *buffers: Array) -> Any:
        return pa.Array.from_buffers(kind, len(rows), [None, *map(pa.py_buffer, buffers)])

    columns = {name: column(pa.from_numpy_dtype(k), flat[name]) for name, k in _NUMBERS.items()}
    columns |= {name: column(pa.binary(size), flat[name]) for name, size in _FIXED.items()}
    offsets = np.concatenate([[0], np.cumsum(flat["policy_bytes"])]).astype(np.int32)
    columns["policy"] = column(pa.binary(), offsets, flat["policy"])

    owner = np.full(len(rows), -1)
    owner[np.cumsum(lengths) - lengths] = np.arange(len(games))
    first_rows = pa.array(owner, mask=owner < 0)
    for name, values in by_game.items():
        columns[name] = pa.array(values, schema().field(name).type).take(first_rows)
    return pa.table(columns, schema=schema())


def encode(rows: _core.Rows, games: list[GameEntry], seed: object) -> bytes:
    """A whole shard."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    about = {"version": FORMAT_VERSION, "rows": len(rows), "games": len(games), "seed": seed}
    table = _table(rows, games).replace_schema_metadata({METADATA_KEY: json.dumps(about)})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        write_page_checksum=True,
        use_dictionary=["game_id", "action", "value", "policy_weight", "value_weight"],
        write_statistics=["game_id", "finished"],
    ) as writer:
        first = end = 0
        for game in games:
            end += game.rows
            if end - first >= GROUP_ROWS or end == len(rows):
                writer.write_table(table.slice(first, end - first), row_group_size=end - first)
                first = end
    return bytes(sink.getvalue())


def _single(table: Any, name: str) -> Any:
    column = table[name]
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if array.null_count:
        raise DatasetError(f"the column {name} has missing values")
    return array


def _buffer(array: Any, index: int, dtype: Any, width: int = 1, extra: int = 0) -> Array:
    values = np.frombuffer(array.buffers()[index] or b"", dtype)
    return values[width * array.offset : width * (array.offset + len(array)) + extra]


def column(table: Any, name: str) -> Array:
    """A column of numbers, or the bytes of `state` or `legal` end to end, in NumPy."""
    import pyarrow as pa

    if name in _FIXED:
        array, kind = _single(table, name), pa.binary(_FIXED[name])
        array = array if array.type == kind else array.cast(pa.large_binary()).cast(kind)
        return _buffer(array, 1, np.uint8, _FIXED[name])
    array, kind = _single(table, name), pa.from_numpy_dtype(_NUMBERS[name])
    return _buffer(array if array.type == kind else array.cast(kind), 1, _NUMBERS[name])


def training_arrays(table: Any) -> dict[str, Array]:
    """What `_core.Window.push` takes."""
    import pyarrow as pa

    arrays = {name: column(table, name) for name in TRAINING_COLUMNS if name != "policy"}
    policy = _single(table, "policy").cast(pa.binary())
    arrays["policy_offsets"] = _buffer(policy, 1, np.int32, extra=1)
    arrays["policy"] = np.frombuffer(policy.buffers()[2] or b"", np.uint8)
    return arrays


def first_rows(game_ids: Array) -> Array:
    """The index at which each game begins."""
    return np.flatnonzero(np.diff(game_ids, prepend=-1))


def games(table: Any) -> Iterator[Game]:
    """The whole games in a table with `GAME_COLUMNS`."""
    actions, firsts = column(table, "action"), first_rows(column(table, "game_id"))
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
