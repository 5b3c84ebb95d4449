"""A file that a job adds its results to, one piece at a time."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from arimaa._base.files import open_locked
from arimaa._base.signals import uninterrupted

_SYNC_SECONDS = 1.0


class AppendedFile:
    """Opens or creates the file, and keeps it locked until `close`. `noun` names its pieces."""

    def __init__(self, path: str, noun: str) -> None:
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"out must be a file to add {noun} to, and {path} is not one")
        file = open_locked(path, "a+")
        if file is None:
            raise BlockingIOError(f"another process is adding {noun} to {path}")
        self.path, self.file = path, file
        self._synced = -_SYNC_SECONDS

    def append(self, data: bytes) -> None:
        """If this fails, the file is left as it was."""
        size = self.file.seek(0, os.SEEK_END)
        with uninterrupted():
            try:
                while data:
                    data = data[self.file.write(data) :]
                if time.monotonic() >= self._synced + _SYNC_SECONDS:
                    os.fsync(self.file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self.file.truncate(size)
                error.filename = self.path
                raise

    def close(self) -> None:
        with self.file:
            os.fsync(self.file.fileno())


def refusal(path: str, content: str) -> ValueError:
    """The error for a file that a job cannot resume from, because it holds this `content`."""
    return ValueError(f"{path} holds {content}, so it cannot be resumed; choose another file")
