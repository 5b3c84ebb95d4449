"""Opening and reading one shard, in a file or in memory."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from arimaa._base.checks import plain_seed
from arimaa._base.errors import DatasetError, IllegalMoveError, ParseError, warn
from arimaa._base.imports import pa, pq
from arimaa._shards import storage
from arimaa._shards.own_columns import OwnColumn, to_arrow
from arimaa._shards.schema import FORMAT_VERSION, GROUP_ROWS, METADATA_KEY, reserved_names, schema

SPLIT_GAME = "a game's first row is not where its rows begin, as when another tool regroups them"
_MALFORMED = DatasetError, ParseError, IllegalMoveError, json.JSONDecodeError, UnicodeDecodeError


class Shard(NamedTuple):
    """A shard's location or its bytes, and what its footer says."""

    source: str | bytes
    group_rows: tuple[int, ...]
    games: int
    seed: Any
    version: int = 1
    own: tuple[OwnColumn, ...] = ()
    # Whether it reads as empty, with a warning, once its file is gone.
    may_vanish: bool = False

    @property
    def name(self) -> str:
        return _name(self.source)

    @staticmethod
    def open(source: str | bytes, *, may_vanish: bool = False) -> Shard:
        """Reads and checks a shard's footer. Raises DatasetError."""
        with naming_shard(source), _parquet(source) as file:
            metadata = file.metadata
            footer = _parse_footer(metadata)
            # Parquet's checksums cover the pages, but not the footer that says how to read them.
            rows = tuple(metadata.row_group(i).num_rows for i in range(metadata.num_row_groups))
            if sum(rows) != footer.rows:
                raise DatasetError(
                    f"it has {sum(rows):,} rows, but was written with {footer.rows:,}. If "
                    "another tool took games out, use Dataset.filter for that"
                )
            own = _own_columns(file.schema_arrow, schema(footer.version), footer.mirror)
            # Only another tool makes such small groups, and it may have cut through games.
            for group in (i + 1 for i, size in enumerate(rows[:-1]) if size < GROUP_ROWS):
                if file.read_row_group(group, ["plies"], use_threads=False)[0][:1].null_count:
                    raise DatasetError(SPLIT_GAME)
            return Shard(source, rows, footer.games, footer.seed, footer.version, own, may_vanish)

    def read(self, group: int, columns: list[str] | None) -> Any:
        """One row group as an Arrow table, with these columns or for None with all.

        No threads are used, so it is safe after a fork.
        """
        try:
            with naming_shard(self.source), _parquet(self.source) as file:
                table = file.read_row_group(group, columns, use_threads=False)
                missing = set(columns or ()) - set(table.column_names)
                if missing or len(table) != self.group_rows[group]:
                    raise DatasetError("rows or columns are missing")
                return table
        except FileNotFoundError:
            if not self.may_vanish:
                raise
        warn(f"{self.name} is gone, so its rows are left out")
        table = schema(self.version).empty_table()
        for name, dtype, shape, _ in self.own:
            table = table.append_column(name, to_arrow(np.empty((0, *shape), dtype)))
        return table.select(columns or table.column_names)


class Footer(NamedTuple):
    """The JSON in a shard's footer."""

    version: int
    rows: int
    games: int
    seed: Any
    # The rule of each own column that has one.
    mirror: dict[str, str]
    # What the job that wrote the shard needs in order to resume. Empty if it recorded nothing.
    job: dict[str, Any]


def read_footer(source: str) -> Footer:
    with naming_shard(source), _parquet(source) as file:
        return _parse_footer(file.metadata)


def _parse_footer(parquet: Any) -> Footer:
    if METADATA_KEY not in (parquet.metadata or {}):
        raise DatasetError("it is a Parquet file, but not one that arimaa wrote")
    stored = json.loads(parquet.metadata[METADATA_KEY])
    defaults: dict[str, Any] = {"mirror": {}, "job": {}}
    match defaults | stored if isinstance(stored, dict) else None:
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise DatasetError(
                f"it has format {version}, and this release of arimaa reads up to "
                f"{FORMAT_VERSION}; upgrade arimaa"
            )
        case {
            "version": int(version),
            "rows": int(rows),
            "games": int(games),
            "seed": seed,
            "mirror": dict(mirror),
            "job": dict(job),
        } if (
            version >= 1
            and (seed is None or _is_seed(seed))
            and all(isinstance(rule, str) for rule in mirror.values())
        ):
            seed = None if seed is None else plain_seed(seed)
            return Footer(version, rows, games, seed, mirror, job)
    raise DatasetError("its footer is damaged")


def _is_seed(value: object) -> bool:
    return all(map(_is_seed, value)) if isinstance(value, list) else isinstance(value, int)


def _own_columns(found: Any, wanted: Any, mirror: dict[str, str]) -> tuple[OwnColumn, ...]:
    """Checks that a file has the format's columns, and returns the user's own.

    `found` and `wanted` are Arrow schemas. A further column that is not numeric is no field.
    """
    if found.equals(wanted):
        return ()
    if len(set(found.names)) < len(found):
        raise DatasetError("two of its columns have one name")
    for field in wanted:
        if field.name not in found.names:
            raise DatasetError(f"it has no column {field.name}")
        if not (other := found.field(field.name)).equals(field):
            kinds = (f"{f.type}{'' if f.nullable else ' without nulls'}" for f in (other, field))
            raise DatasetError(
                f"its column {field.name} is {', not '.join(kinds)}: another tool changed it, or "
                "its footer is damaged"
            )
    reserved = reserved_names()
    own = (OwnColumn.of_field(f, mirror.get(f.name)) for f in found if f.name not in reserved)
    return tuple(filter(None, own))


def _name(source: str | bytes) -> str:
    return source if isinstance(source, str) else "a shard in memory"


@contextmanager
def _parquet(source: str | bytes) -> Iterator[Any]:
    """Opens a shard with Arrow, and turns Arrow's errors in decoding it into DatasetError."""
    stream = pa.BufferReader(source) if isinstance(source, bytes) else storage.open_shard(source)
    try:
        with stream:
            yield pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)
    except (pa.ArrowException, OSError) as error:
        # Arrow reports bad pages as OSErrors too. Only a real I/O error has an errno.
        if getattr(error, "errno", None) or isinstance(error, MemoryError | TypeError):
            raise
        raise DatasetError(str(error).strip()) from error


class naming_shard:
    """Turns an error about malformed content into a DatasetError that names the shard.

    It is entered for each game, where a generator's context manager would be too slow.
    """

    def __init__(self, source: str | bytes) -> None:
        self._source = source

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _MALFORMED):
            prefix = f"cannot read {_name(self._source)}"
            if not str(error).startswith(prefix):
                raise DatasetError(f"{prefix}: {error}") from error
