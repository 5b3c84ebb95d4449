"""Annotating a game with an engine's values, its mistakes with their reasons, and better lines."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._records.authorship import add_engine_notes, add_summary, remove_engine_notes
from arimaa._records.branches import half_move_of, label_of, labelled
from arimaa._records.game import Game, annotation_at, new_variation, record_of
from arimaa._searchers.explaining import MARKS, about_material, about_wins, gravest
from arimaa._searchers.lines import after
from arimaa._searchers.studying import Analyse, Studied, study, study_game

_MARK_NAMES = {
    "??": ("blunder", "blunders"),
    "?": ("mistake", "mistakes"),
    "?!": ("inaccuracy", "inaccuracies"),
}
_VARIATION_PLIES = 4


class _Verdict(NamedTuple):
    """The review of one move. Values are for its mover."""

    board: Board
    # That of the best move, and of the one played.
    expected: float
    achieved: float
    mark: str
    sentence: str
    better: Sequence[Move]

    @property
    def loss(self) -> float:
        return max(self.expected - self.achieved, 0)


def _for_gold(value: float, mover: Color) -> float:
    """Converts a value between the mover's view and gold's. It never gives -0.0."""
    return (value if mover == Color.GOLD else -value) + 0.0


def _boards(game: Game, plies: range) -> Iterator[Board]:
    """The board at each of these plies, from one walk through the game."""
    board = game.board(plies.start)
    for ply in plies:
        if ply > plies.start:
            board = after(board, game.moves[ply - 1])
        yield board


def _mark(loss: float) -> str:
    return next((mark for mark, least in MARKS.items() if loss >= least), "")


def _judge(before: Studied, move: Move, then: Studied, analyse: Analyse) -> _Verdict:
    """Compares the move that was played with the best one."""
    board, best = before.board, before.analysis
    assert best is not None
    achieved, better = then.value_for(board.to_move), after(board, best.move)
    expected = achieved if better == then.board else best.value
    if _mark(expected - achieved):
        # The best move is searched a turn deeper too, as the played one was.
        expected = min(expected, study(better, analyse).value_for(board.to_move))
    mark, sentence, has_better = _mark(expected - achieved), "", better != then.board
    if finding := about_wins(before, move, then):
        mark, sentence = gravest(mark, finding.mark), finding.sentence
        has_better &= finding.has_better
    elif mark:
        sentence = about_material(best, move, then.analysis)
    line = best.line if mark and has_better else ()
    return _Verdict(board, expected, achieved, mark, sentence, line)


def _better_line(game: Game, ply: int, verdict: _Verdict) -> Game | None:
    """The engine's line as a variation, unless a person's variation has the same first move."""
    if not verdict.better:
        return None
    board, better = verdict.board, after(verdict.board, verdict.better[0])
    if any(other.board(ply + 1) == better for other in annotation_at(game, ply).variations):
        return None
    line = new_variation(game, ply, [*labelled(board, verdict.better[:_VARIATION_PLIES])])
    annotation_at(line, ply).value = _for_gold(verdict.expected, board.to_move)
    return line


def _summary(side: Color, verdicts: Sequence[_Verdict]) -> str:
    """One side's mistakes, its average loss, and the marked move that lost the most."""
    marked = [verdict for verdict in verdicts if verdict.mark]
    counts = {mark: sum(verdict.mark == mark for verdict in marked) for mark in MARKS}
    mistakes = ", ".join(f"{n} {_MARK_NAMES[mark][n > 1]}" for mark, n in counts.items() if n)
    average = sum(verdict.loss for verdict in verdicts) / len(verdicts)
    text = f"{str(side).title()}: {mistakes or 'no mistakes'}; average loss {average:.3f} a move"
    if marked and (worst := max(marked, key=lambda verdict: verdict.loss)).loss >= MARKS["?!"]:
        change = f"from {worst.expected:+.2f} to {worst.achieved:+.2f} for {side}"
        text += f"; turning point {label_of(half_move_of(worst.board))}, {change}"
    return f"{text}."


def annotate(game: Game, analyse: Analyse, progress: bool | None) -> Game:
    """An annotated copy of the game, in which an engine's earlier notes are replaced."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    game = copy.copy(game)
    first, end = record_of(game).playable()
    while first <= end and game.board(first).in_setup:
        first += 1
    remove_engine_notes(game, range(max(first - 1, 0), end))
    plies = range(first, end + 1)
    if not plies:
        return game
    verdicts: dict[Color, list[_Verdict]] = {side: [] for side in Color}
    before = None
    with progress_bar(progress, len(plies), "annotate", "positions") as bar:
        for ply, position in zip(plies, study_game(_boards(game, plies), analyse), strict=True):
            value = position.value_for(Color.GOLD)
            if before is not None:
                verdict = _judge(before, game.moves[ply - 1], position, analyse)
                verdicts[before.board.to_move].append(verdict)
                line = _better_line(game, ply - 1, verdict)
                add_engine_notes(game, ply - 1, value, verdict.mark, verdict.sentence, line)
            elif ply:
                add_engine_notes(game, ply - 1, value)
            before = position
            bar.update()
    add_summary(game, "\n".join(_summary(side, own) for side, own in verdicts.items() if own))
    return game
