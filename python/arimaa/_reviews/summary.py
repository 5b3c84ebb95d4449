"""How well each side played."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from arimaa._base.types import Color
from arimaa._reviews.pv import DECIDED
from arimaa._reviews.verdicts import MARKS, Verdict

MARK_NAMES = {
    "??": ("blunder", "blunders"),
    "?": ("mistake", "mistakes"),
    "?!": ("inaccuracy", "inaccuracies"),
}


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
    """One for each side that has moved, gold's first."""
    by_side = ([each for each in verdicts if each.side == side] for side in Color)
    return [_summary(own) for own in by_side if own]
