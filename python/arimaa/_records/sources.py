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
from typing import IO, Any, NamedTuple, Self, cast

from arimaa._base.errors import ParseError
from arimaa._records import patience as costs
from arimaa._records.patience import Patience
from arimaa._records.zip_members import Member

_MAX_NESTING = 4
_MAX_TAR_HEADER = 2**15
_LONG_HEADERS = b"LKxXg"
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
    name: str
    stream: IO[Any]
    # Whether it was found in a folder or archive, where other things than games may lie too.
    among_others: bool
    # That of the outermost file, if this one is packed.
    patience: Patience | None = None


class _Rewound(io.RawIOBase):
    """A stream from its start again, after `head` has been read from it. It reports its bytes."""

    def __init__(self, head: bytes, rest: IO[bytes], report: Callable[[int], None]) -> None:
        self._head, self._rest, self._report = head, rest, report

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            size = 2**62
        head, self._head = self._head[:size], self._head[size:]
        data = head + self._rest.read(size - len(head)) if size > len(head) else head
        self._report(len(data))
        return data


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Reports damaged compression as a ParseError, and adds the file to one that lacks it."""
    try:
        yield
    except ParseError as error:
        raise ParseError(error.message, error.file or name, error.line) from None
    except (OSError, *_DAMAGE) as error:
        if not isinstance(error, _DAMAGE) and error.args != _BZIP2_DAMAGE:
            raise
        raise ParseError(f"the compressed data is damaged or cut short ({error})", name) from error


@contextmanager
def _unpacking() -> Iterator[None]:
    """A file chooses the size of its own dictionary, and the length of a chain of tar headers."""
    try:
        yield
    except (MemoryError, RecursionError):
        raise ParseError("unpacking it takes too much memory") from None


@contextmanager
def _opening_zip() -> Iterator[None]:
    """The zipfile module raises built-in errors for a password, an unknown method or a bad name."""
    try:
        yield
    except ParseError:
        raise
    except (RuntimeError, ValueError) as error:
        raise ParseError(f"the zip file cannot be read ({error})") from error


def _is_hidden(name: str) -> bool:
    parts = name.split("/")
    return any(part == "__MACOSX" or (part[:1] == "." and part not in "..") for part in parts)


def files_in(path: str, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, bool]]:
    """Each file's path, and whether it was found in a folder."""
    if not os.path.isdir(path) or (parents and not os.access(path, os.R_OK)):
        yield path, bool(parents)
        return
    if (real := os.path.realpath(path)) in parents:
        return  # a link back up, to files that are being read anyway
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if not _is_hidden(entry.name) and (os.path.isfile(entry) or os.path.isdir(entry)):
            yield from files_in(entry.path, (*parents, real))


def from_stream(source: Source, depth: int = 0) -> Iterator[Source]:
    name, stream, among_others, outer = source
    if isinstance(stream.read(0), str):
        yield source
        return
    patience = outer or Patience()

    def report(size: int) -> None:
        if outer:
            patience.spend(size / costs.BYTES_IN_A_LINE)
        else:
            patience.earn(size)

    with blaming(name), _unpacking():
        if depth > _MAX_NESTING:
            raise ParseError(f"archives may be nested {_MAX_NESTING} deep at most")
        patience.spend(costs.FILE)
        head = b""
        while len(head) < 512 and (more := stream.read(512 - len(head))):
            head += more
        whole = cast(IO[bytes], _Rewound(head, stream, report))
        if opener := next(
            (f for magic, f in _DECOMPRESSORS.items() if head.startswith(magic)), None
        ):
            with cast(Any, opener)(whole) as inner:
                yield from from_stream(Source(name, inner, among_others, patience), depth + 1)
        elif head[257:262] == b"ustar":
            yield from _from_tar(name, whole, depth, patience)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            if not (isinstance(stream, Member) or (depth == 0 and stream.seekable())):
                raise ParseError(
                    "a zip file cannot be read from a pipe, or from inside a .gz or .tar"
                )
            report(stream.seek(0, os.SEEK_END) if depth == 0 else 0)
            yield from _from_zip(name, stream, depth, patience)
        else:
            yield Source(name, whole, among_others, outer)


def _from_tar(name: str, stream: IO[bytes], depth: int, patience: Patience) -> Iterator[Source]:
    class Checked(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile, /) -> Self:
            """The tarfile module would take a damaged header for the end of the archive."""
            patience.spend(costs.TAR_BLOCK)
            try:
                return super().fromtarfile(archive)
            except tarfile.HeaderError as error:
                if type(error).__name__ in ("InvalidHeaderError", "TruncatedHeaderError"):
                    raise ParseError(f"the tar file is damaged or cut short ({error})") from error
                raise

        def _proc_member(self, archive: tarfile.TarFile) -> Any:
            """The hook that tarfile gives subclasses. It reads a long header whole."""
            patience.spend(costs.FILE)
            if self.type in _LONG_HEADERS:
                if not 0 <= self.size <= _MAX_TAR_HEADER:
                    raise ParseError(f"a tar header may have {_MAX_TAR_HEADER:,} bytes at most")
                # Some Pythons take quadratic time over one.
                patience.spend(self.size**2 >> 11)
            elif self.type == tarfile.GNUTYPE_SPARSE or self.size < 0:
                self._proc_gnusparse_10()
            return super()._proc_member(archive)  # type: ignore[misc]

        def _proc_gnusparse_10(self, *arguments: object) -> None:
            """Its map of holes has no bound, and no text has holes."""
            raise ParseError("a tar file with a sparse member cannot be read")

    # Reading past the end marker finds archives joined end to end, and verifies gzip's checksum.
    with tarfile.open(
        fileobj=stream, mode="r|", bufsize=2**16, tarinfo=Checked, ignore_zeros=True
    ) as tar:
        for member in iter(tar.next, None):
            vars(tar)["members"].clear()
            if (
                member.isfile()
                and not _is_hidden(member.name)
                and (inner := tar.extractfile(member))
            ):
                found = Source(f"{name}/{member.name}", inner, True, patience)
                yield from from_stream(found, depth + 1)


def _from_zip(name: str, stream: IO[bytes], depth: int, patience: Patience) -> Iterator[Source]:
    with _opening_zip():
        archive = zipfile.ZipFile(stream)
    with archive:
        for member in archive.infolist():
            if not member.filename.endswith("/") and not _is_hidden(member.filename):
                with _opening_zip():
                    inner = cast(IO[bytes], Member(archive, member, patience))
                with inner:
                    found = Source(f"{name}/{member.filename}", inner, True, patience)
                    yield from from_stream(found, depth + 1)
