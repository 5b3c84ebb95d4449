"""A game's positions, each with the engine's analysis as the exact solvers have put it right."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from arimaa import _core
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.lines import after, line_after

Analyse: TypeAlias = Callable[[Board], Analysis]

# The work that may go into telling whether any move avoids a win in two: about a second's.
_DEFENCE_BOARDS = 30_000_000


class Win(NamedTuple):
    """A move that wins by force in so many turns."""

    move: Move
    turns: int


class Studied(NamedTuple):
    """A position with what is known of it. A finished game has neither analysis nor win."""

    board: Board
    analysis: Analysis | None
    # The mover's win in one or two turns, by the exact solver.
    win: Win | None
    # Whether the analysis's move leaves the opponent no such win. If it is False, no move does.
    # It is None where the game's move allowed none, or the search for a defence ran out.
    holds: bool | None = None

    def value_for(self, side: Color) -> float:
        if self.analysis is None:
            outcome = self.board.outcome()
            return 1.0 if outcome and outcome.winner == side else -1.0
        return (self.analysis.value if self.board.to_move == side else -self.analysis.value) + 0.0


def _exact_win(board: Board) -> Win | None:
    if move := board.forced_win(1):
        return Win(move, 1)
    return Win(move, 2) if (move := board.forced_win(2)) else None


def study(board: Board, analyse: Analyse) -> Studied:
    """The engine's analysis, with any win in two that it has missed."""
    if board.outcome():
        return Studied(board, None, None)
    found, win = analyse(board), _exact_win(board)
    if win is not None and found.win_in == win.turns:
        win = Win(found.move, win.turns)
    elif win is not None:
        found = replace(found, line=(win.move,), value=1.0, win_in=win.turns)
    return Studied(board, found, win)


def _with_defence(position: Studied, then: Studied, analyse: Analyse) -> Studied:
    """The same, with the defence or the loss that it has missed, if the next position has a win."""
    board, best = position.board, position.analysis
    if then.win is None or best is None:
        return position
    chosen = after(board, best.move)
    if position.win or (chosen != then.board and not (chosen.outcome() or chosen.forced_win(2))):
        return position._replace(holds=True)
    try:
        defence = _core.defence_to_win_in_two(board, _DEFENCE_BOARDS)
    except ValueError:
        return position
    if defence is None:
        turns = 2 if _core.solutions(board, "defence", 1) else 1
        return Studied(board, replace(best, value=-1.0, win_in=-turns), None, holds=False)
    return Studied(board, line_after(board, defence, analyse), None, holds=True)


def study_game(boards: Iterable[Board], analyse: Analyse) -> Iterator[Studied]:
    """Studies a game's successive boards, of which there must be one at least."""
    positions = (study(board, analyse) for board in boards)
    position = next(positions)
    for then in positions:
        yield _with_defence(position, then, analyse)
        position = then
    yield position
