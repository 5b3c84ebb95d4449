"""The file of puzzles: a table with a header row, which a spreadsheet can edit."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import IO

from arimaa._base import checks
from arimaa._base.errors import ParseError
from arimaa._base.files import check_ending, write_whole
from arimaa._base.pickles import public
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._puzzles.puzzle import Puzzle, as_list
from arimaa._streams.sources import STDIN, standard_input
from arimaa._streams.text import MAX_LINE, read_lines

COLUMNS = ("position", "kind", "solutions", "source")
_MAX_PUZZLES = 100_000
# A spreadsheet would take text that begins like this for a formula, so a quote goes before it.
_FORMULA = re.compile(r"'*[-=+@]")


def check_count(puzzles: int) -> None:
    if puzzles > _MAX_PUZZLES:
        raise ValueError(f"a file may have {_MAX_PUZZLES:,} puzzles at most")


def without_formula(cell: str) -> str:
    """A cell that a spreadsheet shows as text."""
    return "'" * bool(_FORMULA.match(cell)) + cell


def kind_named(text: str) -> str:
    """A kind of puzzle as people type it, such as "Defense" or "win-in-two"."""
    return " ".join(re.split(r"[\s_-]+", text.strip().lower())).replace("defense", "defence")


def cells_of(puzzle: Puzzle) -> list[str]:
    """A puzzle's row. Raises ValueError if that could not be read back."""
    longest = min(csv.field_size_limit(), MAX_LINE) // 8
    if len(puzzle.source) > longest:
        raise ValueError(f"a puzzle's source may have {longest:,} characters at most")
    if not puzzle.solutions:
        raise ValueError(f"no move solves {puzzle!r}")
    source = without_formula(puzzle.source)
    solutions = " | ".join(map(str, puzzle.solutions))
    side, squares = puzzle.board.short().split(" ", 1)
    position = f"{puzzle.board.move_number}{side} {squares.replace(' ', '.')}"
    # Reading finds the solutions again, so a list too long for a cell can be left out.
    return [position, puzzle.kind, solutions if len(solutions) < longest else "", source]


def delimiter_for(path: str) -> str:
    check_ending(path, "a table", ".tsv", ".csv")
    return "," if path.lower().endswith(".csv") else "\t"


def table_text(rows: Iterable[Sequence[str]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


@public
def write_puzzles(puzzles: Iterable[Puzzle], path: Path) -> None:
    """Write puzzles as a table, which a spreadsheet can edit.

    Args:
        puzzles: The puzzles to write.
        path: The file. It has commas if its name ends in .csv, and otherwise tabs.

    Raises:
        FileExistsError: The file has other content.
    """
    name, listed = checks.path(path), as_list(puzzles)
    check_count(len(listed))
    text = table_text([COLUMNS, *map(cells_of, listed)], delimiter_for(name))
    if os.path.isfile(name):
        with open(name, "rb") as file:
            if not text.startswith(file.read(len(text) + 1)):
                raise FileExistsError(f"{name} holds something else; remove it, or choose another")
    write_whole(name, text)


def _puzzle(cells: Mapping[str, str]) -> Puzzle:
    source = cells.get("source", "")
    if source.startswith("'") and _FORMULA.match(source):
        source = source[1:]
    kind = kind_named(cells.get("kind", ""))
    puzzle = Puzzle(Board.parse(cells.get("position", "")), kind, source)
    if not puzzle.solutions:
        raise ValueError(f"no move solves this {kind} puzzle")
    for move in filter(str.strip, cells.get("solutions", "").split("|")):
        if not puzzle.accepts(move):
            raise ValueError(f"{move.strip()} does not solve this {kind} puzzle")
    return puzzle


def _header(lines: Iterator[tuple[int, str]]) -> tuple[int, list[str], str]:
    """The header's line number, its names, and the delimiter that it shows."""
    for number, line in lines:
        for delimiter in "\t,;":
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))]
            if {"position", "kind"} <= set(names):
                return number, names, delimiter
    raise ParseError("found no header row with the columns position and kind")


def read_rows(file: IO[bytes], name: str) -> list[tuple[int, dict[str, str]]]:
    """Each row below the header, with the line on which it begins. Raises ParseError."""
    rows: list[tuple[int, dict[str, str]]] = []
    lines, number = read_lines(file), None
    try:
        first, names, delimiter = _header(lines)
        number = first + 1
        # Unless it is strict, a quote that is never closed hides all the rows below it.
        reader = csv.reader((f"{text}\n" for _, text in lines), delimiter=delimiter, strict=True)
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and [cell.lower() for cell in cells] != names:
                rows.append((number, dict(zip(names, cells, strict=False))))
                check_count(len(rows))
            number = first + reader.line_num + 1
    except ParseError as error:
        raise ParseError(error.message, name, error.line) from None
    except csv.Error as error:
        message = f"a quote is out of place, or a cell is too long ({error})"
        raise ParseError(message, name, number) from None
    except ValueError as error:
        raise ParseError(str(error), name, number) from None
    return rows


@public
def read_puzzles(path: Path) -> list[Puzzle]:
    """Read a table with the columns position and kind, and perhaps solutions and source.

    The solutions are found anew from the rules.

    Args:
        path: The file. The name "-" stands for standard input.

    Raises:
        ParseError: A row cannot be read, or its puzzle has no solution or lists a wrong one. The
            error has the line.
    """
    name, puzzles = checks.path(path), []
    with nullcontext(standard_input()) if path == STDIN else open(name, "rb") as file:
        rows = read_rows(file, name)
    for number, cells in rows:
        try:
            puzzles.append(_puzzle(cells))
        except ValueError as error:
            message = error.message if isinstance(error, ParseError) else str(error)
            raise ParseError(message, name, number) from None
    return puzzles
