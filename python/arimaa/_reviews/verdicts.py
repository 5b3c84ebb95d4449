"""A verdict on each move of a game, with its value, mark and reasons, and each side's summary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

from arimaa._base.progress import progress_bar
from arimaa._base.types import Color
from arimaa._core import Board, Move
from arimaa._formats.plies import after, next_label
from arimaa._games.game import Game, record_of
from arimaa._reviews.backward_analysis import BackwardAnalysis
from arimaa._reviews.lookahead import Lookahead
from arimaa._reviews.pv import DECIDED, PV, Search, boards_along, is_same_move
from arimaa._reviews.reasons import MIN_PLIES, costs_piece, explained, net_loss

# The least that a move loses, on the scale from -1 to 1, to get each mark.
MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
# A side's value never falls by this much without a mark, over however many moves.
_SLIDE = MARKS["?"]
# Values hardly move in a lopsided game, so a move that costs a piece need only lose this.
_LEAST_WITH_PIECE = 0.05
_MAX_PROOF_PLIES = 10
MARK_NAMES = {
    "??": ("blunder", "blunders"),
    "?": ("mistake", "mistakes"),
    "?!": ("inaccuracy", "inaccuracies"),
}


class Finding(NamedTuple):
    """A sentence on a move, and the least mark that it calls for."""

    sentence: str
    mark: str


def _named(board: Board, win: PV) -> str:
    """A forced win in words, such as "a goal: Ra7n" or "a win in 3: Ra4n Ra5n"."""
    move, outcome = win.moves[0], after(board, win.moves[0]).outcome()
    if outcome is None:
        return f"a win in {'two' if win.win_in == 2 else win.win_in}: {move}"
    is_goal = outcome.termination == "goal"
    return f"{'a goal' if is_goal else f'a win by {outcome.termination}'}: {move}"


def _missed(board: Board, best: PV, played: PV) -> Iterator[Finding]:
    turns = best.win_in or 0
    if turns in (1, 2) and played.win_in != turns:
        yield Finding(f"Misses {_named(board, best)}.", "?!" if played.value >= DECIDED else "?")
    elif turns > 2 and played.value < 1:
        sentence = f"The engine proves a win in {turns} by {best.moves[0]}, and none by this move."
        yield Finding(sentence, "?!")


def _allowed(best: PV, child: Board, reply: PV, has_better: bool) -> Iterator[Finding]:
    if reply.value < 1 or reply.win_in is None:
        return
    is_lost = best.value == -1
    if outcome := child.outcome():
        yield Finding(f"Loses at once, by {outcome.termination}.", "?" * (best.win_in != -1))
    elif reply.win_in > 2:
        if has_better and not is_lost:
            yield Finding(f"Allows {_named(child, reply)}.", "")
    elif is_lost and best.win_in and -best.win_in <= reply.win_in:
        yield Finding(f"Nothing prevents {_named(child, reply)}.", "")
    elif has_better:
        yield Finding(f"Allows {_named(child, reply)}.", "?!" if best.value <= -DECIDED else "?")
    else:
        yield Finding(f"Allows {_named(child, reply)}. No defence was found.", "")


def about_wins(board: Board, best: PV, played: PV, reply: PV) -> list[Finding]:
    """The forced wins that `played` misses or allows. `reply` is the best play after it."""
    child = after(board, played.moves[0])
    has_better = not is_same_move(board, best.moves[0], played.moves[0])
    return [*_missed(board, best, played), *_allowed(best, child, reply, has_better)]


def for_gold(value: float, mover: Color) -> float:
    """Converts a value between the mover's view and gold's. It never gives -0.0."""
    return (value if mover == Color.GOLD else -value) + 0.0


@dataclass
class Verdict:
    """The review of the move at one ply."""

    ply: int
    board: Board
    move: Move
    # The mover's value before the move and after it.
    before: float
    after: float
    mark: str = ""
    text: str = ""
    # Two lines from `board`: that of a better move, and this move with the replies that punish it.
    better: Sequence[Move] = ()
    refutation: Sequence[Move] = ()

    @property
    def side(self) -> Color:
        return self.board.to_move

    @property
    def label(self) -> str:
        return next_label(self.board)

    @property
    def loss(self) -> float:
        return max(round(self.before - self.after, 3), 0.0)


def reviewed_plies(game: Game) -> range:
    """The plies of the moves that get a verdict: all that today's rules allow, but the set-ups."""
    first, end = record_of(game).playable()
    while first < end and game.board(first).in_setup:
        first += 1
    return range(first, end)


def _slides(own: Sequence[Verdict]) -> Iterator[tuple[Verdict, Sequence[Verdict]]]:
    """The shortest runs of one side's unmarked moves that lose `_SLIDE`, each with its worst."""
    run: list[Verdict] = []
    for verdict in own:
        run = [] if verdict.mark else [*run, verdict]
        while starts := [
            at for at, first in enumerate(run) if round(first.before - verdict.after, 3) >= _SLIDE
        ]:
            run = run[starts[-1] :]
            worst = max(range(len(run)), key=lambda at: run[at].loss)
            yield run[worst], run
            run = run[worst + 1 :]


def _about_slide(run: Sequence[Verdict], moves: Sequence[Move]) -> str:
    first, last = run[0], run[-1]
    text = (
        f"It is the costliest move of a slide: from {first.label} to {last.label} "
        f"{first.side}'s value falls from {first.before:+z.2f} to {last.after:+z.2f}"
    )
    lost = net_loss(Lookahead(first.board, moves[first.ply : last.ply + 2]), first.side)
    return f"{text}, with the loss of {lost}." if lost else f"{text}."


