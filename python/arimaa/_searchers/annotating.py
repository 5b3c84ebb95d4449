"""Annotating a game with an engine's values, its mistakes with their reasons, and better lines."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._records.authorship import add_engine_notes, add_summary, remove_engine_notes
from arimaa._records.branches import half_move_of, label_of, labelled
from arimaa._records.game import Game, annotation_at, new_variation, record_of
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.explaining import Studied, about_material, about_wins, exact_win
from arimaa._searchers.lines import after

Analyse: TypeAlias = Callable[[Board], Analysis]

# The least that a move loses, on the scale from -1 to 1, to get each mark.
_MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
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


def _study(board: Board, analyse: Analyse) -> Studied:
    """The engine's analysis, put right by the exact solver if it has missed a win in two."""
    if board.outcome():
        return Studied(board, None, None)
    found, win = analyse(board), exact_win(board)
    if win is not None and found.win_in != win.turns:
        found = replace(found, line=(win.move,), value=1.0, win_in=win.turns)
    return Studied(board, found, win)


def _value(position: Studied, side: Color) -> float:
    if position.analysis is None:
        outcome = position.board.outcome()
        return 1.0 if outcome and outcome.winner == side else -1.0
    value = position.analysis.value
    return (value if position.board.to_move == side else -value) + 0.0


def _boards(game: Game, plies: range) -> Iterator[Board]:
    """The board at each of these plies, from one walk through the game."""
    board = game.board(plies.start)
    for ply in plies:
        if ply > plies.start:
            board = after(board, game.moves[ply - 1])
        yield board


def _mark(loss: float) -> str:
    return next((mark for mark, least in _MARKS.items() if loss >= least), "")


def _judge(before: Studied, move: Move, then: Studied, analyse: Analyse) -> _Verdict:
    """Compares the move that was played with the best one."""
    board, best = before.board, before.analysis
    assert best is not None
    achieved, better = _value(then, board.to_move), after(board, best.move)
    expected = achieved if better == then.board else best.value
    if _mark(expected - achieved):
        # The best move is searched a turn deeper too, as the played one was.
        expected = min(expected, _value(_study(better, analyse), board.to_move))
    mark, sentence, line = _mark(expected - achieved), "", best.line
    if finding := about_wins(before, move, then):
        mark = max(mark, finding.mark, key=lambda each: _MARKS.get(each, 0))
        sentence = finding.sentence
        if finding.better is not None and after(board, finding.better) != better:
            line = (finding.better,)
    elif mark:
        sentence = about_material(best, move, then.analysis)
    is_other = after(board, line[0]) != then.board
    return _Verdict(board, expected, achieved, mark, sentence, line if mark and is_other else ())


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
    counts = {mark: sum(verdict.mark == mark for verdict in marked) for mark in _MARKS}
    mistakes = ", ".join(f"{n} {_MARK_NAMES[mark][n > 1]}" for mark, n in counts.items() if n)
    average = sum(verdict.loss for verdict in verdicts) / len(verdicts)
    text = f"{str(side).title()}: {mistakes or 'no mistakes'}; average loss {average:.3f} a move"
    if marked and (worst := max(marked, key=lambda verdict: verdict.loss)).loss >= _MARKS["?!"]:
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
        for ply, board in zip(plies, _boards(game, plies), strict=True):
            position = _study(board, analyse)
            value = _value(position, Color.GOLD)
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
