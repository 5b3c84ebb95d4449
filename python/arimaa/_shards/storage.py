"""Where shards live: finding and adding them, on a disk or in a store."""

from __future__ import annotations

import errno
import functools
import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from arimaa._base import files
from arimaa._base.imports import pa, pfs

SUFFIX = ".parquet"
# The time that a shard's name begins with.
STAMP = re.compile(r"\d{8}T\d{12}-")
# The whole name that a writer gives a shard: the time, the seed's mark, and a random part.
NAME = re.compile(rf"{STAMP.pattern}(?P<mark>noseed|[0-9a-f]{{16}})-[0-9a-f]{{12}}\{SUFFIX}")
_STAGED = re.compile(rf"\.{NAME.pattern}\.tmp")


@functools.lru_cache(maxsize=64)
def _connect(uri: str, process: int) -> tuple[Any, str]:
    """A URI's filesystem, or None for a local one, and its path there.

    It is cached because finding a store's region takes a request. `process` is part of the cache's
    key, as a forked child needs connections of its own.
    """
    filesystem, path = pfs.FileSystem.from_uri(uri)
    return (None if isinstance(filesystem, pfs.LocalFileSystem) else filesystem), path


def locate(location: str) -> tuple[Any, str]:
    """The pyarrow filesystem and the path in it; no filesystem for a local path."""
    if "://" not in location:
        return None, location
    base, mark, query = location.partition("?")
    folder, slash, name = base.rpartition("/") if base.endswith(SUFFIX) else (base, "", "")
    filesystem, path = _connect(folder + mark + query, os.getpid())
    return filesystem, path + slash + name


@contextmanager
def _with_errno(location: str) -> Iterator[None]:
    """Gives a store's error an errno, by which readers tell it from a damaged shard."""
    try:
        yield
    except OSError as error:
        if error.errno:
            raise
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EIO
        raise OSError(number, str(error), location) from error


class _RemoteFile:
    """A file in a store, wrapped for Arrow so that each of its errors has an errno."""

    def __init__(self, filesystem: Any, path: str, location: str) -> None:
        with _with_errno(location):
            self._file = file = filesystem.open_input_file(path)
        self.read, self.seek = map(_with_errno(location), (file.read, file.seek))
        self.tell, self.close = file.tell, file.close

    @property
    def closed(self) -> bool:
        return bool(self._file.closed)


def open_shard(location: str) -> Any:
    """A shard's file, opened for Arrow to read."""
    filesystem, path = locate(location)
    if filesystem is not None:
        return pa.PythonFile(_RemoteFile(filesystem, path, location), mode="r")
    try:
        return pa.OSFile(os.fsencode(path))
    except OSError as error:
        raise (
            OSError(error.errno, os.strerror(error.errno), path) if error.errno else error
        ) from None


def absolute(location: str) -> str:
    """A location that still means the same after a change of working directory."""
    filesystem, path = locate(location)
    return location if filesystem else os.path.abspath(path)


def _children(folder: str, names: list[str]) -> list[str]:
    """The locations of these names in a folder, keeping a URI's query."""
    if "://" not in folder:
        before, after = os.path.join(folder, ""), ""
    else:
        base, mark, query = folder.partition("?")
        before, after = f"{base.rstrip('/')}/", mark + query
    return [before + name + after for name in names]


def shard_name(location: str) -> str:
    if "://" in location:
        return location.partition("?")[0].rpartition("/")[2]
    return location.rpartition(os.sep)[2]


def list_shards(location: str, may_vanish: bool = False) -> list[str]:
    """The shards in a folder, oldest first; or the one shard named."""
    filesystem, path = locate(location)
    name = shard_name(location)
    if may_vanish and STAMP.match(name) and name.endswith(SUFFIX):
        return [location]
    if filesystem is None:
        if os.path.isfile(path):
            return [location]
        names = os.listdir(path)
    else:
        if filesystem.get_file_info(path).is_file:
            return [location]
        names = [info.base_name for info in filesystem.get_file_info(pfs.FileSelector(path))]
    shards = (name for name in names if name.endswith(SUFFIX) and not name.startswith("."))
    return _children(location, sorted(shards))


