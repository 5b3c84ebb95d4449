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


def is_ours(content: bytes) -> bool:
    return content.startswith(_line(_FIRST_COLUMNS).rstrip())


def _cells(line: bytes) -> list[str]:
    return next(csv.reader([line.decode(errors="replace")]), [])


def with_row(content: bytes, row: Mapping[str, object]) -> bytes:
    """The file with this row last. It updates a last row that is from the same round."""
    header, *lines = content.splitlines() or [_line(_FIRST_COLUMNS)]
    columns = _cells(header)
    new = [name for name in row if name not in columns]
    if lines and lines[-1].startswith(f"{row['round']},".encode()):
        row = dict(zip(columns, _cells(lines.pop()), strict=False)) | dict(row)
    earlier = b"".join(line + b"," * len(new) + b"\n" for line in lines)
    return _line(columns + new) + earlier + _line(row.get(name, "") for name in columns + new)