class _MoveReview:
    """The work on one verdict. `reply` is the best play after the move."""

    def __init__(
        self, search: Search, ply: int, board: Board, move: Move, best: PV, reply: PV
    ) -> None:
        self._search, self._best, self._played = search, best, reply.preceded_by(move)
        self._has_better = not is_same_move(board, best.moves[0], move)
        self.verdict = verdict = Verdict(ply, board, move, best.value, self._played.value)
        findings = about_wins(board, best, self._played, reply)
        verdict.text = " ".join(finding.sentence for finding in findings)
        least = {finding.mark for finding in findings}
        verdict.mark = next((m for m in MARKS if verdict.loss >= MARKS[m] or m in least), "")
        is_in_doubt = not verdict.mark and self._has_better and verdict.loss >= _LEAST_WITH_PIECE
        if is_in_doubt and costs_piece(*self._lines, search):
            verdict.mark = "?!"

    @cached_property
    def _lines(self) -> tuple[Lookahead, Lookahead]:
        """The line of the move played, and that of the best move."""
        board = self.verdict.board
        return Lookahead(board, self._played.moves), Lookahead(board, self._best.moves)

    def _shown(self, line: Lookahead, pv: PV) -> list[Move]:
        """A proven line to the end of the game, and of any other the first few moves."""
        plies = MIN_PLIES if pv.win_in is None else min(2 * abs(pv.win_in), _MAX_PROOF_PLIES)
        return line.until_quiet(plies, self._search).moves

    def explain(self) -> None:
        """Gives the verdict its two lines, and its reasons unless a forced win is the reason."""
        verdict, better = self.verdict, self._best.moves[0]
        if not self._has_better:
            lapse = "The engine had proven a win, and proves none after this move."
            verdict.text = verdict.text or lapse
            return
        if verdict.text:
            sentences = [verdict.text]
            refutation, line = map(self._shown, self._lines, (self._played, self._best))
        else:
            sentences, refutation, line = explained(*self._lines, self._search)
        if not sentences:
            sentences = [f"The engine prefers {better}."]
        elif not (self._best.value == 1 and str(better) in verdict.text):
            sentences.append(f"Better is {better}.")
        verdict.text, verdict.better = " ".join(sentences), line
        # A move that only wins more slowly has no refutation.
        if len(refutation) > 1 and verdict.after < DECIDED:
            verdict.refutation = refutation


def review(game: Game, search: Search, progress: bool | None) -> list[Verdict]:
    """A verdict for each of `reviewed_plies`."""
    if not (plies := reviewed_plies(game)):
        return []
    moves = game.moves[plies.start : plies.stop]
    boards = boards_along(game.board(plies.start), moves)
    # There are three passes over the game, so the bar shows no count.
    style = "{l_bar}{bar}| {elapsed}<{remaining}"
    with progress_bar(progress, 3 * len(moves), "annotate", bar_format=style) as bar:
        pvs = BackwardAnalysis(search).principal_variations(boards, moves, bar.update)
        reviews = [*map(partial(_MoveReview, search), plies, boards, moves, pvs, pvs[1:])]
        verdicts = [each.verdict for each in reviews]
        slides = {
            worst.ply: _about_slide(run, game.moves)
            for own in (verdicts[::2], verdicts[1::2])
            for worst, run in _slides(own)
        }
        for each, verdict in zip(reviews, verdicts, strict=True):
            if verdict.mark or verdict.ply in slides:
                each.explain()
            if verdict.ply in slides:
                verdict.mark, verdict.text = "?!", f"{verdict.text} {slides[verdict.ply]}"
            bar.update()
    return verdicts


class Summary(NamedTuple):
    """One side's play."""

    side: Color
    # From 0 to 1.
    accuracy: float
    average_loss: float
    # How many moves have each mark.
    counts: dict[str, int]
    # The marked move that lost the most, if that was enough for a mark.
    turning_point: Verdict | None

    def __str__(self) -> str:
        marks = ", ".join(f"{n} {MARK_NAMES[mark][n > 1]}" for mark, n in self.counts.items() if n)
        text = f"{str(self.side).title()}: accuracy {self.accuracy:.0%}; {marks or 'no mistakes'}"
        if worst := self.turning_point:
            change = f"from {worst.before:+z.2f} to {worst.after:+z.2f} for {self.side}"
            text += f"; turning point {worst.label}, {change}"
        return f"{text}."


def _accuracy(own: Sequence[Verdict]) -> float:
    """The mean of the moves' scores, which fall from 1 for no loss to 0 for a blunder.

    It leaves out the moves that began and ended in a decided game, as any move scores well there.
    """
    undecided = [each for each in own if each.before > -DECIDED and each.after < DECIDED]
    return fmean(max(1 - each.loss / MARKS["??"], 0) for each in undecided or own)


def _summary(own: Sequence[Verdict]) -> Summary:
    counts = {mark: sum(each.mark == mark for each in own) for mark in MARKS}
    worst = max(own, key=lambda each: each.loss)
    turning_point = worst if worst.loss >= MARKS["?!"] else None
    average = fmean(each.loss for each in own)
    return Summary(own[0].side, _accuracy(own), average, counts, turning_point)


def summaries(verdicts: Sequence[Verdict]) -> list[Summary]:
    """A summary for each side that has moved, gold's first."""
    by_side = ([each for each in verdicts if each.side == side] for side in Color)
    return [_summary(own) for own in by_side if own]
