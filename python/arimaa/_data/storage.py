"""Where shards live: finding and adding them, on a disk or in a store."""

from __future__ import annotations

import errno
import functools
import glob
import os
from contextlib import suppress
from typing import Any

SUFFIX = ".parquet"


@functools.lru_cache(maxsize=64)
def _connect(uri: str, process: int) -> tuple[Any, str]:
    """Finding a store's region takes a request. A forked child needs connections of its own."""
    import pyarrow.fs

    filesystem, path = pyarrow.fs.FileSystem.from_uri(uri)
    return (None if isinstance(filesystem, pyarrow.fs.LocalFileSystem) else filesystem), path


def locate(location: str) -> tuple[Any, str]:
    """The pyarrow filesystem and the path in it; no filesystem for a local path."""
    if "://" not in location:
        return None, location
    base, mark, query = location.partition("?")
    folder, slash, name = base.rpartition("/") if base.endswith(SUFFIX) else (base, "", "")
    filesystem, path = _connect(folder + mark + query, os.getpid())
    return filesystem, path + slash + name


def absolute(location: str) -> str:
    """A location that still means the same after a change of working directory."""
    filesystem, path = locate(location)
    return location if filesystem else os.path.abspath(path)


def _child(folder: str, name: str) -> str:
    if "://" not in folder:
        return os.path.join(folder, name)
    base, mark, query = folder.partition("?")
    return f"{base.rstrip('/')}/{name}{mark}{query}"


def list_shards(location: str) -> list[str]:
    """The shards in a folder, oldest first; or the one shard named."""
    filesystem, path = locate(location)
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
    filesystem, path = locate(location)
    if filesystem is not None:
        filesystem.create_dir(path)
        return
    os.makedirs(path, exist_ok=True)
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def stage_shard(folder: str, name: str, data: bytes) -> None:
    """Writes a shard under a hidden name, which readers ignore."""
    filesystem, path = locate(folder)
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
    filesystem, path = locate(folder)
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
