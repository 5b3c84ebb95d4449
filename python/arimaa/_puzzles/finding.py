"""Finding puzzles in recorded games."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._engine.engine import Engine
from arimaa._formats import tagging
from arimaa._formats.plies import half_move_of, label_of
from arimaa._games.game import Game, record_of
from arimaa._puzzles.puzzle import MAX_BOARDS, TASKS, Puzzle

# With more solutions than this, or one of fewer steps, a task is too easy to be a puzzle.
_MAX_SOLUTIONS = 12
_MIN_STEPS = 3
_NODES = 1000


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
    names = [tagging.Seat.of(game.tags, side).name for side in Color]
    title = f"game {tagging.find(game.tags, 'id') or number}"
    title += f" ({' against '.join(name or '?' for name in names)})" if any(names) else ""
    board, engine = game.board(first), Engine(nodes=_NODES)
    seen: set[tuple[str, Move]] = set()
    for ply in range(first, end + 1):
        if not board.in_setup and not board.outcome():
            bare = Board.parse(board.short())
            if (kind := _kind_of(bare, engine)) in kinds:
                puzzle = Puzzle(board, kind, f"{title}, {label_of(half_move_of(board))}")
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
    """The puzzles in these games, in order, with each position once.

    A position is one if at most 12 moves do its task, and each takes three steps or more. A
    capture must also be the engine's move. `kinds` selects among
    "goal", "win in two", "defence" and "capture".
    """
    names = TASKS if kinds is None else [kinds] if isinstance(kinds, str) else kinds
    wanted = {checks.choice("kind", kind, *TASKS) for kind in names}
    games = [games] if isinstance(games, Game) else games
    found: dict[str, Puzzle] = {}
    with progress_bar(progress, len(games) if isinstance(games, Sized) else None, "puzzles") as bar:
        for number, game in enumerate(games, 1):
            if not isinstance(game, Game):
                raise TypeError(f"games must hold Games, not {type(game).__name__}")
            for puzzle in puzzles_in(game, number, wanted):
                found.setdefault(puzzle.board.short(), puzzle)
            bar.update()
    return list(found.values())
