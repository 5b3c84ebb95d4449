"""Values for a game's positions that agree with one another.

Each position is searched, and then the game is walked from its end. A position is worth the better
of two things: the next position, and the best other move. So what a later position shows is carried
back to the last move that could have avoided it, and no move raises its own side's value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from arimaa import _core
from arimaa._base.errors import IllegalMoveError
from arimaa._core import Board, Move
from arimaa._formats.plies import after
from arimaa._reviews.pv import DECIDED, PV, Search, is_same_move, searched

# A typical position takes half a million boards, and fifty million take about a second.
_RESERVE = 20_000_000
# What each position of the game adds when it is first searched, and on the way back.
FORWARD_BOARDS = 1_500_000
BACKWARD_BOARDS = 250_000
_MAX_FOR_WIN = 30_000_000
_MAX_FOR_DEFENCE = 10_000_000
# A smaller difference between two values is not worth further searches.
_MARGIN = 0.15
# The most moves that are tried in place of one that was played.
_CANDIDATES = 3


class Solver:
    def __init__(self) -> None:
        self._allowance = _RESERVE

    def add_allowance(self, boards: int) -> None:
        self._allowance = max(self._allowance, 0) + boards

    def win(self, board: Board) -> PV | None:
        """A win in one turn, or one in two if the allowance suffices to find it."""
        if move := board.forced_win(1):
            return PV((move,), 1.0, 1)
        if self._allowance <= 0:
            return None
        move, spent = _core.win_in_two(board, min(self._allowance, _MAX_FOR_WIN))
        self._allowance -= spent
        return PV((move,), 1.0, 2) if move else None

    def defence(self, board: Board) -> Move | None:
        """A move that allows no win in two. It is a ValueError if the allowance runs out."""
        boards = max(min(self._allowance, _MAX_FOR_DEFENCE), 0)
        try:
            return _core.defence_to_win_in_two(board, boards)
        finally:
            # This solver does not tell what it has used.
            self._allowance -= boards // 2


def _with_earlier_proof(found: PV, earlier: PV, is_winning_move: bool) -> PV:
    """A search's result, with the proof of the position before if that covers the move played."""
    if found.win_in is None and earlier.value == -1:
        return found._replace(value=1.0)
    if found.win_in is None and is_winning_move:
        return PV(earlier.moves[1:] or found.moves, -1.0, earlier.win_in and 1 - earlier.win_in)
    return found


class BackwardAnalysis:
    """The analysis of one game."""

    def __init__(self, search: Search) -> None:
        self._search, self._solver = search, Solver()

    def _solved(self, board: Board) -> PV:
        """The search's result, or a win in one or two turns that it has missed."""
        found = searched(self._search, board)
        is_open = found.win_in is None or found.win_in > 2
        return (is_open and self._solver.win(board)) or found

    def _verified(self, board: Board, move: Move, played: PV) -> PV:
        """A move's value from a search after it, and after the reply that refutes `played`."""
        child = after(board, move)
        reply = self._solved(child) if played.value == -1 else searched(self._search, child)
        if reply.win_in is None and len(played.moves) > 1:
            try:
                killer = child.copy().play(played.moves[1])
            except IllegalMoveError:
                return reply.preceded_by(move)
            if not is_same_move(child, killer, reply.moves[0]):
                answer = searched(self._search, after(child, killer))
                reply = max(reply, answer.preceded_by(killer), key=PV.rank)
        return reply.preceded_by(move)

    def _best_of_others(self, board: Board, found: PV, played: PV) -> PV:
        """The best move, once those that look better than the played one have been verified."""
        best, tried = played, [played.moves[0]]
        candidate = None if is_same_move(board, found.moves[0], played.moves[0]) else found
        for _ in range(min(_CANDIDATES, len(board.legal_moves()) - 1)):
            # In a lost game no other move could change the value by much.
            if candidate is None and found.value <= -DECIDED:
                break
            candidate = candidate or searched(self._search, board, tried)
            if candidate.value <= best.value:
                break
            if candidate.win_in:
                return candidate
            verified = self._verified(board, candidate.moves[0], played)
            # The lower of two estimates is taken, so that noise alone earns no move a mark.
            if verified.value > candidate.value and not verified.win_in:
                verified = verified._replace(value=candidate.value)
            best = max(best, verified, key=PV.rank)
            if candidate.value - verified.value < _MARGIN and verified.value > -1:
                break
            tried.append(candidate.moves[0])
            candidate = None
        return best

    def _with_defence(self, board: Board, best: PV, found: PV) -> PV:
        """The exact solver's answer, where the `best` move known still loses within two turns."""
        try:
            defence = self._solver.defence(board)
        except ValueError:
            return best.unproven()
        if defence is None:
            return max(best, PV(found.moves, -1.0, -2), key=PV.rank)
        return searched(self._search, after(board, defence)).preceded_by(defence).unproven()

    def _backed_up(self, board: Board, found: PV, played: PV) -> PV:
        """A position's best play, given its own search and what is known of the move played."""
        if found.value == -1:
            # A loss of unknown length may be by a move that loses as soon as the one played.
            if found.win_in is None and played.win_in in (-1, -2):
                return self._with_defence(board, played, found)._replace(value=-1.0)
            return found
        if found.win_in or played.value >= found.value:
            return max(played, found, key=PV.rank)
        if found.value - played.value >= _MARGIN or played.value == -1:
            best = self._best_of_others(board, found, played)
        else:
            best = played if is_same_move(board, found.moves[0], played.moves[0]) else found
        if best.win_in in (-1, -2):
            best = self._with_defence(board, best, found)
        elif best.value == -1:
            # Only the moves that were tried are proven to lose.
            best = best.unproven()
        return best.unproven()._replace(value=1.0) if found.value == 1 else best

    def principal_variations(
        self, boards: Sequence[Board], moves: Sequence[Move], advance: Callable[[], object]
    ) -> list[PV]:
        """The best play from each of the boards. `advance` is called twice for each move."""
        pvs = [found := self._solved(boards[0])]
        for before, board in pairwise(boards):
            self._solver.add_allowance(FORWARD_BOARDS)
            is_winning_move = found.value == 1 and after(before, found.moves[0]) == board
            found = self._solved(board)
            pvs.append(_with_earlier_proof(found, pvs[-1], is_winning_move))
            advance()
        for ply in reversed(range(len(moves))):
            self._solver.add_allowance(BACKWARD_BOARDS)
            played = pvs[ply + 1].preceded_by(moves[ply])
            pvs[ply] = self._backed_up(boards[ply], pvs[ply], played)
            advance()
        return pvs
