"""A run's rated checkpoints, as a table and a picture."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Sequence
from typing import NamedTuple

from arimaa._drawing import tables
from arimaa._drawing.canvas import Svg
from arimaa._drawing.chart import charts

_TITLE = "Arimaa: training"


class Point(NamedTuple):
    """One rated checkpoint. Times and counts are totals; the rest is of the latest round.

    state.json stores the fields by position.
    """

    minutes: float
    core_hours: float
    games: int
    rows: int
    policy_loss: float
    value_loss: float
    turns_per_game: float
    elo: float
    games_per_opponent: int
    score_against_greedy: float
    score_against_previous: float | None

    def __str__(self) -> str:
        previous = self.score_against_previous
        return (
            f"{self.minutes:.1f} min, {self.games:,} games: Elo {self.elo:+z.0f}, "
            f"{self.score_against_greedy:.0%} against greedy"
            + ("" if previous is None else f", {previous:.0%} against the last checkpoint")
            + f" ({self.games_per_opponent} games each)"
        )


def as_csv(points: Sequence[Point]) -> str:
    text = io.StringIO()
    rows = ([round(x, 4) if isinstance(x, float) else x for x in point] for point in points)
    csv.writer(text, lineterminator="\n").writerows([Point._fields, *rows])
    return text.getvalue()


def as_svg(points: Sequence[Point]) -> str:
    lines = {
        "elo above greedy": [point.elo for point in points],
        "turns in a game": [point.turns_per_game for point in points],
        "policy loss": [point.policy_loss for point in points],
        "value loss": [point.value_loss for point in points],
    }
    # A learner of the user's may have no loss of such a name.
    known = {name: line for name, line in lines.items() if all(map(math.isfinite, line))}
    return charts(_TITLE, "minutes", [point.minutes for point in points], known)


def as_html(network: str, points: Sequence[Point]) -> str:
    """A notebook's summary of a run at its last rating, beside the curve."""
    last = points[-1]
    games = last.games_per_opponent

    def result(score: float, opponent_elo: float) -> str:
        return f"won {round(score * games):,} of {games:,} against Elo {opponent_elo:z.0f}"

    rows = [
        ("Time", f"{last.minutes:,.1f} minutes, {last.core_hours:,.2f} core-hours"),
        ("Self-play", f"{last.games:,} games, {last.rows:,} rows"),
        ("Greedy player", result(last.score_against_greedy, 0)),
    ]
    elo = f"{last.elo:+z.0f}"
    if last.score_against_previous is not None and len(points) > 1:
        rows.append(("Last checkpoint", result(last.score_against_previous, points[-2].elo)))
        elo += ", from the games against greedy and earlier checkpoints together"
    rows.append(("Elo", elo))
    note = f"Ratings are rough, from {games:,} games an opponent. Play a match to compare networks."
    if (last.score_against_greedy - 0.5) * last.elo < 0:
        note = f"The games against greedy alone would give an Elo of the other sign. {note}"
    summary = tables.table(f"Trained {network}", rows, note)
    return tables.beside(Svg(as_svg(points)).as_image("The curve of the run"), summary)


def is_own(name: str, content: bytes, points: Sequence[Point]) -> bool:
    """Whether a curve's file is as a run wrote it. After a kill it may lack the last points."""
    if name.endswith(".svg"):
        return f"<title>{_TITLE}</title>".encode() in content
    return as_csv(points).encode().startswith(content)


FILES = {"curve.csv": as_csv, "curve.svg": as_svg}
