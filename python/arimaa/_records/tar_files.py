"""The members of a tar archive, read from a stream in one pass and in bounded memory."""

from __future__ import annotations

import io
import os
import tarfile
from collections.abc import Callable, Iterator
from typing import IO, cast

from arimaa._base.errors import ParseError
from arimaa._records.budget import FILE_COST, TAR_BLOCK_COST, DecompressionBudget

_MAX_HEADER = 2**15
_BLOCK = 512
_PADDING = bytes(_BLOCK)


def _damaged(reason: object) -> ParseError:
    return ParseError(f"the tar file is damaged or cut short ({reason})")


class _Entry(io.RawIOBase):
    """One member's headers and data, which `tarfile` opens as if they began an archive.

    On a whole archive, `tarfile` would remember every member, and would take a damaged header for
    the end. It also reads long names and sparse maps of any size, so `read` limits those.
    """

    def __init__(self, first_block: bytes, stream: IO[bytes], budget: DecompressionBudget) -> None:
        self._unread = io.BytesIO(first_block)
        self._stream = stream
        self._budget = budget
        self._position = 0
        self.in_headers = True

    def read(self, size: int = -1) -> bytes:
        if self.in_headers:
            # Besides a long name, there is a block that announces it and the member's own block.
            if not 0 <= size <= _MAX_HEADER + 2 * _BLOCK - self._position:
                raise ParseError(f"a tar header may have {_MAX_HEADER:,} bytes at most")
            # Some Pythons take quadratic time to parse a long header.
            self._budget.spend(TAR_BLOCK_COST + max(size - _BLOCK, 0) ** 2 / 2048)
        data = self._unread.read(size)
        data += self._stream.read(size - len(data))
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Skips forward to an absolute offset."""
        while self._position < offset:
            if not self.read(min(offset - self._position, 2**20)):
                raise _damaged("unexpected end of data")
        return self._position


def members(
    stream: IO[bytes], budget: DecompressionBudget, skip: Callable[[str], bool]
) -> Iterator[tuple[str, IO[bytes]]]:
    """Each regular file's name and content, which can be read until the next is asked for."""
    # Reading past the end marker finds archives joined end to end, and verifies gzip's checksum.
    while block := stream.read(_BLOCK):
        if block == _PADDING:
            budget.spend(TAR_BLOCK_COST)
            continue
        budget.spend(FILE_COST)
        entry = _Entry(block, stream, budget)
        try:
            archive = tarfile.TarFile(fileobj=entry)
        except ParseError:
            raise
        except (tarfile.TarError, ValueError, IndexError) as error:
            # The built-in errors come from a malformed sparse map.
            raise _damaged(error) from error
        entry.in_headers = False
        member = archive.next()
        if member is None or member.size < 0:
            raise _damaged("invalid header")
        if member.issparse():
            raise ParseError("a tar file with a sparse member cannot be read")
        if member.isdir() or member.issym() or member.islnk() or member.isdev():
            continue  # no data follows these, whatever their size says
        padded_end = entry.tell() + member.size + -member.size % _BLOCK
        if member.isfile() and not skip(member.name):
            yield member.name, cast(IO[bytes], archive.extractfile(member))
        entry.seek(padded_end)
