"""What lets a job resume in a folder: the records of earlier runs, and a lock against others."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO

from arimaa._base.errors import DatasetError
from arimaa._base.files import try_lock
from arimaa._data import storage
from arimaa._data.opening import READERS
from arimaa._data.shard import About, read_about


def read_footers(sources: Sequence[str]) -> dict[str, About]:
    """Leaves out shards that are gone, and files that are neither shards nor named like one."""

    def read(source: str) -> About | None:
        try:
            return read_about(source)
        except FileNotFoundError:
            return None
        except DatasetError:
            if storage.NAME.fullmatch(storage.shard_name(source)):
                raise
            return None

    pool = ThreadPoolExecutor(READERS)
    try:
        found = zip(sources, pool.map(read, sources), strict=True)
        return {source: about for source, about in found if about}
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def exclusive(folder: str | None, key: str, job: str) -> Iterator[None]:
    """Refuses a second job with this key in the folder. A store has no locks."""
    if folder is None or storage.locate(folder)[0] is not None:
        yield
        return
    path = os.path.join(folder, f".arimaa-{key}.lock")
    file = _lock(path)
    if file is None:
        raise BlockingIOError(f"{job} is already running in {folder}")
    with file:
        _LOCKS.add(file)
        try:
            yield
        finally:
            # It is closed in a forked child, which leaves the lock to its parent.
            if not file.closed:
                with suppress(OSError):
                    if os.name == "nt":
                        file.close()
                    os.remove(path)


def _lock(path: str) -> IO[bytes] | None:
    """None if another job holds the lock."""
    while True:
        file = open(path, "ab")  # noqa: SIM115
        if try_lock(file.fileno()) is False:
            file.close()
            return None
        # The job before this one may have removed the file between the opening and the locking.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                return file
        file.close()


_LOCKS = weakref.WeakSet[IO[bytes]]()


def _close_locks_in_child() -> None:
    """A forked worker that outlives a killed job must not keep it from being resumed."""
    for file in _LOCKS:
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_locks_in_child)
