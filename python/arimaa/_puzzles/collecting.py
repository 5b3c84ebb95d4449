"""Collecting the puzzles of many games into a table, game by game, so that the job can resume.

The column `job` has the number of a row's game in the input, and a checksum of the kinds wanted and
of all the games up to that one.
"""

from __future__ import annotations

import io
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

from arimaa._base.appending import AppendedFile, refusal
from arimaa._base.progress import progress_bar
from arimaa._core import Board
from arimaa._puzzles.files import COLUMNS, cells_of, check_count, read_rows, table_text
from arimaa._puzzles.finding import puzzles_in
from arimaa._records.game import Game

HEADER = table_text([[*COLUMNS, "job"]])


def _with_jobs(games: Iterable[Game], kinds: set[str]) -> Iterator[tuple[int, Game, str]]:
    checksum = zlib.crc32(",".join(sorted(kinds)).encode())
    for number, game in enumerate(games, 1):
        checksum = zlib.crc32(game.pgn().encode(errors="backslashreplace"), checksum)
        yield number, game, f"{number}#{checksum:08x}"


def _add_puzzles(
    jobs: Iterable[tuple[int, Game, str]],
    kinds: set[str],
    found: dict[str, str],
    write: Callable[[bytes], object],
) -> None:
    """Writes the puzzles whose positions `found` lacks, and adds those to it with their kinds."""
    with progress_bar(None, None, "puzzles") as bar:
        for number, game, job in jobs:
            rows = []
            for puzzle in puzzles_in(game, number, kinds):
                if (position := puzzle.board.short()) not in found:
                    found[position] = puzzle.kind
                    rows.append([*cells_of(puzzle), job])
            check_count(len(found))
            if rows:
                write(table_text(rows))
            bar.update()


def stream_puzzles(
    games: Iterable[Game], kinds: set[str], write: Callable[[bytes], object]
) -> None:
    write(HEADER)
    _add_puzzles(_with_jobs(games, kinds), kinds, {}, write)


def collect_puzzles(games: Iterable[Game], kinds: set[str], out: str) -> Counter[str]:
    """Adds the puzzles that the file `out` lacks, and gives how many of each kind it then has."""
    with closing(AppendedFile(out, "puzzles")) as log:
        log.file.seek(0)
        if (head := log.file.read(len(HEADER))) not in (b"", HEADER):
            raise refusal(out, "something other than a search for puzzles")
        stored = head + log.file.readall()
        rows = [cells for _, cells in read_rows(io.BytesIO(stored or HEADER), out)]
        jobs = _with_jobs(games, kinds)
        # A person may have sorted the rows, or added some.
        left = {row["job"] for row in rows if row.get("job")}
        while left:
            if (done := next(jobs, None)) is None:
                raise refusal(out, "the puzzles of other games, or of other kinds")
            left.discard(done[2])
        found = {Board.parse(row["position"]).short(): row.get("kind", "") for row in rows}
        log.append(b"\n" * (not stored.endswith(b"\n")) if stored else HEADER)
        _add_puzzles(jobs, kinds, found, log.append)
    return Counter(found.values())
