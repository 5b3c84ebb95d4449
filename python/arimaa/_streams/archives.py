"""The members of tar and zip archives, unpacked a little at a time, in bounded memory.

`tarfile` only decodes each header here. Left to walk the archive itself, it would take a damaged
header for the end and read long names of any size, which some Pythons parse in quadratic time.
"""

from __future__ import annotations

import io
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, cast

from arimaa._base.errors import ParseError

_MAX_HEADER = 2**15
_BLOCK = tarfile.BLOCKSIZE
# The types of header whose data describes the next member.
_EXTENSIONS = tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE
_PAX_RECORD = re.compile(rb"^\d++ (path|size(?==\d{1,20}$)|GNU\.sparse)[=.](.*)", re.MULTILINE)
# `zipfile` unpacks all that it has read of these in one go, and 4 kB of bzip2 can hold gigabytes.
_UNBOUNDED_METHODS = {zipfile.ZIP_BZIP2: "bzip2", zipfile.ZIP_LZMA: "LZMA"}


class _Content(io.RawIOBase):
    """The next `size` bytes of a stream."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._left = stream, size

    def read(self, size: int) -> bytes:  # type: ignore[override]
        data = self._stream.read(size := min(size, self._left))
        if len(data) != size:
            raise tarfile.ReadError("unexpected end of data")
        self._left -= size
        return data


def tar_members(stream: IO[bytes], skip: Callable[[str], bool]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each regular file's name and content, which can be read until the next is asked for."""
    extended: dict[bytes, bytes] = {}
    is_whole = False
    # Reading past the end marker finds archives joined end to end, and verifies gzip's checksum.
    while block := stream.read(_BLOCK):
        if is_whole := block == bytes(_BLOCK):
            continue
        header = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        if header.type == tarfile.GNUTYPE_SPARSE or b"GNU.sparse" in extended:
            raise ParseError("a tar file with a sparse member cannot be read")
        # No data follows a folder, a link or a device, whatever its size says.
        is_empty = header.isdir() or header.issym() or header.islnk() or header.isdev()
        size = 0 if is_empty else int(extended.get(b"size", header.size))
        if size < 0:
            raise tarfile.ReadError("invalid header")
        content = _Content(stream, size)
        if header.type not in _EXTENSIONS:
            name, extended = extended.get(b"path", b"").decode(errors="replace") or header.name, {}
            if header.isfile() and not skip(name):
                yield name, cast(IO[bytes], content)
        elif size > _MAX_HEADER:
            raise ParseError(f"a tar header may have {_MAX_HEADER:,} bytes at most")
        elif header.type == tarfile.XHDTYPE:
            extended.update(_PAX_RECORD.findall(content.read(size)))
        elif header.type == tarfile.GNUTYPE_LONGNAME:
            extended[b"path"] = content.read(size).rstrip(b"\0")
        while content.read(2**20):
            pass
        _Content(stream, -size % _BLOCK).read(_BLOCK)
    if not is_whole:
        raise tarfile.ReadError("it has no end marker")


def zip_members(stream: IO[bytes], skip: Callable[[str], bool]) -> Iterator[tuple[str, IO[bytes]]]:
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
