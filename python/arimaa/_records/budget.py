"""The guard against decompression bombs: small files that unpack to endless work."""

from __future__ import annotations

from arimaa._records.game_text import TooLongError

# Costs are in lines: the unit is the work of reading one. The initial budget leaves room for the
# 1,048,576 empty rows that a spreadsheet may save.
INITIAL_LINES = 2**21
BYTES_PER_LINE = 256
TAR_BLOCK_COST = 4
FILE_COST = 20
BAD_GAME_COST = 200


class DecompressionBudget:
    """How much work one file may still cause.

    Whatever is unpacked from the file is charged to it. Each byte of the file itself, and each
    game that replays, adds to it, so a file that really holds games never runs out.
    """

    def __init__(self) -> None:
        self._lines_left: float = INITIAL_LINES

    def earn(self, lines: float) -> None:
        self._lines_left += lines

    def spend(self, lines: float) -> None:
        """Raises TooLongError once the budget is used up."""
        self._lines_left -= lines
        if self._lines_left < 0:
            megabytes = INITIAL_LINES * BYTES_PER_LINE >> 20
            raise TooLongError(
                f"it unpacks to more than {INITIAL_LINES:,} lines or {megabytes} MB beyond what "
                "its size and its games explain; unpack it first to read it all"
            )

    def spend_bytes(self, count: int) -> None:
        self.spend(count / BYTES_PER_LINE)
