"""Opening and reading one shard, in a file or in memory."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from arimaa._base.checks import plain_seed
from arimaa._base.errors import DatasetError
from arimaa._data.schema import FORMAT_VERSION, METADATA_KEY, schema
from arimaa._data.storage import locate


class Shard(NamedTuple):
    """A shard's location or its bytes, and what its footer says."""

    source: str | bytes
    group_rows: tuple[int, ...]
    games: int
    seed: Any
    version: int = 1

    @staticmethod
    def open(source: str | bytes) -> Shard:
        with blaming(source), _parquet(source) as file:
            footer = file.metadata
            if METADATA_KEY not in (footer.metadata or {}):
                raise DatasetError("it is a Parquet file, but not one that arimaa wrote")
            about = json.loads(footer.metadata[METADATA_KEY])
            if about["version"] > FORMAT_VERSION:
                raise DatasetError(
                    f"it has format {about['version']}, and this release of arimaa reads up to "
                    f"{FORMAT_VERSION}; upgrade arimaa"
                )
            rows = tuple(footer.row_group(i).num_rows for i in range(footer.num_row_groups))
            # Parquet's checksums cover the pages, but not the footer that says how to read them.
            if sum(rows) != about["rows"] or not file.schema_arrow.equals(schema(about["version"])):
                raise DatasetError("its footer is damaged")
            seed = None if about["seed"] is None else plain_seed(about["seed"])
            return Shard(source, rows, about["games"], seed, about["version"])

    def read(self, group: int, columns: list[str] | None) -> Any:
        """One row group as an Arrow table. No threads are used, so it is safe after a fork."""
        with blaming(self.source), _parquet(self.source) as file:
            table = file.read_row_group(group, columns, use_threads=False)
            if len(table) != self.group_rows[group] or set(columns or ()) - set(table.column_names):
                raise DatasetError("rows or columns are missing")
            return table


@contextmanager
def _parquet(source: str | bytes) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if isinstance(source, bytes):
        stream = pa.BufferReader(source)
    else:
        filesystem, path = locate(source)
        stream = pa.OSFile(path) if filesystem is None else filesystem.open_input_file(path)
    with stream:
        yield pq.ParquetFile(stream, pre_buffer=False, page_checksum_verification=True)


@contextmanager
def blaming(source: str | bytes) -> Iterator[None]:
    """Turns whatever a shard's content causes into a DatasetError that names the shard."""
    import pyarrow as pa

    name = source if isinstance(source, str) else "a shard in memory"
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        # Arrow reports bad pages as OSErrors too, but only the system's own have a number.
        if getattr(error, "errno", None) or str(error).startswith(f"cannot read {name}"):
            raise
        raise DatasetError(f"cannot read {name}: {str(error).strip()}") from error
