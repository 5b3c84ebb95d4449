"""The columns of a shard, to and from Arrow. docs/data.md specifies them."""

from __future__ import annotations

import functools
import itertools
import json
from typing import Any, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.imports import pa, pq
from arimaa._base.types import Array
from arimaa._games.game import Game, has_annotations, load_annotations, move_text
from arimaa._shards import own_columns

FORMAT_VERSION = _core.FORMAT_VERSION
METADATA_KEY = b"arimaa"
# Row groups hold whole games, and are what a reader loads and shuffles at a time.
GROUP_ROWS = 2**14
# The columns that a Game is rebuilt from.
GAME_COLUMNS = ["game_id", "state", "action", "tags", "start", "moves_before", "moves_after"]
# The columns that may not be null in a game's first row.
FILLED_COLUMNS = ["finished", "tags", "moves_before", "moves_after"]
# The first format version that allows a user's own columns.
_OWN_COLUMNS_SINCE = 2
# Stored with LZ4, which costs 13 bytes a row more than zstd, and reads a row in a fifth less time.
_LZ4_COLUMNS = ["state", "legal"]

# Each column of fixed width, with its type and the first version that has it.
_COLUMNS = {name: (np.dtype(dtype), since) for name, dtype, since in _core.columns()}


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
def _arrow_type(name: str) -> Any:
    """The type of a column that every row fills."""
    if name == "policy":
        return pa.binary()
    dtype, _ = _COLUMNS[name]
    return pa.binary(dtype.itemsize) if dtype.kind == "V" else pa.from_numpy_dtype(dtype)


def _row_columns(version: int) -> list[str]:
    """The columns that every row fills, in this format version."""
    return [*(name for name, (_, since) in _COLUMNS.items() if since <= version), "policy"]


@functools.cache
def training_columns(version: int) -> tuple[str, ...]:
    """The columns that batches are decoded from. `to_move` is not needed, as `state` has it."""
    return tuple(name for name in _row_columns(version) if name != "to_move")


@functools.cache
def schema(version: int) -> Any:
    """The Arrow schema of a format version, without a user's own columns."""
    by_row = (pa.field(name, _arrow_type(name), nullable=False) for name in _row_columns(version))
    by_game = dict.fromkeys(GameEntry._fields[2:], pa.string())
    by_game |= {"finished": pa.timestamp("us", "UTC"), "plies": pa.int32()}
    return pa.schema([*by_row, *by_game.items()])


@functools.cache
def reserved_names() -> frozenset[str]:
    """What a user's own column may not be called."""
    fields = (name for name, _ in _core.Window.fields())
    return frozenset([*_row_columns(FORMAT_VERSION), *GameEntry._fields[2:], *fields])


def check_own_name(name: object) -> None:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"a column's name must be a Python identifier, not {name!r}")
    if name.lower() in reserved_names():
        raise ValueError(f"every dataset has {name.lower()!r}; give the column another name")


def _table(rows: _core.Rows, games: list[GameEntry], version: int) -> Any:
    flat = rows.columns()
    layout = schema(version)
    columns = {}
    for name in _row_columns(version):
        buffers = [flat["policy_offsets"], flat[name]] if name == "policy" else [flat[name]]
        columns[name] = pa.Array.from_buffers(
            layout.field(name).type, len(rows), [None, *map(pa.py_buffer, buffers)]
        )

    lengths = np.array([game.rows for game in games])
    # Each game's first row has the game's index, and the other rows are null.
    game_indices = np.full(len(rows), -1)
    game_indices[np.cumsum(lengths) - lengths] = np.arange(len(games))
    first_rows = pa.array(game_indices, mask=game_indices < 0)
    for name in GameEntry._fields[2:]:
        values = [getattr(game, name) for game in games]
        columns[name] = pa.array(values, layout.field(name).type).take(first_rows)
    return pa.table(columns, schema=layout)


def encode(
    rows: _core.Rows, games: list[GameEntry], own: dict[str, Any], footer: dict[str, object]
) -> bytes:
    """A whole shard, in the oldest version that can describe it. `footer` joins its JSON."""
    version = _OWN_COLUMNS_SINCE if own else 1
    metadata = {"version": version, "rows": len(rows), "games": len(games), **footer}
    table = _table(rows, games, version).replace_schema_metadata(
        {METADATA_KEY: json.dumps(metadata)}
    )
    leaves = table.column_names
    for name, values in own.items():
        table = table.append_column(name, values)
        leaves.append(own_columns.leaf_name(name, values.type))
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression=dict.fromkeys(leaves, "zstd") | dict.fromkeys(_LZ4_COLUMNS, "lz4"),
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


