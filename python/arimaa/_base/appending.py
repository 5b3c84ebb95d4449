"""The kind of job that adds its results to one file, a piece at a time."""

from __future__ import annotations

import codecs
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from arimaa._base.files import open_locked
from arimaa._base.resuming import Resumption
from arimaa._base.signals import uninterrupted

_SYNC_SECONDS = 1.0
_HEAD_BYTES = 4096


class AppendedFile:
    """A locked file, and its `content` without the zeros that a power cut may have left."""

    def __init__(self, file: BinaryIO, resumption: Resumption, content: bytes) -> None:
        self._file, self.resumption, self.content = file, resumption, content.rstrip(b"\0")
        self._synced = -_SYNC_SECONDS

    def keep(self, size: int, ending: bytes = b"") -> None:
        """Cuts the file off after so many bytes, and adds an ending. Call it once it is checked."""
        if self._file.seek(0, os.SEEK_END) != size + len(ending) or self.content[size:] != ending:
            self._file.truncate(size)
            self.append(ending)

    def append(self, data: bytes) -> None:
        """If this fails, the file is left as it was."""
        size = self._file.seek(0, os.SEEK_END)
        with uninterrupted():
            try:
                while data:
                    data = data[self._file.write(data) :]
                if time.monotonic() >= self._synced + _SYNC_SECONDS:
                    os.fsync(self._file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(size)
                error.filename = self.resumption.path
                raise


@contextmanager
def appending(path: str, noun: str, opening: bytes, *, resume: bool) -> Iterator[AppendedFile]:
    """Opens or creates a file of `noun`, which must begin with `opening` or a torn part of it."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise ValueError(f"out must be a file to add {noun} to, and {path} is not one")
    if (file := open_locked(path, "a+")) is None:
        raise BlockingIOError(f"another process is adding {noun} to {path}")
    with file:
        resumption = Resumption(path, "file", resume)
        file.seek(0)
        start = file.read(_HEAD_BYTES)
        head = start.removeprefix(codecs.BOM_UTF8).lstrip()[: len(opening)]
        if not opening.startswith(head[:1] + head[1:].rstrip(b"\0")):
            raise resumption.refusal(f"something other than {noun}")
        try:
            yield AppendedFile(file, resumption, start + file.readall())
        finally:
            os.fsync(file.fileno())
