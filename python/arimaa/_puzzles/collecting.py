"""Collecting the puzzles of many games into a table, game by game, so that the job can resume.

The column `job` has the number of a row's game in the input, and a checksum of the kinds wanted and
of all the games up to that one.
"""

from __future__ import annotations

import io
import itertools
import string
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from arimaa._base.appending import AppendedFile, refusal
from arimaa._base.progress import progress_bar
from arimaa._puzzles.files import COLUMNS, cells_of, check_count, read_rows, table_text
from arimaa._puzzles.finding import puzzles_in
from arimaa._records.game import Game

HEADER = table_text([[*COLUMNS, "job"]])


class _Job(NamedTuple):
    number: int
    game: Game
    cell: str


def _with_jobs(games: Iterable[Game], kinds: set[str]) -> Iterator[_Job]:
    checksum = zlib.crc32(",".join(sorted(kinds)).encode())
    for number, game in enumerate(games, 1):
        checksum = zlib.crc32(game.pgn().encode(errors="backslashreplace"), checksum)
        yield _Job(number, game, f"{number}#{checksum:08x}")


def _key(position: str) -> str:
    """A position's cell without its move number."""
    return position.lstrip(string.digits)


def _from_last_stored(jobs: Iterator[_Job], stored: set[str], out: str) -> Iterator[_Job]:
    """The jobs from the last stored one on. That is repeated, as a crash may have cut it short."""
    last: list[_Job] = []
    while stored:
        if not (last := list(itertools.islice(jobs, 1))):
            raise refusal(out, "the puzzles of other games, or of other kinds")
        stored.discard(last[0].cell)
    return itertools.chain(last, jobs)


def _add_puzzles(
    jobs: Iterable[_Job],
    kinds: set[str],
    found: dict[str, str],
    write: Callable[[bytes], object],
) -> None:
    """Writes the puzzles whose positions `found` lacks, and adds those to it with their kinds."""
    with progress_bar(None, None, "puzzles") as bar:
        for number, game, job in jobs:
            rows = []
            for position, kind, *rest in map(cells_of, puzzles_in(game, number, kinds)):
                if _key(position) not in found:
                    found[_key(position)] = kind
                    rows.append([position, kind, *rest, job])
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
        if not head:
            log.append(HEADER)
        # A crash may have left a part of a row, and then zeros.
        whole, _, torn = (HEADER + log.file.readall()).rstrip(b"\0").rpartition(b"\n")
        rows = [cells for _, cells in read_rows(io.BytesIO(whole), out)]
        stored = {row["job"] for row in rows if row.get("job")}
        jobs = _from_last_stored(_with_jobs(games, kinds), stored, out)
        log.file.truncate(len(whole) + 1 + len(torn))

        def write(text: bytes) -> None:
            nonlocal torn
            log.append(text.removeprefix(torn) if text.startswith(torn) else b"\n" + text)
            torn = b""

        found = {_key(row["position"]): row.get("kind", "") for row in rows}
        _add_puzzles(jobs, kinds, found, write)
    return Counter(found.values())