def _contiguous(table: Any, name: str) -> Any:
    """A column as one Arrow array, which must have no nulls. `table` may be a dict of arrays."""
    array = table[name]
    if chunks := getattr(array, "num_chunks", 0):
        array = array.chunk(0) if chunks == 1 else array.combine_chunks()
    if array.null_count:
        raise DatasetError(f"the column {name} has missing values")
    return array


def column_bytes(table: Any, name: str) -> Array:
    """The bytes of a column of fixed width. They are copied only to join or convert them."""
    array, kind = _contiguous(table, name), _arrow_type(name)
    if not len(array):
        return np.zeros(0, np.uint8)
    if not kind.equals(array.type):
        # Older releases of Arrow cast only some kinds of binary to a fixed width.
        if _COLUMNS[name][0].kind == "V" and not array.type.equals("large_binary"):
            array = array.cast("large_binary")
        array = array.cast(kind)
    size = kind.byte_width
    return np.frombuffer(array.buffers()[1], np.uint8, size * len(array), size * array.offset)


def column(table: Any, name: str) -> Array:
    """A column of fixed width, in NumPy."""
    return column_bytes(table, name).view(_COLUMNS[name][0])


def training_rows(table: Any) -> _core.Rows:
    """A table's rows, checked by the core. Columns that an older version lacks get defaults."""
    present = table if isinstance(table, dict) else table.column_names
    names = training_columns(FORMAT_VERSION)
    arrays = {n: column_bytes(table, n) for n in names if n in present and n != "policy"}
    policy, kind = _contiguous(table, "policy"), _arrow_type("policy")
    if not len(policy):
        return _core.Rows()
    if not kind.equals(policy.type):
        policy = policy.cast(kind)
    _, offsets, values = policy.buffers()
    arrays["policy_offsets"] = np.frombuffer(offsets, np.int32, len(policy) + 1, 4 * policy.offset)
    arrays["policy"] = np.frombuffer(values or b"", np.uint8)
    return _core.Rows.read(arrays)


def tags_column(game: Game) -> str:
    """A game's tags as JSON. Any annotations go in a list, which tells them from a tag's text."""
    stored: dict[str, object] = {str(name): str(value) for name, value in game.tags.items()}
    if has_annotations(game):
        names = (f"annotated{'_' * count}" for count in itertools.count())
        stored[next(name for name in names if name not in stored)] = [move_text(game)]
    return json.dumps(stored)


def _stored_tags(text: str) -> dict[str, Any]:
    if not isinstance(stored := json.loads(text), dict):
        raise DatasetError("a game's tags are not a JSON object")
    return stored


def plain_tags(text: str) -> dict[str, str]:
    """The tags in a `tags` column, without the annotations."""
    return {name: tag for name, tag in _stored_tags(text).items() if isinstance(tag, str)}


def read_tags_column(text: str, game: Game) -> Game:
    """Gives a game the tags and annotations that `tags_column` stored, and returns it."""
    for name, value in _stored_tags(text).items():
        if not isinstance(value, list):
            game.tags[name] = value
        elif not all(isinstance(moves, str) for moves in value):
            raise DatasetError("a game's annotations are not text")
        else:
            try:
                load_annotations(game, "".join(value))
            except ValueError as error:
                raise DatasetError(str(error)) from error
    return game


def first_rows(game_ids: Array) -> Array:
    """The index at which each game begins."""
    return np.flatnonzero(np.diff(game_ids, prepend=-1))


def game_entries(table: Any) -> list[GameEntry]:
    """The GameEntry of each game in a table of whole games."""
    firsts = first_rows(column(table, "game_id"))
    games = table.take(firsts)
    values = [games[name].to_pylist() for name in GameEntry._fields[3:]]
    heads = games["game_id"], np.diff(firsts, append=len(table)), games["finished"].cast("int64")
    numbers = (np.asarray(head).tolist() for head in heads)
    return [GameEntry(*entry) for entry in zip(*numbers, *values, strict=True)]


def begin_turns(table: Any) -> Array:
    """A mask of the rows that are the first of a turn, after set-up."""
    return _core.begin_turns(column_bytes(table, "state"))
