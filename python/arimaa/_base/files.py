"""Locking a file, and replacing one so that a crash leaves the old or the new one, whole."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_TEMPORARY = re.compile(r"\.arimaa-[0-9a-f]{16}\.tmp")


def try_lock(descriptor: int) -> bool | None:
    """None on a filesystem without locks. Closing the file, or dying, releases it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, 0, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


def _locked(path: str) -> IO[bytes]:
    """A new file. Until it is locked, another writer may take it for a leftover."""
    while True:
        file = open(path, "wb")  # noqa: SIM115
        if try_lock(file.fileno()) is not False and os.path.exists(path):
            return file
        file.close()


def _clear_leftovers(folder: str) -> None:
    """Removes the temporary files of writers that were killed. One that lives holds a lock."""
    with suppress(OSError):
        for name in filter(_TEMPORARY.fullmatch, os.listdir(folder)):
            with suppress(OSError), open(path := os.path.join(folder, name), "rb+") as file:
                if try_lock(file.fileno()):
                    if sys.platform == "win32":
                        file.close()
                    os.remove(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` when the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            yield device
        return
    target = os.path.realpath(path)
    _clear_leftovers(folder := os.path.dirname(target))
    temporary = os.path.join(folder, f".arimaa-{os.urandom(8).hex()}.tmp")
    try:
        with _locked(temporary) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            os.replace(temporary, target)
    except OSError as error:
        if error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            os.remove(temporary)
