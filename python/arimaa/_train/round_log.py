"""A run's rounds.csv, which has a row for each round."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Mapping

NAME = "rounds.csv"
_FIRST_COLUMNS = ["round", "teacher", "minutes", "core_hours"]


def _line(cells: Iterable[object]) -> bytes:
    rounded = (float(f"{x:.6g}") if isinstance(x, float) else x for x in cells)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(rounded)
    return text.getvalue().encode()


def with_row(content: bytes, row: Mapping[str, object]) -> bytes | None:
    """The file with this row last, in place of any from the same round. None if it is not ours."""
    header, *lines = content.splitlines(keepends=True) or [_line(_FIRST_COLUMNS)]
    columns = next(csv.reader([header.decode(errors="replace")]), [])
    if columns[: len(_FIRST_COLUMNS)] != _FIRST_COLUMNS:
        return None
    if new := [name for name in row if name not in columns]:
        header = header.rstrip(b"\r\n") + b"," + _line(new)
    if lines and lines[-1].startswith(f"{row['round']},{row['teacher']},".encode()):
        lines.pop()
    kept = b"".join([header, *lines]).rstrip(b"\r\n") + b"\n"
    return kept + _line(row.get(name, "") for name in columns + new)
