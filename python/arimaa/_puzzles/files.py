"""The file of puzzles: a table with a header row, which a spreadsheet can edit."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping

from arimaa._base import checks
from arimaa._base.errors import ParseError
from arimaa._base.files import write_whole
from arimaa._base.public import public
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._puzzles.puzzle import Puzzle, as_list
from arimaa._records.lines import MAX_LINE, read_lines

_COLUMNS = ("position", "kind", "solutions", "source")
_MAX_PUZZLES = 100_000
# A spreadsheet would take text that begins like this for a formula, so a quote goes before it.
_FORMULA = re.compile(r"'*[-=+@]")


def puzzles_text(puzzles: Iterable[Puzzle]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(_COLUMNS)
    for puzzle in puzzles:
        position = f"{puzzle.board.move_number}{puzzle.board.short()[:2]}"
        position += puzzle.board.short()[2:].replace(" ", ".")
        source = "'" * bool(_FORMULA.match(puzzle.source)) + puzzle.source
        solutions = " | ".join(map(str, puzzle.solutions))
        # Reading finds the solutions again, so a list too long for a cell can be left out.
        fits = len(solutions) < min(csv.field_size_limit(), MAX_LINE) // 4
        writer.writerow([position, puzzle.kind, solutions if fits else "", source])
    return text.getvalue().encode(errors="backslashreplace")


@public
def write_puzzles(puzzles: Iterable[Puzzle], path: Path) -> None:
    """Write puzzles as a tab-separated table. A file with other content is a FileExistsError."""
    (name,), text = checks.paths([path]), puzzles_text(as_list(puzzles))
    if os.path.isfile(name):
        with open(name, "rb") as file:
            if not text.startswith(file.read(len(text) + 1)):
                raise FileExistsError(f"{name} holds something else; remove it, or choose another")
    write_whole(name, text)


def _puzzle(cells: Mapping[str, str]) -> Puzzle:
    source = cells.get("source", "")
    if source.startswith("'") and _FORMULA.match(source):
        source = source[1:]
    kind = " ".join(cells.get("kind", "").lower().split())
    puzzle = Puzzle(Board.parse(cells.get("position", "")), kind, source)
    if not puzzle.solutions:
        raise ValueError(f"no move solves this {kind} puzzle")
    for move in filter(str.strip, cells.get("solutions", "").split("|")):
        if not puzzle.accepts(move):
            raise ValueError(f"{move.strip()} does not solve this {kind} puzzle")
    return puzzle


def _rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header with its line number. The header also shows the delimiter."""
    for first, line in lines:
        for delimiter in "\t,;":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))]
            if {"position", "kind"} <= set(names):
                reader = csv.reader((f"{text}\n" for _, text in lines), delimiter=delimiter)
                for row in reader:
                    cells = [cell.strip() for cell in row]
                    if any(cells) and [cell.lower() for cell in cells] != names:
                        yield first + reader.line_num, dict(zip(names, cells, strict=False))
                return
    raise ParseError("found no header row with the columns position and kind")


@public
def read_puzzles(path: Path) -> list[Puzzle]:
    """Read a table with the columns position and kind, and perhaps solutions and source.

    The solutions are found anew from the rules. Raises ParseError with the line, also for a puzzle
    that has no solution or lists a wrong one.
    """
    (name,), number = checks.paths([path]), None
    try:
        with open(name, "rb") as file:
            rows = []
            for row in _rows(read_lines(file)):
                rows.append(row)
                if len(rows) > _MAX_PUZZLES:
                    raise ParseError(f"a file may have {_MAX_PUZZLES:,} puzzles at most")
        puzzles = []
        for number, cells in rows:  # noqa: B007 (an error names the line)
            puzzles.append(_puzzle(cells))
    except ParseError as error:
        raise ParseError(error.message, name, number or error.line) from None
    except (ValueError, csv.Error) as error:
        raise ParseError(str(error), name, number) from None
    return puzzles