def written_shards(folder: str) -> list[str]:
    """The shards in a writer's folder, which a store may not show until it holds a file."""
    try:
        return list_shards(folder)
    except FileNotFoundError:
        return []


def inner_datasets(folder: str) -> list[str]:
    """The local folders just below this one that hold shards."""
    found = glob.glob(os.path.join(glob.escape(folder), "*", f"*{SUFFIX}"))
    return sorted(set(map(os.path.dirname, found)))


def make_folder(location: str) -> None:
    """Creates a folder for shards, and raises now if it cannot be written to."""
    filesystem, path = locate(location)
    if filesystem is not None:
        _make_remote_folder(filesystem, path)
        return
    files.check_ending(path, "a folder of Parquet files", ".parquet")
    os.makedirs(path, exist_ok=True)
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def _make_remote_folder(filesystem: Any, path: str) -> None:
    """Creates a folder with the fewest rights: a recursive `create_dir` needs the bucket's."""
    if filesystem.get_file_info(path).type == pfs.FileType.Directory:
        return
    for recursive in (False, True):
        with suppress(OSError):
            filesystem.create_dir(path, recursive=recursive)
            return
    # An object store takes files without a folder. One that takes none must fail before the job.
    probe = f"{path}/.arimaa-{os.urandom(8).hex()}.tmp"
    filesystem.open_output_stream(probe, compression=None).close()
    with suppress(OSError):
        filesystem.delete_file(probe)


def clear_staged(folder: str, before: str, mark: str | None = None) -> None:
    """Removes staged shards that killed writers left in a local folder.

    These are the ones whose time stamp sorts before `before`, or that have the seed mark `mark`.
    """
    filesystem, path = locate(folder)

    def is_abandoned(name: str) -> bool:
        staged = _STAGED.fullmatch(name)
        return bool(staged and (name[1:] < before or staged["mark"] == mark))

    if filesystem is None:
        files.remove_leftovers(path, is_abandoned, is_stale=True)


def stage_shard(folder: str, name: str, data: bytes) -> None:
    """Writes a shard under a hidden name, which readers ignore.

    A store needs this too. HDFS and Azure show a file from the moment that it is opened, and
    pyarrow cannot abort an upload to S3 or GCS: closing one that failed may keep a part of it.
    """
    filesystem, path = locate(folder)
    hidden = f"{path}/.{name}.tmp"
    try:
        if filesystem is not None:
            with filesystem.open_output_stream(hidden, compression=None) as stream:
                stream.write(data)
            return
        # Whoever prunes old shards may have taken the emptied folder too.
        os.makedirs(path, exist_ok=True)
        with files.staging(hidden, None) as file:
            file.write(data)
    except OSError as error:
        if filesystem is not None:
            with suppress(OSError):
                filesystem.delete_file(hidden)
        if error.errno and not error.filename:
            error.filename = hidden
        raise


def publish_shard(folder: str, name: str) -> None:
    """Makes a staged shard appear, whole."""
    filesystem, path = locate(folder)
    hidden, final = f"{path}/.{name}.tmp", f"{path}/{name}"
    if filesystem is None:
        files.publish(hidden, final)
    else:
        _publish_remote(filesystem, hidden, final)


def _publish_remote(filesystem: Any, hidden: str, final: str) -> None:
    """Renames a shard in a store.

    On S3 and GCS a move is a copy and then a delete, so one that fails may still have published.
    """
    try:
        try:
            filesystem.move(hidden, final)
            return
        except NotImplementedError:
            # Azure has no move without a hierarchical namespace.
            filesystem.copy_file(hidden, final)
    except OSError:
        staged, published = filesystem.get_file_info([hidden, final])
        if not published.is_file:
            raise
        if staged.is_file and staged.size != published.size:
            filesystem.delete_file(final)
            raise
    with suppress(OSError):
        filesystem.delete_file(hidden)
