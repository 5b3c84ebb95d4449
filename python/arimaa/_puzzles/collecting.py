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

from arimaa._base.appending import appending
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Resumption
from arimaa._games.game import Game
from arimaa._puzzles.files import (
    COLUMNS,
    cells_of,
    check_count,
    delimiter_for,
    read_rows,
    table_text,
)
from arimaa._puzzles.finding import puzzles_in

_HEADER = [[*COLUMNS, "job"]]
# A game's number in the input, the game, and its rows' cell in the column `job`.
_Job = tuple[int, Game, str]


def _with_jobs(games: Iterable[Game], kinds: set[str]) -> Iterator[_Job]:
    checksum = zlib.crc32(",".join(sorted(kinds)).encode())
    for number, game in enumerate(games, 1):
        checksum = zlib.crc32(game.pgn().encode(errors="backslashreplace"), checksum)
        yield number, game, f"{number}#{checksum:08x}"


def _key(position: str) -> str:
    """A position's cell without its move number."""
    return position.lstrip(string.digits)


def _from_last_stored(jobs: Iterator[_Job], stored: set[str], out: Resumption) -> Iterator[_Job]:
    """The jobs from the last stored one on. That is repeated, as a crash may have cut it short."""
    for number, game, cell in jobs:
        stored.discard(cell)
        if not stored:
            return itertools.chain([(number, game, cell)], jobs)
    if stored:
        raise out.changed("the puzzles of other games, or of other kinds")
    return jobs


def _add_puzzles(
    jobs: Iterable[_Job],
    kinds: set[str],
    found: dict[str, str],
    write: Callable[[list[list[str]]], object],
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
                write(rows)
            bar.update()


def stream_puzzles(
    games: Iterable[Game], kinds: set[str], write: Callable[[bytes], object]
) -> None:
    write(table_text(_HEADER, "\t"))
    _add_puzzles(_with_jobs(games, kinds), kinds, {}, lambda rows: write(table_text(rows, "\t")))


def collect_puzzles(games: Iterable[Game], kinds: set[str], out: str) -> Counter[str]:
    """Adds the puzzles that the file `out` lacks, and gives how many of each kind it then has."""
    delimiter = delimiter_for(out)
    with appending(out, "a search's puzzles", table_text(_HEADER, delimiter), resume=False) as log:
        # A crash may have left a part of a row.
        whole, _, torn = log.content.rpartition(b"\n")
        rows = [cells for _, cells in read_rows(io.BytesIO(whole), out)] if whole else []
        stored = {row["job"] for row in rows if row.get("job")}
        jobs = _from_last_stored(_with_jobs(games, kinds), stored, log.resumption)
        log.keep(len(log.content))

        def write(new_rows: list[list[str]]) -> None:
            nonlocal torn
            text = table_text(new_rows, delimiter)
            log.append(text.removeprefix(torn) if text.startswith(torn) else b"\n" + text)
            torn = b""

        if not whole:
            write(_HEADER)
        found = {_key(row["position"]): row.get("kind", "") for row in rows}
        _add_puzzles(jobs, kinds, found, write)
    return Counter(found.values())
