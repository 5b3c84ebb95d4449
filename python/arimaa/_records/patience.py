"""How much a compressed file may unpack to without giving games."""

from __future__ import annotations

from arimaa._records.game_text import TooLongError

# The unit is the work of reading a line. A spreadsheet may save 1,048,576 empty ones.
_AT_FIRST = 2**21
BYTES_IN_A_LINE = 256
TAR_BLOCK = 4
FILE = 20
BAD_GAME = 200


class Patience:
    """It is spent on what is unpacked, and grows with each packed byte and each game."""

    def __init__(self) -> None:
        self._left: float = _AT_FIRST

    def earn(self, lines: float) -> None:
        self._left += lines

    def spend(self, lines: float) -> None:
        self._left -= lines
        if self._left < 0:
            megabytes = _AT_FIRST * BYTES_IN_A_LINE >> 20
            raise TooLongError(
                f"it unpacks to more than {_AT_FIRST:,} lines or {megabytes} MB beyond what its "
                "size and its games explain; unpack it first to read it all"
            )
