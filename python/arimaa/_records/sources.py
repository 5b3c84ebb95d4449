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
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, Self, cast

from arimaa._base.errors import ParseError

_MAX_NESTING = 4
_DECOMPRESSORS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)


class Source(NamedTuple):
    name: str
    stream: IO[Any]
    # Whether it was found in a folder or archive, where other things than games may lie too.
    among_others: bool


class _Rewound(io.RawIOBase):
    """A stream from its start again, after `head` has been read from it."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            size = 2**62
        head, self._head = self._head[:size], self._head[size:]
        return head + self._rest.read(size - len(head)) if size > len(head) else head


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Reports damaged compression as a ParseError, and adds the file to one that lacks it."""
    try:
        yield
    except ParseError as error:
        raise ParseError(error.message, error.file or name, error.line) from None
    except _DAMAGE as error:
        if getattr(error, "errno", None) or isinstance(error, io.UnsupportedOperation):
            raise
        raise ParseError(f"the compressed data is damaged or cut short ({error})", name) from error


def _is_hidden(name: str) -> bool:
    parts = name.split("/")
    return any(part == "__MACOSX" or (part[:1] == "." and part not in "..") for part in parts)


def from_path(path: str, parents: tuple[str, ...] = ()) -> Iterator[Source]:
    if not os.path.isdir(path):
        with open(path, "rb") as file:
            yield from from_stream(Source(path, file, bool(parents)))
        return
    if (real := os.path.realpath(path)) in parents:
        return  # a link back up, to files that are being read anyway
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if not _is_hidden(entry.name) and (entry.is_file() or entry.is_dir()):
            yield from from_path(entry.path, (*parents, real))


def from_stream(source: Source, depth: int = 0) -> Iterator[Source]:
    name, stream, among_others = source
    if isinstance(stream.read(0), str):
        yield source
        return
    with blaming(name):
        if depth > _MAX_NESTING:
            raise ParseError(f"archives may be nested {_MAX_NESTING} deep at most")
        head = b""
        while len(head) < 512 and (more := stream.read(512 - len(head))):
            head += more
        whole = cast(IO[bytes], _Rewound(head, stream))
        if opener := next(
            (f for magic, f in _DECOMPRESSORS.items() if head.startswith(magic)), None
        ):
            with cast(Any, opener)(whole) as inner:
                yield from from_stream(Source(name, inner, among_others), depth + 1)
        elif head[257:262] == b"ustar":
            yield from _from_tar(name, whole, depth)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from _from_zip(name, stream, depth)
        else:
            yield Source(name, whole, among_others)


class _CheckedMember(tarfile.TarInfo):
    """The tarfile module would take a damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile, /) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("InvalidHeaderError", "TruncatedHeaderError"):
                raise ParseError(f"the tar file is damaged or cut short ({error})") from error
            raise


def _from_tar(name: str, stream: IO[bytes], depth: int) -> Iterator[Source]:
    # Reading past the end marker finds archives joined end to end, and verifies gzip's checksum.
    with tarfile.open(
        fileobj=stream, mode="r|", bufsize=2**16, tarinfo=_CheckedMember, ignore_zeros=True
    ) as tar:
        for member in tar:
            if (
                member.isfile()
                and not _is_hidden(member.name)
                and (inner := tar.extractfile(member))
            ):
                yield from from_stream(Source(f"{name}/{member.name}", inner, True), depth + 1)


def _from_zip(name: str, stream: IO[bytes], depth: int) -> Iterator[Source]:
    if not (isinstance(stream, zipfile.ZipExtFile) or (depth == 0 and stream.seekable())):
        raise ParseError("a zip file cannot be read from a pipe, or from inside a .gz or .tar")
    try:
        with zipfile.ZipFile(stream) as archive:
            for member in archive.infolist():
                if not member.filename.endswith("/") and not _is_hidden(member.filename):
                    with archive.open(member) as inner:
                        found = Source(f"{name}/{member.filename}", inner, True)
                        yield from from_stream(found, depth + 1)
    except ParseError:
        raise
    except (RuntimeError, ValueError) as error:
        raise ParseError(f"the zip file cannot be read ({error})") from error
