"""Local files: locks, and atomic writes, after which a crash leaves the old or the new file."""

from __future__ import annotations

import importlib
import io
import os
import re
import stat
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from arimaa._base import system

_TEMPORARY = re.compile(r"\.arimaa-[0-9a-f]{16}\.tmp")
# The endings that ask for a format.
_FORMATS = re.compile(
    r"\.(pgn|html?|jsonl?|[ct]sv|xlsx?|xml|ya?ml|toml|parquet|np[yz]|pth?|onnx|safetensors|pkl"
    r"|svg|png|gif|pdf|zip|tar|t?gz|bz2|xz|zst)"
)
_ACL = "system.posix_acl_access"
_LOCK_FILES = weakref.WeakSet[IO[bytes]]()
# On Windows nobody else can read a locked byte, so the lock is on one that no file reaches.
_LOCKED_BYTE = 2**40
# Windows cannot replace an open file. A reader or a virus scanner is given these seconds to finish.
_REPLACE_WAITS = (0.02, 0.1, 0.4, 1.5)


def _lock_on_windows(descriptor: int) -> None:
    msvcrt = importlib.import_module("msvcrt")
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def try_lock(descriptor: int) -> bool | None:
    """Takes an exclusive lock without waiting, and tells whether it did.

    The answer is None on a filesystem without locks. The lock lasts until the file is closed or the
    process ends.
    """
    try:
        if system.IS_WINDOWS:
            _lock_on_windows(descriptor)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


def open_locked(path: str, mode: str, permissions: int = 0o666) -> io.FileIO | None:
    """Opens and locks a file, without buffering. None if someone else holds its lock."""
    while True:
        file = io.FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, permissions))
        if try_lock(file.fileno()) is False:
            file.close()
            return None
        # The lock's last holder may have removed the file between the opening and the locking.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                return file
        file.close()


def _remove_locked(file: IO[bytes], path: str) -> None:
    """Removes a file while its lock is still held, except on Windows, which does not allow that."""
    if system.IS_WINDOWS:
        file.close()
    os.remove(path)


@contextmanager
def lock_file(path: str, busy_message: str) -> Iterator[None]:
    """Holds a lock file for the block, then removes it. Raises BlockingIOError if it is held."""
    file = open_locked(path, "a")
    if file is None:
        raise BlockingIOError(busy_message)
    with file:
        _LOCK_FILES.add(file)
        try:
            yield
        finally:
            # In a forked child the file is already closed, and the parent removes it.
            if not file.closed:
                with suppress(OSError):
                    _remove_locked(file, path)


def _close_lock_files() -> None:
    """Runs in a forked child, so that a worker that outlives a killed job holds no lock."""
    for file in _LOCK_FILES:
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_lock_files)


def remove_leftovers(folder: str, matches: Callable[[str], object], *, is_stale: bool) -> None:
    """Removes the temporary files whose names match, unless a living writer has them locked.

    On a filesystem without locks they stay, unless `is_stale` says that the name alone shows that
    a file's writer is gone.
    """
    with suppress(OSError):
        for name in filter(matches, os.listdir(folder)):
            path = os.path.join(folder, name)
            if os.path.islink(path) or not os.path.isfile(path):
                continue
            with suppress(OSError), open(path, "rb+") as file:
                is_locked_by_us = try_lock(file.fileno())
                if is_locked_by_us or (is_locked_by_us is None and is_stale):
                    _remove_locked(file, path)


@contextmanager
def staging(temporary: str, target: str | None, permissions: int = 0o666) -> Iterator[IO[bytes]]:
    """A new file to write, which is synced to disk after the block, or removed after an error.

    It is then published as `target`. With None it stays, for a later call of `publish`.
    """
    try:
        # Until the new file is locked, another writer's `remove_leftovers` may lock and remove it.
        locked = None
        while locked is None:
            locked = open_locked(temporary, "w", permissions)
        with io.BufferedWriter(locked) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if system.IS_WINDOWS:
                file.close()
            if target is not None:
                publish(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.remove(temporary)
        raise


def _replace(source: str, target: str) -> None:
    for seconds in _REPLACE_WAITS if system.IS_WINDOWS else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(seconds)
    os.replace(source, target)


def publish(temporary: str, target: str) -> None:
    """Renames a staged file into place atomically, and syncs the new name to disk."""
    _replace(temporary, target)
    # Windows cannot open a folder, and does not need to.
    with suppress(OSError):
        descriptor = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _writable_status(path: str | os.PathLike[str]) -> os.stat_result | None:
    """A file's status, or None if it does not exist. Raises if the file may not be written."""
    try:
        os.close(os.open(path, os.O_WRONLY))
    except FileNotFoundError:
        return None
    return os.stat(path)


def _copy_access(source: str, status: os.stat_result, descriptor: int) -> None:
    """Gives a new file the source's owner, group and permissions, as far as that is allowed."""
    if system.IS_WINDOWS:
        return
    for owner, group in [(-1, status.st_gid), (status.st_uid, -1)]:
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    mode = stat.S_IMODE(status.st_mode)
    has_group = os.fstat(descriptor).st_gid == status.st_gid
    if not has_group:
        # The new file has another group, so group and others get only the rights that both had.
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
    target = os.path.realpath(path)
    old = _writable_status(path)
    folder = os.path.dirname(target)
    remove_leftovers(folder, _TEMPORARY.fullmatch, is_stale=False)
    temporary = os.path.join(folder, f".arimaa-{os.urandom(8).hex()}.tmp")
    try:
        with staging(temporary, target, old.st_mode & 0o600 if old else 0o666) as file:
            if old:
                _copy_access(target, old, file.fileno())
            yield file
    except OSError as error:
        if error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def check_ending(path: str, content: str, *endings: str) -> None:
    """Refuses to begin a file of this `content` under a name that asks for another format."""
    ending = os.path.splitext(path.rstrip("/"))[1].lower()
    is_begun = os.path.exists(path) and os.path.getsize(path)
    if _FORMATS.fullmatch(ending) and ending not in endings and not is_begun:
        other = f"end the name in {' or '.join(endings)}" if endings else "leave the ending out"
        raise ValueError(f"{path} would be {content}, not a {ending} file; {other}")


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
