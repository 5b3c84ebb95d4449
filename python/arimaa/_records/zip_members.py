"""A zip file's members, unpacked a little at a time."""

from __future__ import annotations

import bz2
import copy
import io
import lzma
import os
import zipfile
import zlib
from typing import IO, cast

from arimaa._records.patience import BYTES_IN_A_LINE, Patience

_MOST_AT_ONCE = 2**26
_HAS_END_MARKER = 2


class _Headed(io.RawIOBase):
    """A zip's LZMA stream, with the header of an .lzma file in place of its own."""

    def __init__(self, packed: IO[bytes], size: int) -> None:
        self._packed = packed
        self._head = packed.read(9)[4:] + size.to_bytes(8, "little")

    def read(self, size: int = -1) -> bytes:
        head, self._head = self._head, b""
        return head or self._packed.read(size)


class Member(io.RawIOBase):
    """The zipfile module unpacks whatever it has read of bzip2 or LZMA, however much that makes."""

    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo, patience: Patience) -> None:
        self._archive, self._info, self._patience = archive, info, patience
        self._rewind()

    def _rewind(self) -> None:
        info, self._place, self._checksum = self._info, 0, 0
        if info.compress_type not in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
            self._stream = self._archive.open(info)
            return
        stored = copy.copy(info)
        stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
        del stored.CRC
        packed = self._archive.open(stored)
        if info.compress_type == zipfile.ZIP_BZIP2:
            self._stream = bz2.open(packed)  # noqa: SIM115
        else:
            size = 2**64 - 1 if info.flag_bits & _HAS_END_MARKER else info.file_size
            headed = cast(IO[bytes], _Headed(packed, size))
            self._stream = lzma.open(headed, format=lzma.FORMAT_ALONE)  # noqa: SIM115

    def read(self, size: int = -1) -> bytes:
        """Only a zip inside it is read with sizes that come from the file."""
        size = max(self._info.file_size - self._place, 0) if size < 0 else size
        if size > _MOST_AT_ONCE:
            raise zipfile.BadZipFile("a zip inside it has too large a directory")
        data = self._stream.read(size)
        self._place, self._checksum = self._place + len(data), zlib.crc32(data, self._checksum)
        if len(data) < size and self._checksum != self._info.CRC:
            raise zipfile.BadZipFile(f"the checksum of {self._info.filename} is wrong")
        return data

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = max(offset + (0, self._place, self._info.file_size)[whence], 0)
        if target < self._place:
            self._stream.close()
            self._rewind()
        while skipped := len(self.read(min(target - self._place, 2**20))):
            self._patience.spend(skipped / BYTES_IN_A_LINE)
        return self._place

    def close(self) -> None:
        if hasattr(self, "_stream"):
            self._stream.close()
        super().close()
