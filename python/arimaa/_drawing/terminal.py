"""A board as text for a terminal, in ASCII, and in 256 colours where those are wanted."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Sequence
from typing import TextIO

from arimaa._base import system
from arimaa._base.types import Color
from arimaa._drawing.board import FILES, TRAPS
from arimaa._drawing.protocols import Board

# Every square sets its own background, so the board reads the same in light and dark terminals.
_PIECE = {Color.GOLD: "1;38;5;16;48;5;220", Color.SILVER: "1;38;5;231;48;5;239"}
_EMPTY, _TRAP = "38;5;244;48;5;230", "38;5;52;48;5;137"


def wants_color(stream: TextIO) -> bool:
    """Whether it is a terminal that shows colours, and NO_COLOR does not forbid them."""
    is_able = "WT_SESSION" in os.environ or "TERM" in os.environ or not system.IS_WINDOWS
    is_refused = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return stream.isatty() and is_able and not is_refused


def _square(board: Board, square: str, has_moved: bool, colored: bool) -> str:
    """Three characters: a frozen piece has *, and another that has just moved has brackets."""
    if piece := board[square]:
        shape = " {}*" if board.is_frozen(square) else "[{}]" if has_moved else " {} "
        text, paint = shape.format(piece), _PIECE[piece.color]
    else:
        text, paint = (" x ", _TRAP) if square in TRAPS else (" . ", _EMPTY)
    return f"\x1b[{paint}m{text}\x1b[0m" if colored else text


def board_text(
    board: Board, side: Color, moved: Collection[str | None], beside: Sequence[str], colored: bool
) -> str:
    """The board with `side` at the bottom, and up to eight lines of text beside it."""
    order = 1 if side == Color.GOLD else -1
    files, lines = FILES[::order], []
    for rank, words in itertools.zip_longest("87654321"[::order], beside, fillvalue=""):
        row = (_square(board, file + rank, file + rank in moved, colored) for file in files)
        lines.append(f" {rank} {''.join(row)}   {words}".rstrip())
    return "\n".join([*lines, f"    {'  '.join(files)}"])
