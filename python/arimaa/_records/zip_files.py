"""The members of a zip archive, unpacked a little at a time."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from arimaa._base.errors import ParseError

# `zipfile` unpacks all that it has read of these in one go, and 4 kB of bzip2 can hold gigabytes.
_UNBOUNDED_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "LZMA"}


@contextmanager
def _as_parse_error() -> Iterator[None]:
    """Converts what `zipfile` raises for a password, an unknown method or a bad name."""
    try:
        yield
    except ParseError:
        raise
    except (RuntimeError, ValueError) as error:
        raise ParseError(f"the zip file cannot be read ({error})") from error


def members(stream: IO[bytes], skip: Callable[[str], bool]) -> Iterator[tuple[str, IO[bytes]]]:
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
                yield info.filename, content
