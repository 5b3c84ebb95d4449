"""Finding puzzles in recorded games, also into a table, game by game, as a job that resumes.

The table's column `job` has the number of a row's game in the input, and a checksum of the kinds
wanted and of all the games up to that one.
"""

from __future__ import annotations

import io
import itertools
import string
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Resumption, appending
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._engine.engine import Engine
from arimaa._formats import tagging
from arimaa._formats.plies import next_label
from arimaa._games.game import Game, record_of
from arimaa._puzzles.files import (
    COLUMNS,
    cells_of,
    check_count,
    delimiter_for,
    read_rows,
    table_text,
)
from arimaa._puzzles.puzzle import MAX_BOARDS, TASKS, Puzzle

# With more solutions than this, or one of fewer steps, a task is too easy to be a puzzle.
_MAX_SOLUTIONS = 12
_MIN_STEPS = 3
_NODES = 1000
_HEADER = [[*COLUMNS, "job"]]
# A game's number in the input, the game, and its rows' cell in the column `job`.
_Input = tuple[int, Game, str]


def _kind_of(board: Board, engine: Engine) -> str | None:
    """The most pressing task of a position. A capture is one only if the engine would make it."""
    best = engine.analyse(board)
    if best.win_in == 1:
        return "goal" if board.goal_move() else None
    if best.win_in == 2:
        return "win in two"
    if board.passed().forced_win(1):
        return "defence"
    return "capture" if _core.solves(board, "capture", best.move) else None


def _is_hard(puzzle: Puzzle) -> bool:
    try:
        found = _core.solutions(puzzle.board, puzzle.kind, _MAX_SOLUTIONS + 1, boards=MAX_BOARDS)
    except ValueError:  # It takes too long to solve.
        return False
    if not 0 < len(found) <= _MAX_SOLUTIONS or min(len(m.steps) for m in found) < _MIN_STEPS:
        return False
    # A rabbit that only has to run is no puzzle.
    is_run = (all(step.piece == move.steps[0].piece for step in move.steps) for move in found)
    return puzzle.kind != "goal" or not any(is_run)


def puzzles_in(game: Game, number: int, kinds: set[str]) -> Iterator[Puzzle]:
    """The puzzles of one game. Their source gives its `number` if it has no id."""
    first, end = record_of(game).playable()
    names = [tagging.Participant.of(game.tags, side).name for side in Color]
    title = f"game {tagging.find(game.tags, 'id') or number}"
    title += f" ({' against '.join(name or '?' for name in names)})" if any(names) else ""
    board, engine = game.board(first), Engine(nodes=_NODES)
    seen: set[tuple[str, Move]] = set()
    for ply in range(first, end + 1):
        if not board.in_setup and not board.outcome():
            bare = Board.parse(board.short())
            if (kind := _kind_of(bare, engine)) in kinds:
                puzzle = Puzzle(board, kind, f"{title}, {next_label(board)}")
                # A chance that a player overlooks comes again in the next turn.
                if _is_hard(puzzle) and (idea := (kind, puzzle.solutions[0])) not in seen:
                    seen.add(idea)
                    yield puzzle
        if ply < end:
            board.play(game.moves[ply])


@public
def find_puzzles(
    games: Game | Iterable[Game],
    kinds: Iterable[str] | None = None,
    *,
    progress: bool | None = None,
) -> list[Puzzle]:
    """The puzzles in recorded games, in order, with each position once.

    A position is a puzzle if at most 12 moves do its task, and each takes three steps or more. A
    capture must also be the engine's move.

    Args:
        games: A `Game` or several.
        kinds: Which of "goal", "win in two", "defence" and "capture" to look for. `None` is all.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.
    """
    names = TASKS if kinds is None else [kinds] if isinstance(kinds, str) else kinds
    wanted = {checks.choice("kind", kind, *TASKS) for kind in names}
    games = [games] if isinstance(games, Game) else games
    found: dict[str, Puzzle] = {}
    with progress_bar(progress, len(games) if isinstance(games, Sized) else None, "puzzles") as bar:
        for number, game in enumerate(games, 1):
            checks.instance("games", game, Game, "Games")
            for puzzle in puzzles_in(game, number, wanted):
                found.setdefault(puzzle.board.short(), puzzle)
            bar.update()
    return list(found.values())


def _inputs(games: Iterable[Game], kinds: set[str]) -> Iterator[_Input]:
    checksum = zlib.crc32(",".join(sorted(kinds)).encode())
    for number, game in enumerate(games, 1):
        checksum = zlib.crc32(game.pgn().encode(errors="backslashreplace"), checksum)
        yield number, game, f"{number}#{checksum:08x}"


def _key(position: str) -> str:
    """A position's cell without its move number."""
    return position.lstrip(string.digits)


def _from_last_stored(
    inputs: Iterator[_Input], stored: set[str], out: Resumption
) -> Iterator[_Input]:
    """The inputs from the last stored one on, which is repeated as a crash may have torn it."""
    for number, game, cell in inputs:
        stored.discard(cell)
        if not stored:
            return itertools.chain([(number, game, cell)], inputs)
    if stored:
        raise out.changed("the puzzles of other games, or of other kinds")
    return inputs


def _add_puzzles(
    inputs: Iterable[_Input],
    kinds: set[str],
    found: dict[str, str],
    write: Callable[[list[list[str]]], object],
) -> None:
    """Writes the puzzles whose positions `found` lacks, and adds those to it with their kinds."""
    with progress_bar(None, None, "puzzles") as bar:
        for number, game, cell in inputs:
            rows = []
            for position, kind, *rest in map(cells_of, puzzles_in(game, number, kinds)):
                if _key(position) not in found:
                    found[_key(position)] = kind
                    rows.append([position, kind, *rest, cell])
            check_count(len(found))
            if rows:
                write(rows)
            bar.update()


def stream_puzzles(
    games: Iterable[Game], kinds: set[str], write: Callable[[bytes], object]
) -> None:
    write(table_text(_HEADER, "\t"))
    _add_puzzles(_inputs(games, kinds), kinds, {}, lambda rows: write(table_text(rows, "\t")))


def collect_puzzles(games: Iterable[Game], kinds: set[str], out: str) -> Counter[str]:
    """Adds the puzzles that the file `out` lacks, and gives how many of each kind it then has."""
    delimiter = delimiter_for(out)
    with appending(out, "a search's puzzles", table_text(_HEADER, delimiter), resume=False) as log:
        # A crash may have left a part of a row.
        whole, _, torn = log.content.rpartition(b"\n")
        rows = [cells for _, cells in read_rows(io.BytesIO(whole), out)] if whole else []
        stored = {row["job"] for row in rows if row.get("job")}
        inputs = _from_last_stored(_inputs(games, kinds), stored, log.resumption)
        log.keep(len(log.content))

        def write(new_rows: list[list[str]]) -> None:
            nonlocal torn
            text = table_text(new_rows, delimiter)
            log.append(text.removeprefix(torn) if text.startswith(torn) else b"\n" + text)
            torn = b""

        if not whole:
            write(_HEADER)
        found = {_key(row["position"]): row.get("kind", "") for row in rows}
        _add_puzzles(inputs, kinds, found, write)
    return Counter(found.values())
