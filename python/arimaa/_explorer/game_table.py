"""An Arrow table with a row for each game, and its Parquet file. docs/explorer.md specifies it."""

from __future__ import annotations

import copy
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

from arimaa import _core
from arimaa._base.errors import DatasetError
from arimaa._base.imports import pa, pq
from arimaa._data.summary import describe_games
from arimaa._drawing.tables import printable
from arimaa._games.game import Game, record_of, stored_record
from arimaa._shards import storage
from arimaa._shards.schema import read_tags_column, tags_column

FORMAT_VERSION = 1
_VERSION_KEY = b"arimaa.explorer"
# How many games are held as Python objects at a time.
_BATCH_GAMES = 2**12


@functools.cache
def schema() -> Any:
    optional = {"game_id": pa.int64()} | dict.fromkeys(["winner", "termination", "start"], "string")
    required = {"gold": "string", "silver": "string", "plies": "int32"}
    required |= {"moves": "large_binary", "tags": "large_string"}
    fields = [*optional.items(), *(pa.field(*each, nullable=False) for each in required.items())]
    return pa.schema(fields, {_VERSION_KEY: str(FORMAT_VERSION)})


def _row(game: Game) -> dict[str, Any]:
    # The server's log of a game is nine tenths of a recent archive.
    if "events" in game.tags and "wusername" in game.tags:
        game = copy.copy(game)
        del game.tags["events"]
    record, outcome = record_of(game), game.outcome
    return {
        "game_id": game.game_id,
        "winner": None if not outcome or outcome.winner is None else str(outcome.winner),
        "termination": outcome.termination.value if outcome else None,
        "start": record.start(),
        "gold": printable(game.gold),
        "silver": printable(game.silver),
        "plies": len(record),
        "moves": _core.pack_moves(record),
        "tags": tags_column(game),
    }


def batches_of(games: Iterable[Game]) -> Iterator[Any]:
    """The games' rows, as record batches."""
    rows = map(_row, games)
    while batch := list(itertools.islice(rows, _BATCH_GAMES)):
        yield pa.RecordBatch.from_pylist(batch, schema())


def index_of(table: Any) -> _core.GameIndex:
    batches = table.select(["start", "moves"]).to_batches(_BATCH_GAMES)
    pairs = (zip(*batch.to_pydict().values(), strict=True) for batch in batches)
    return _core.GameIndex(itertools.chain.from_iterable(pairs))


def game_at(table: Any, index: _core.GameIndex, number: int) -> Game:
    """A new Game from one row."""
    (row,) = table.slice(number, 1).to_pylist()
    record = stored_record(row["start"], index.text(number))
    return read_tags_column(row["tags"], Game(record, {}, row["game_id"]))


def describe(table: Any) -> dict[str, Any]:
    """What `Explorer.info` returns."""
    names = (name for side in ("gold", "silver") for name in table[side].to_pylist() if name)
    return describe_games([table]) | {"players": dict(Counter(names).most_common())}


def write(table: Any, file: IO[bytes]) -> None:
    options = {"compression": "zstd", "write_page_checksum": True, "write_statistics": False}
    pq.write_table(table, file, row_group_size=4 * _BATCH_GAMES, **options)


def is_saved(path: str) -> bool:
    """Whether this local file is one that `write` made, in any format version."""
    try:
        with storage.open_shard(path) as file:
            return _VERSION_KEY in (pq.read_schema(file).metadata or {})
    except (pa.ArrowException, OSError):
        return False


def read(source: str | bytes) -> Any:
    """The table in a file, or in its bytes. Raises DatasetError."""
    is_path = isinstance(source, str)
    with storage.open_shard(str(source)) if is_path else pa.BufferReader(source) as stream:
        try:
            file = pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
            version = int((file.schema_arrow.metadata or {}).get(_VERSION_KEY, 0))
            if version > FORMAT_VERSION:
                raise ValueError(f"it has format {version}, which needs a newer release of arimaa")
            if version < 1 or not file.schema_arrow.equals(schema()):
                raise ValueError("its columns are not those of an Explorer")
            return pa.Table.from_batches(
                file.iter_batches(_BATCH_GAMES, use_threads=False), schema()
            )
        except (pa.ArrowException, OSError, ValueError) as error:
            if isinstance(error, MemoryError):
                raise
            name = source if isinstance(source, str) else "this pickled Explorer"
            raise DatasetError(f"cannot read {name}: {str(error).strip()}") from error
