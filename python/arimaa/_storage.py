"""Where shards live: finding, adding and opening them, on a disk, in a store or in memory."""

from __future__ import annotations

import errno
import functools
import glob
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from arimaa._checks import plain_seed
from arimaa._errors import DatasetError
from arimaa._schema import FORMAT_VERSION, METADATA_KEY, schema

SUFFIX = ".parquet"


@functools.lru_cache(maxsize=64)
def _connect(uri: str, process: int) -> tuple[Any, str]:
    """Finding a store's region takes a request. A forked child needs connections of its own."""
    import pyarrow.fs

    filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
    return (None if isinstance(filesystem, pyarrow.fs.LocalFileSystem) else filesystem), path


def _locate(location: str) -> tuple[Any, str]:
    """The pyarrow filesystem and the path in it; no filesystem for a local path."""
    if "://" not in location:
        return None, location
    base, mark, query = location.partition("?")
    folder, slash, name = base.rpartition("/") if base.endswith(SUFFIX) else (base, "", "")
    filesystem, path = _connect(folder + mark + query, os.getpid())
    return filesystem, path + slash + name


def absolute(location: str) -> str:
    """A location that still means the same after a change of working directory."""
    filesystem, path = _locate(location)
    return location if filesystem else os.path.abspath(path)


def _child(folder: str, name: str) -> str:
    if "://" not in folder:
        return os.path.join(folder, name)
    base, mark, query = folder.partition("?")
    return f"{base.rstrip('/')}/{name}{mark}{query}"


def list_shards(location: str) -> list[str]:
    """The shards in a folder, oldest first; or the one shard named."""
    filesystem, path = _locate(location)
    if filesystem is None:
        if os.path.isfile(path):
            return [location]
        names = os.listdir(path)
    else:
        import pyarrow.fs

        if filesystem.get_file_info(path).is_file:
            return [location]
        names = [info.base_name for info in filesystem.get_file_info(pyarrow.fs.FileSelector(path))]
    shards = (name for name in names if name.endswith(SUFFIX) and not name.startswith("."))
    return [_child(location, name) for name in sorted(shards)]


def inner_datasets(folder: str) -> list[str]:
    """The local folders just below this one that hold shards."""
    found = glob.glob(os.path.join(glob.escape(folder), "*", f"*{SUFFIX}"))
    return sorted(set(map(os.path.dirname, found)))


def make_folder(location: str) -> None:
    filesystem, path = _locate(location)
    if filesystem is not None:
        filesystem.create_dir(path)
        return
    os.makedirs(path, exist_ok=True)
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def stage_shard(folder: str, name: str, data: bytes) -> None:
    """Writes a shard under a hidden name, which readers ignore."""
    filesystem, path = _locate(folder)
    hidden = f"{path}/.{name}.tmp"
    try:
        if filesystem is not None:
            with filesystem.open_output_stream(hidden, compression=None) as stream:
                stream.write(data)
            return
        with open(hidden, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):
            (os.remove if filesystem is None else filesystem.delete_file)(hidden)
        if error.errno and not error.filename:
            error.filename = hidden
        raise


def publish_shard(folder: str, name: str) -> None:
    """Makes a staged shard appear, whole."""
    filesystem, path = _locate(folder)
    (os.replace if filesystem is None else filesystem.move)(f"{path}/.{name}.tmp", f"{path}/{name}")
    if filesystem is not None:
        return
    # Makes the new name durable too. Windows cannot open a folder, and does not need to.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Shard(NamedTuple):
    """A shard's location or its bytes, and what its footer says."""

    source: str | bytes
    group_rows: tuple[int, ...]
    games: int
    seed: Any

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
            if sum(rows) != about["rows"] or not file.schema_arrow.equals(schema()):
                raise DatasetError("its footer is damaged")
            seed = None if about["seed"] is None else plain_seed(about["seed"])
            return Shard(source, rows, about["games"], seed)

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
        filesystem, path = _locate(source)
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
