"""Files of positions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO

from arimaa._base.errors import ParseError
from arimaa._core import Board
from arimaa._formats.game_text import PLACEMENT, label
from arimaa._formats.line_kinds import begins_game
from arimaa._streams.sources import naming_file
from arimaa._streams.text import read_lines

NO_POSITION = 'found no position, as a diagram, as "g [64 squares]" or as "Ra1 ra8 g"'

_SHORT_FORM = re.compile(r"(?<![^\s,;\"'])" + label(r"\d{0,9}") + r"\s{0,9}\[[^\]]{0,200}\]?")
# How many characters are kept of a line in or above a diagram.
_LONGEST_KEPT = 10_000
_STRAY = "this line holds no position; begin a comment with #"
_RANK = re.compile(r"\s*[1-8]\s*\|")


def _lacks_bracket(line: str) -> bool:
    """Whether a line is a short form without its opening bracket, not a title or a header."""
    squares = re.search(r"[ .xXEMHDCRemhdcr]{60}", line)
    return bool(
        squares and "[" not in line and len(re.findall("[Rr]", line[squares.start() :][:70])) > 1
    )


def is_piece_list(text: str) -> bool:
    """Whether a text is meant as a piece list, like "Ra1 Ed4 ra8 s", even with one word amiss."""
    words = text[:_LONGEST_KEPT].split()
    pieces = sum(bool(re.fullmatch(PLACEMENT, word)) for word in words)
    if pieces < 2 or begins_game(text):
        return False
    return len(words) - pieces <= (2 if words[-1].lower() in ("g", "s", "w", "b") else 1)


def _one_line_positions(line: str, uncommented: str) -> list[str]:
    """The short forms on a line, or else the line itself if it is a piece list."""
    pieces = line.partition("#")[0].strip().strip('\ufeff",;')
    return _SHORT_FORM.findall(uncommented) or ([pieces] if is_piece_list(pieces) else [])


def _texts(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The text of each position, and the line that it begins on."""
    # The latest lines, which may be a diagram's, and how many of its ranks they have.
    recent: list[str] = []
    ranks = number = 0
    # In a list of positions, a line that holds none is a mistake, unless a diagram follows it.
    in_list = False
    stray_error = None
    for number, line in lines:
        uncommented = re.sub(r"(^|\])[^\[\]#\w]*#.*", r"\1", line)
        if not ranks and (shorts := _one_line_positions(line, uncommented)):
            if stray_error:
                break
            recent, in_list = [], True
            yield from ((number, short) for short in shorts)
        elif not ranks and re.search(r"\[[ .*xXEMHDCRemhdcr]{60,}", uncommented):
            raise ParseError("expected the side to move, g or s, before the squares", line=number)
        else:
            recent = [*recent[-99:], line[:_LONGEST_KEPT]]
            ranks += bool(_RANK.match(line))
            if ranks:
                in_list, stray_error = False, None
            elif _lacks_bracket(uncommented):
                raise ParseError(_STRAY, line=number)
            elif in_list and re.search(r"\w", uncommented) and line.strip() not in ("go", "stop"):
                stray_error = stray_error or ParseError(
                    NO_POSITION if begins_game(line) else _STRAY, line=number
                )
            if ranks == 8:
                yield number + 1 - len(recent), "\n".join(recent)
                recent, ranks = [], 0
            elif re.fullmatch(r"\s*h\s*g\s*f\s*e\s*d\s*c\s*b\s*a\s*", line, re.IGNORECASE):
                raise ParseError("files must run from a on the left to h", line=number)
    if stray_error:
        raise stray_error
    if ranks:
        yield number + 1 - len(recent), "\n".join(recent)


def read_positions(file: IO[bytes]) -> list[Board]:
    """The diagrams, piece lists and short forms. A short form may be a field of a table's row."""
    boards = []
    with naming_file(str(file.name)):
        for first, text in _texts(read_lines(file)):
            try:
                boards.append(Board.parse(text))
            except ParseError as error:
                line = first + (error.line or text.count("\n") + 1) - 1
                raise ParseError(error.message, line=line) from None
        if not boards:
            raise ParseError(NO_POSITION)
    return boards
