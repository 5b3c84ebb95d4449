"""What a run reports: the curve of its rated checkpoints, and rounds.csv with a row a round."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from arimaa._drawing import tables
from arimaa._drawing.canvas import Svg
from arimaa._drawing.chart import charts

_TITLE = "Arimaa: training"
LOG_NAME = "rounds.csv"
_FIRST_COLUMNS = ["round", "teacher", "minutes", "core_hours"]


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
    series = {
        "elo above greedy": [point.elo for point in points],
        "turns in a game": [point.turns_per_game for point in points],
        "policy loss": [point.policy_loss for point in points],
        "value loss": [point.value_loss for point in points],
    }
    # A learner of the user's may have no loss of such a name.
    known = {name: each for name, each in series.items() if all(map(math.isfinite, each))}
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


def is_own_curve(path: Path, points: Sequence[Point]) -> bool:
    """Whether a curve's file is as a run wrote it. After a kill it may lack the last points."""
    content = path.read_bytes()
    if path.suffix == ".svg":
        return f"<title>{_TITLE}</title>".encode() in content
    return as_csv(points).encode().startswith(content)


CURVE_FILES = {"curve.csv": as_csv, "curve.svg": as_svg}


def _csv_row(cells: Iterable[object]) -> bytes:
    rounded = (float(f"{x:.6g}") if isinstance(x, float) else x for x in cells)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(rounded)
    return text.getvalue().encode()


def is_own_log(content: bytes) -> bool:
    return content.startswith(_csv_row(_FIRST_COLUMNS).rstrip())


def _cells(text: bytes) -> list[str]:
    return next(csv.reader([text.decode(errors="replace")]), [])


def with_row(content: bytes, row: Mapping[str, object]) -> bytes:
    """The file with this row last. It updates a last row that is from the same round."""
    header, *stored = content.splitlines() or [_csv_row(_FIRST_COLUMNS)]
    columns = _cells(header)
    new = [name for name in row if name not in columns]
    if stored and stored[-1].startswith(f"{row['round']},".encode()):
        row = dict(zip(columns, _cells(stored.pop()), strict=False)) | dict(row)
    earlier = b"".join(text + b"," * len(new) + b"\n" for text in stored)
    return _csv_row(columns + new) + earlier + _csv_row(row.get(name, "") for name in columns + new)
