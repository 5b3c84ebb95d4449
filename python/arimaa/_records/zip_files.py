"""The members of a zip archive, unpacked a little at a time."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, cast

from arimaa._base.errors import ParseError
from arimaa._records.budget import DecompressionBudget

_MAX_READ = 2**26
# `zipfile` unpacks all that it has read of these in one go, and 4 kB of bzip2 can hold gigabytes.
_UNBOUNDED_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "LZMA"}


class Member(io.RawIOBase):
    """A member's content, with limits for when it is itself a zip, which is read out of order."""

    def __init__(self, content: IO[bytes], size: int, budget: DecompressionBudget) -> None:
        self._content = content
        self._size = size
        self._budget = budget

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            size = self._size - self.tell()
        if size > _MAX_READ:
            raise zipfile.BadZipFile("a zip inside it has too large a directory")
        return self._content.read(size)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._content.tell()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Charges for what the seek unpacks. Seeking backwards begins again from the start."""
        here = self.tell()
        base = {os.SEEK_SET: 0, os.SEEK_CUR: here, os.SEEK_END: self._size}[whence]
        target = min(max(base + offset, 0), self._size)
        self._budget.spend_bytes(target - here if target >= here else target)
        return self._content.seek(target)


@contextmanager
def _as_parse_error() -> Iterator[None]:
    """Converts what `zipfile` raises for a password, an unknown method or a bad name."""
    try:
        yield
    except ParseError:
        raise
    except (RuntimeError, ValueError) as error:
        raise ParseError(f"the zip file cannot be read ({error})") from error


def members(
    stream: IO[bytes], budget: DecompressionBudget, skip: Callable[[str], bool]
) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and content. A member whose name is to be skipped is never opened."""
    with _as_parse_error():
        archive = zipfile.ZipFile(stream)
    with archive:
        for info in archive.infolist():
            if info.filename.endswith("/") or skip(info.filename):
                continue
            if method := _UNBOUNDED_METHODS.get(info.compress_type):
                raise ParseError(
                    f"{info.filename} is compressed with {method}, which is not read inside a zip "
                    "file; unpack it first, or zip it again with the usual method, deflate"
                )
            with _as_parse_error():
                content = archive.open(info)
            with content:
                yield info.filename, cast(IO[bytes], Member(content, info.file_size, budget))
