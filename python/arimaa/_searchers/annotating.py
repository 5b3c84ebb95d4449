"""Annotating a game with an engine's values, marks on mistakes, and better lines."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._records.authorship import add_engine_notes, remove_engine_notes
from arimaa._records.branches import labelled
from arimaa._records.game import Game, annotation_at, new_variation, record_of
from arimaa._searchers.analysis import Analysis

# The least that a move loses, on the scale from -1 to 1, to get each mark.
_MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
_VARIATION_PLIES = 4


def _after(board: Board, move: Move) -> Board:
    board = board.copy()
    board.play(move)
    return board


def _for_gold(value: float, mover: Color) -> float:
    """Converts a value between the mover's view and gold's. It never gives -0.0."""
    return (value if mover == Color.GOLD else -value) + 0.0


def _evaluate(board: Board, analyse: Callable[[Board], Analysis]) -> tuple[float, Analysis | None]:
    """The board's value for gold, and its analysis unless the game is over."""
    if outcome := board.outcome():
        return (1 if outcome.winner == Color.GOLD else -1), None
    found = analyse(board)
    return _for_gold(found.value, board.to_move), found


def _boards(game: Game, plies: range) -> Iterator[Board]:
    """The board at each of these plies, from one walk through the game."""
    board = game.board(plies.start)
    for ply in plies:
        if ply > plies.start:
            board = _after(board, game.moves[ply - 1])
        yield board


def _mark(loss: float) -> str:
    return next((mark for mark, least in _MARKS.items() if loss >= least), "")


def _grade(
    best: Analysis, played: Board, value: float, analyse: Callable[[Board], Analysis]
) -> tuple[str, float]:
    """Compares the move that led to `played`, whose value is `value`, with the best move.

    Returns the played move's mark, and the best move's value. Values are for gold.
    """
    mover, better = best.board.to_move, _after(best.board, best.move)
    achieved = _for_gold(value, mover)
    if better == played or not _mark(best.value - achieved):
        return "", value
    # The best move is searched a turn deeper too, as the played one was.
    expected = min(best.value, _for_gold(_evaluate(better, analyse)[0], mover))
    return _mark(expected - achieved), _for_gold(expected, mover)


def _better_line(game: Game, ply: int, best: Analysis, value: float) -> Game | None:
    """The engine's line as a variation, unless a person's variation has the same first move."""
    better = _after(best.board, best.move)
    if any(other.board(ply + 1) == better for other in annotation_at(game, ply).variations):
        return None
    line = new_variation(game, ply, [*labelled(best.board, best.line[:_VARIATION_PLIES])])
    annotation_at(line, ply).value = value
    return line


def annotate(game: Game, analyse: Callable[[Board], Analysis], progress: bool | None) -> Game:
    """An annotated copy of the game, in which an engine's earlier notes are replaced."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    game = copy.copy(game)
    first, end = record_of(game).playable()
    while first <= end and game.board(first).in_setup:
        first += 1
    remove_engine_notes(game, range(max(first - 1, 0), end))
    plies = range(first, end + 1)
    best = None  # the analysis of the previous position
    if not plies:
        return game
    with progress_bar(progress, len(plies), "annotate", "positions") as bar:
        for ply, board in zip(plies, _boards(game, plies), strict=True):
            value, found = _evaluate(board, analyse)
            mark, line = "", None
            if best is not None:
                mark, expected = _grade(best, board, value, analyse)
                line = _better_line(game, ply - 1, best, expected) if mark else None
            if ply:
                add_engine_notes(game, ply - 1, value, mark, line)
            best = found
            bar.update()
    return game
