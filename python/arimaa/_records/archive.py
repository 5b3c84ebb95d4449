"""The game archive of arimaa.com: a table with a header row, as shipped or re-saved."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import suppress

from arimaa._base.errors import ParseError
from arimaa._records import tagging
from arimaa._records.game_text import GameText
from arimaa._records.lines import MAX_LINE

_MOVES = "movelist"
_MAX_ROW_LINES = 10_000


def header(line: str) -> tuple[str, list[str]] | None:
    """The delimiter and the column names, if this line is a header row."""
    if len(line) < 10_000 and _MOVES in line.lower():
        for delimiter in "\t,;|":
            fields = (field.strip().strip('\ufeff"').strip() for field in line.split(delimiter))
            names = [field.lower() for field in fields]
            if _MOVES in names and len(names) > 1:
                return delimiter, names
    return None


def _fields(line: str, lines: Iterator[tuple[int, str]], delimiter: str, width: int) -> list[str]:
    """Takes further lines while a quoted field is open. Raises csv.Error."""
    plain = line.split(delimiter)
    if '"' not in line:
        return plain

    def continued() -> Iterator[str]:
        yield line + "\n"
        for _, (_, more) in zip(range(_MAX_ROW_LINES), lines, strict=False):
            yield more + "\n"
        raise csv.Error(f"a row may span {_MAX_ROW_LINES:,} lines at most, and must end")

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    with suppress(csv.Error):
        quoted = next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
        if len(quoted) == width or len(plain) != width:
            return quoted
    # The archive as shipped has no quoting, so there a quote is just a character.
    if len(plain) == width and (delimiter == "\t" and not plain[-1].startswith('"')):
        return plain
    return next(csv.reader(continued(), delimiter=delimiter, skipinitialspace=True))


def _is_empty(line: str, delimiter: str) -> bool:
    return not line.replace(delimiter, "").replace('"', "").strip()


def games(lines: Iterator[tuple[int, str]], delimiter: str, names: list[str]) -> Iterator[GameText]:
    """The rows after the header. A later header, as in files joined together, replaces it."""
    for number, line in lines:
        if not line or (_is_empty(line[:99], delimiter) and _is_empty(line, delimiter)):
            continue
        if len(line) < 1000:
            if line.startswith(("#", "```")):
                continue
            if again := header(line):
                delimiter, names = again
                continue
        try:
            fields = _fields(line, lines, delimiter, len(names))
        except csv.Error as error:
            raise ParseError(f"a quoted field does not end ({error})", line=number) from None
        tags = dict(zip(names, map(str.strip, fields), strict=False))
        game = GameText(tags, tags.pop(_MOVES, ""), number)
        tags.pop("", None)
        # Spreadsheets may drop empty fields at the end. Moves that come last may be cut short.
        cut_short = len(fields) < len(names) and len(fields) <= names.index(_MOVES) + 1
        if cut_short or any(map(str.strip, fields[len(names) :])):
            game.problem = f"the row has {len(fields)} fields, and the header {len(names)}"
        elif not game.moves and not tagging.outcome(tags, None):
            game.problem = "the row has neither moves nor a result"
        elif len(fields) < len(names):
            tags.update(dict.fromkeys(filter(None, names[len(fields) :]), ""))
        yield game
