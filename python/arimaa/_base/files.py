"""Locking a file, and replacing one so that a crash leaves the old or the new one, whole."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_TEMPORARY = re.compile(r"\.arimaa-[0-9a-f]{16}\.tmp")
_ACL = "system.posix_acl_access"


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


def _create_locked(path: str, mode: int) -> IO[bytes]:
    """A new file. Until it is locked, another writer may take it for a leftover."""
    while True:
        file = open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        if try_lock(file.fileno()) is not False and os.path.exists(path):
            return file
        file.close()


def _clear_leftovers(folder: str) -> None:
    """Removes the temporary files of writers that were killed. One that lives holds a lock."""
    with suppress(OSError):
        for name in filter(_TEMPORARY.fullmatch, os.listdir(folder)):
            path = os.path.join(folder, name)
            if os.path.islink(path) or not os.path.isfile(path):
                continue
            with suppress(OSError), open(path, "rb+") as file:
                if try_lock(file.fileno()):
                    if sys.platform == "win32":
                        file.close()
                    os.remove(path)


def _writable_status(path: str | os.PathLike[str]) -> os.stat_result | None:
    """None if there is no such file. Raises as opening it for writing would."""
    try:
        os.close(os.open(path, os.O_WRONLY))
    except FileNotFoundError:
        return None
    return os.stat(path)


def _copy_access(source: str, status: os.stat_result, descriptor: int) -> None:
    """Gives a private file the source's owner, group and permissions, as far as that is allowed."""
    if sys.platform == "win32":
        return
    for owner, group in [(-1, status.st_gid), (status.st_uid, -1)]:
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode, has_group = stat.S_IMODE(status.st_mode), os.fstat(descriptor).st_gid == status.st_gid
    if not has_group:
        # Its group is now other people, who get only what everyone had.
        common = mode & mode >> 3 & 0o007
        mode = mode & 0o700 | common << 3 | common
    if sys.platform == "linux":
        # The source's access control list takes the place of one inherited from the folder.
        with suppress(OSError):
            os.removexattr(descriptor, _ACL)
        if has_group:
            with suppress(OSError):
                os.setxattr(descriptor, _ACL, os.getxattr(source, _ACL))
    with suppress(OSError):  # some filesystems have no permissions
        os.fchmod(descriptor, mode)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` when the block ends without an error.

    It has the permissions of the file that it replaces, and a read-only one is refused.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            yield device
        return
    target, old = os.path.realpath(path), _writable_status(path)
    _clear_leftovers(folder := os.path.dirname(target))
    temporary = os.path.join(folder, f".arimaa-{os.urandom(8).hex()}.tmp")
    try:
        with _create_locked(temporary, old.st_mode & 0o600 if old else 0o666) as file:
            if old:
                _copy_access(target, old, file.fileno())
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
