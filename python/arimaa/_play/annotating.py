"""Finding where a game was won and lost."""

from __future__ import annotations

import copy
from collections.abc import Callable

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._play.analysis import Analysis
from arimaa._records.branches import labelled
from arimaa._records.game import Game, stored_record

# The least that a move loses, on the scale from -1 to 1, to get each mark.
_MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
_VARIATION_PLIES = 4


def _after(board: Board, *moves: Move) -> Board:
    board = board.copy()
    for move in moves:
        board.play(move)
    return board


def _judge(board: Board, analyse: Callable[[Board], Analysis]) -> tuple[float, Analysis | None]:
    """The value for gold."""
    if outcome := board.outcome():
        return (1 if outcome.winner == Color.GOLD else -1), None
    found = analyse(board)
    return found.value * (1 - 2 * board.to_move) + 0.0, found


def _variation(game: Game, ply: int, line: tuple[Move, ...]) -> Game:
    """By text, because a board holds no handicap set-up."""
    moves = (f"{move}\n" for move in labelled(game.board(ply), line))
    text = game._record.text(0, ply) + "".join(moves)
    return Game(stored_record(game._record.start(), text), {})


def annotate(game: Game, analyse: Callable[[Board], Analysis], progress: bool | None) -> Game:
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    game, (first, end) = copy.copy(game), game._record.playable()
    plies = [ply for ply in range(first, end + 1) if not game.board(ply).in_setup]
    before: tuple[float, Analysis | None] = 0, None
    with progress_bar(progress, len(plies), "annotate", "positions") as bar:
        for ply in plies:
            board = game.board(ply)
            (expected, best), before = before, _judge(board, analyse)
            bar.update()
            if not ply:
                continue
            note, value = game.annotations[ply - 1], before[0]
            note.value = value
            if best is None or (better := _after(best.board, best.move)) == board:
                continue
            sign = 1 - 2 * best.board.to_move
            if sign * (expected - value) < min(_MARKS.values()):
                continue
            # The better move must stand the same test as the one played, a turn deeper.
            expected = sign * min(sign * expected, sign * _judge(better, analyse)[0])
            if marks := [
                mark for mark, least in _MARKS.items() if sign * (expected - value) >= least
            ]:
                note.mark = note.mark or marks[0]
                if not any(other.board(ply) == better for other in note.variations):
                    note.variations.append(
                        other := _variation(game, ply - 1, best.line[:_VARIATION_PLIES])
                    )
                    other.annotations[ply - 1].value = expected
    return game
