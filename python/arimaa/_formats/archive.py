"""The game archive of arimaa.com: a table with a header row, as shipped or re-saved."""

from __future__ import annotations

import csv
import itertools
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from arimaa._base.errors import ParseError
from arimaa._formats import tagging
from arimaa._formats.game_text import GameText
from arimaa._streams.text import MAX_LINE

_MOVES = "movelist"
_MAX_ROW_LINES = 10_000
_FIELD_LIMIT_LOCK = threading.RLock()


def header(line: str) -> tuple[str, list[str]] | None:
    """The delimiter and the column names, if this line is a header row."""
    if len(line) < 10_000 and _MOVES in line.lower():
        for delimiter in "\t,;|":
            fields = (field.strip().strip('\ufeff"').strip() for field in line.split(delimiter))
            names = [field.lower() for field in fields]
            if _MOVES in names and len(names) > 1:
                return delimiter, names
    return None


def _csv_row(lines: Iterable[str], delimiter: str, *, strict: bool) -> list[str]:
    """The first row of CSV text. The process's limit on a field is raised only while it is read."""
    with _FIELD_LIMIT_LOCK:
        usual_limit = csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        try:
            return next(
                csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
            )
        finally:
            csv.field_size_limit(usual_limit)


def _fields(line: str, lines: Iterator[tuple[int, str]], delimiter: str, width: int) -> list[str]:
    """The fields of a row in a table of `width` columns. Raises csv.Error.

    Further lines are taken from `lines` while a quoted field is open.
    """
    plain = line.split(delimiter)
    if '"' not in line:
        return plain

    def continued() -> Iterator[str]:
        yield line + "\n"
        for _, more in itertools.islice(lines, _MAX_ROW_LINES):
            yield more + "\n"
        raise csv.Error(f"a row may span {_MAX_ROW_LINES:,} lines at most, and must end")

    with suppress(csv.Error):
        quoted = _csv_row([line], delimiter, strict=True)
        if len(quoted) == width or len(plain) != width:
            return quoted
    # The archive as shipped has no quoting, so there a quote is just a character.
    if len(plain) == width and (delimiter == "\t" and not plain[-1].startswith('"')):
        return plain
    return _csv_row(continued(), delimiter, strict=False)


def _is_empty(line: str, delimiter: str) -> bool:
    return not line.replace(delimiter, "").replace('"', "").strip()


def games(lines: Iterator[tuple[int, str]], delimiter: str, names: list[str]) -> Iterator[GameText]:
    """A game for each row after the header. Files joined together may have further headers."""
    for number, line in lines:
        # Looking at the start first spares copying every long row.
        if not line or (_is_empty(line[:99], delimiter) and _is_empty(line, delimiter)):
            continue
        if len(line) < 1000:
            if line.startswith(("#", "```")):
                continue
            if new_header := header(line):
                delimiter, names = new_header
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
