"""Finding where a game was won and lost."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._records.authorship import add_engine_notes, remove_engine_notes
from arimaa._records.branches import labelled
from arimaa._records.game import Game
from arimaa._searchers.analysis import Analysis

# The least that a move loses, on the scale from -1 to 1, to get each mark.
_MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
_VARIATION_PLIES = 4


def _after(board: Board, move: Move) -> Board:
    board = board.copy()
    board.play(move)
    return board


def _judge(board: Board, analyse: Callable[[Board], Analysis]) -> tuple[float, Analysis | None]:
    """The value for gold."""
    if outcome := board.outcome():
        return (1 if outcome.winner == Color.GOLD else -1), None
    found = analyse(board)
    return found.value * (1 - 2 * board.to_move) + 0.0, found


def _boards(game: Game, plies: range) -> Iterator[Board]:
    """The board at each of these plies, from one walk through the game."""
    board = game.board(plies.start)
    for ply in plies:
        if ply > plies.start:
            board = _after(board, game.moves[ply - 1])
        yield board


def _mark(loss: float) -> str:
    return next((mark for mark, least in _MARKS.items() if loss >= least), "")


def _criticise(
    best: Analysis, played: Board, value: float, analyse: Callable[[Board], Analysis]
) -> tuple[str, float]:
    """The mark of the move that led to `played`, and the value of the best move. Both values are
    for gold."""
    sign, better = 1 - 2 * best.board.to_move, _after(best.board, best.move)
    expected = best.value
    if better != played and _mark(expected - sign * value):
        # The better move must stand the same test as the one played, a turn deeper.
        expected = min(expected, sign * _judge(better, analyse)[0])
        return _mark(expected - sign * value), sign * expected + 0.0
    return "", value


def _better_line(game: Game, ply: int, best: Analysis, value: float) -> Game | None:
    """The engine's line as a variation, unless a person's begins with the same move."""
    better = _after(best.board, best.move)
    if any(other.board(ply + 1) == better for other in game._notes[ply].variations):
        return None
    line = game._variation(ply, [*labelled(best.board, best.line[:_VARIATION_PLIES])])
    line._notes[ply].value = value
    return line


def annotate(game: Game, analyse: Callable[[Board], Analysis], progress: bool | None) -> Game:
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    game, (first, end) = copy.copy(game), game._record.playable()
    while first <= end and game.board(first).in_setup:
        first += 1
    remove_engine_notes(game, range(max(first - 1, 0), end))
    plies, best = range(first, end + 1), None
    if not plies:
        return game
    with progress_bar(progress, len(plies), "annotate", "positions") as bar:
        for ply, board in zip(plies, _boards(game, plies), strict=True):
            value, found = _judge(board, analyse)
            mark, line = "", None
            if best is not None:
                mark, expected = _criticise(best, board, value, analyse)
                line = _better_line(game, ply - 1, best, expected) if mark else None
            if ply:
                add_engine_notes(game, ply - 1, value, mark, line)
            best = found
            bar.update()
    return game
