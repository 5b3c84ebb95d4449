"""The plain files inside a path or stream: folders and compressed archives, opened in place."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, cast

from arimaa._base.errors import ParseError
from arimaa._records import tar_files, zip_files
from arimaa._records.budget import FILE_COST, DecompressionBudget

_MAX_NESTING = 4
_MAX_BUFFER = 2**27
# How much of a file is read to tell its kind. A tar header is this long.
_HEAD_BYTES = 512
# The function that opens each kind of compressed file, by the bytes that such a file begins with.
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open}
_DECOMPRESSORS |= {
    b"BZh%d%s" % (n, block): bz2.open for n in range(1, 10) for block in (b"1AY", b"\x17rE")
}
_DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)
# The bz2 module has no exception of its own, and raises OSError with these arguments.
_BZIP2_DAMAGE = ("Invalid data stream",)


class Source(NamedTuple):
    """An open file, and the name that errors give it."""

    name: str
    stream: IO[Any]
    # Whether it was found in a folder or archive, which may hold other files than those of games.
    is_member: bool
    # The budget of the outermost file, if this one is unpacked from it.
    budget: DecompressionBudget | None = None


class _Rewound(io.RawIOBase):
    """A stream from its start again, after `head` has been read from it.

    A read is short only at the end, even from a pipe. `on_read` is given the size of each.
    """

    def __init__(self, head: bytes, rest: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest
        self._on_read = on_read

    def read(self, size: int) -> bytes:  # type: ignore[override]
        data = self._head.read(size)
        data += _read_fully(self._rest, size - len(data))
        self._on_read(len(data))
        return data


def _read_fully(stream: IO[bytes], size: int) -> bytes:
    """Reads until it has `size` bytes, or the stream ends."""
    pieces = []
    while size > 0 and (piece := stream.read(size)):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def buffered(stream: IO[bytes], name: str) -> IO[bytes]:
    """A copy in memory of a stream that cannot seek, for a reader that must."""
    copy = io.BytesIO()
    copy.name = name
    while piece := stream.read(2**20):
        copy.write(piece)
        if copy.tell() > _MAX_BUFFER:
            raise ParseError(f"it has over {_MAX_BUFFER >> 20} MB; save it as a file first", name)
    copy.seek(0)
    return copy


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Adds the file's name to a ParseError that lacks one, and makes damaged compression one."""
    try:
        yield
    except ParseError as error:
        raise ParseError(error.message, error.file or name, error.line) from None
    except (OSError, *_DAMAGE) as error:
        if not isinstance(error, _DAMAGE) and error.args != _BZIP2_DAMAGE:
            raise
        raise ParseError(f"the compressed data is damaged or cut short ({error})", name) from error


@contextmanager
def _refusing_huge_dictionaries() -> Iterator[None]:
    """An .xz file chooses the size of its own dictionary, which may not fit in memory."""
    try:
        yield
    except MemoryError:
        raise ParseError("unpacking it takes too much memory") from None


def _is_hidden(name: str) -> bool:
    """Whether a path has a part that begins with a dot, or is macOS's metadata in a zip."""
    parts = name.split("/")
    return any(part == "__MACOSX" or (part[:1] == "." and part not in "..") for part in parts)


def files_in(path: str, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, bool]]:
    """The path of each file at or below `path`, and whether it was found in a folder."""
    if not os.path.isdir(path) or (parents and not os.access(path, os.R_OK)):
        yield path, bool(parents)
        return
    if (real := os.path.realpath(path)) in parents:
        return  # a link back up, to files that are being read anyway
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if not _is_hidden(entry.name) and (os.path.isfile(entry) or os.path.isdir(entry)):
            yield from files_in(entry.path, (*parents, real))


def plain_files(source: Source, depth: int = 0) -> Iterator[Source]:
    """The source itself or, if it is compressed or an archive, each plain file inside it."""
    name, stream = source.name, source.stream
    if isinstance(stream.read(0), str):
        yield source
        return
    budget = source.budget or DecompressionBudget()
    # The bytes of the outermost file add to the budget, and those unpacked from it are charged.
    on_read = budget.spend_bytes if source.budget else budget.earn
    with naming_file(name), _refusing_huge_dictionaries():
        if depth > _MAX_NESTING:
            raise ParseError(f"archives may be nested {_MAX_NESTING} deep at most")
        budget.spend(FILE_COST)
        head = _read_fully(stream, _HEAD_BYTES)
        whole = cast(IO[bytes], _Rewound(head, stream, on_read))
        for magic, decompress in _DECOMPRESSORS.items():
            if head.startswith(magic):
                with decompress(whole) as inner:
                    yield from plain_files(Source(name, inner, source.is_member, budget), depth + 1)
                return
        if head[257:262] == b"ustar":
            members = tar_files.members(whole, budget, skip=_is_hidden)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            if depth == 0 and stream.seekable():
                budget.earn(stream.seek(0, os.SEEK_END))
            else:
                stream = buffered(whole, name)
            members = zip_files.members(stream, skip=_is_hidden)
        else:
            yield source._replace(stream=whole)
            return
        for member, content in members:
            yield from plain_files(Source(f"{name}/{member}", content, True, budget), depth + 1)
