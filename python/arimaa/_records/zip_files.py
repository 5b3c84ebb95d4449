"""The members of a zip archive, unpacked a little at a time."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator
from typing import IO

from arimaa._base.errors import ParseError

# `zipfile` unpacks all that it has read of these in one go, and 4 kB of bzip2 can hold gigabytes.
_UNBOUNDED_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "LZMA"}


def members(stream: IO[bytes], skip: Callable[[str], bool]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and content. A member whose name is to be skipped is never opened."""
    try:
        with zipfile.ZipFile(stream) as archive:
            for info in archive.infolist():
                if info.filename.endswith("/") or skip(info.filename):
                    continue
                if method := _UNBOUNDED_METHODS.get(info.compress_type):
                    raise NotImplementedError(
                        f"{info.filename} is compressed with {method}; unpack it first, or zip it "
                        "again with the usual method, deflate"
                    )
                with archive.open(info) as content:
                    yield info.filename, content
    except (RuntimeError, ValueError) as error:  # a password, an unknown method or a bad name
        raise ParseError(f"the zip file cannot be read ({error})") from error
