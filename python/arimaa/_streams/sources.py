"""The plain files inside a path or stream: folders and compressed archives, opened in place."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, cast

import numpy as np

from arimaa._base.errors import ParseError, TooLongError
from arimaa._streams import archives

STDIN = "-"
# The cap on what a file unpacks to. Its fixed part leaves room for the 1,048,576 empty rows that a
# spreadsheet may save. Real games pack about tenfold, and take some 17 kB each in the archive.
_CAP, _CAP_PER_BYTE, _CAP_PER_GAME = 2**26, 100, 2**16
# However short they are, these take time: a line, a read such as of a tar header, a file or a game.
_LINE_BYTES, _READ_BYTES, ITEM_BYTES = 32, 2**11, 2**13
_MAX_NESTING = 4
_MAX_BUFFER = 2**27
# How much of a file is read to tell its kind. A tar header is this long.
_HEAD_BYTES = 512
# The function that opens each kind of compressed file, by the bytes that such a file begins with.
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open}
_DECOMPRESSORS |= {
    b"BZh%d%s" % (n, block): bz2.open for n in range(1, 10) for block in (b"1AY", b"\x17rE")
}
_DAMAGE = EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile
# The bz2 module has no exception of its own, and raises OSError with these arguments.
_BZIP2_DAMAGE = ("Invalid data stream",)


@dataclass
class Tally:
    """The guard against decompression bombs: small files that unpack to endless work."""

    # The bytes read of one file, those unpacked from it, and its games that have replayed.
    packed: int = 0
    unpacked: int = 0
    games: int = 0

    def add(self, size: int) -> None:
        """Counts unpacked bytes. Raises TooLongError past the cap."""
        self.unpacked += size
        if self.unpacked > _CAP + _CAP_PER_BYTE * self.packed + _CAP_PER_GAME * self.games:
            raise TooLongError(
                f"it unpacks to more than {_CAP >> 20} MB beyond what its size and its games "
                "explain; unpack it first to read it all"
            )


class Source(NamedTuple):
    """An open file, and the name that errors give it."""

    name: str
    stream: IO[Any]
    # Whether it was found in a folder or archive, which may hold other files than those of games.
    is_member: bool
    # The tally of the outermost file, if this one is unpacked from it.
    tally: Tally | None = None


class _CountingReader(io.RawIOBase):
    """A source whose bytes are tallied. A read is short only at the end, even from a pipe."""

    def __init__(self, source: Source) -> None:
        self._source, self.tally = source, source.tally or Tally()
        # The first bytes, which tell the kind of file, until they are read again.
        self.head = b""
        self.head = self.read(_HEAD_BYTES)

    def read(self, size: int) -> bytes:  # type: ignore[override]
        pieces, self.head = [self.head[:size]], self.head[size:]
        size -= len(pieces[0])
        while size > 0 and (piece := self._source.stream.read(min(size, 2**20))):
            if self._source.tally:
                codes = np.frombuffer(piece, np.uint8)
                lines = max(int(np.count_nonzero(codes == ending)) for ending in b"\n\r")
                self.tally.add(max(len(piece) + _LINE_BYTES * lines, _READ_BYTES))
            else:
                self.tally.packed += len(piece)
            pieces.append(piece)
            size -= len(piece)
        return b"".join(filter(None, pieces))


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return sys.stdin.buffer


def buffered(stream: IO[bytes], name: str) -> IO[bytes]:
    """A copy in memory of a stream that cannot seek, for a reader that must."""
    copy = io.BytesIO(data := stream.read(_MAX_BUFFER + 1))
    if len(data) > _MAX_BUFFER:
        raise ParseError(f"it has over {_MAX_BUFFER >> 20} MB; save it as a file first", name)
    copy.name = name
    return copy


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Adds the file's name to a ParseError that lacks one, and makes damaged compression one."""
    try:
        yield
    except ParseError as error:
        raise ParseError(error.message, error.file or name, error.line) from None
    except tarfile.TarError as error:
        raise ParseError(f"the tar file is damaged or cut short ({error})", name) from error
    except (OSError, *_DAMAGE) as error:
        if not isinstance(error, _DAMAGE) and error.args != _BZIP2_DAMAGE:
            raise
        raise ParseError(f"the compressed data is damaged or cut short ({error})", name) from error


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
    with naming_file(name):
        if depth > _MAX_NESTING:
            raise ParseError(f"archives may be nested {_MAX_NESTING} deep at most")
        try:
            reader = _CountingReader(source)
        except MemoryError:  # an .xz file chooses the size of its own dictionary
            raise ParseError("unpacking it takes too much memory") from None
        head, tally, whole = reader.head, reader.tally, cast(IO[bytes], reader)
        tally.add(ITEM_BYTES)
        for magic, decompress in _DECOMPRESSORS.items():
            if head.startswith(magic):
                with decompress(whole) as inner:
                    yield from plain_files(source._replace(stream=inner, tally=tally), depth + 1)
                return
        if head[257:262] == b"ustar":
            members = archives.tar_members(whole, skip=_is_hidden)
        elif not head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield source._replace(stream=whole)
            return
        elif depth == 0 and stream.seekable():
            tally.packed = stream.seek(0, os.SEEK_END)
            members = archives.zip_members(stream, skip=_is_hidden)
        else:
            members = archives.zip_members(buffered(whole, name), skip=_is_hidden)
        for member, content in members:
            yield from plain_files(Source(f"{name}/{member}", content, True, tally), depth + 1)
