"""A review as `arimaa analyse` writes it: a table for people, and JSON and CSV for scripts."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from arimaa._base.types import Color
from arimaa._core import Move
from arimaa._drawing.tables import one_line
from arimaa._formats import tagging
from arimaa._formats.plies import after, labelled
from arimaa._games.game import Game
from arimaa._puzzles.files import table_text, without_formula
from arimaa._reviews.verdicts import MARK_NAMES, Verdict, for_gold, summaries

_WIDTH = 100
_INDENT = " " * 8
# Four steps and a capture.
_MOVE_WIDTH = 24
_CSV_HEADER = "game,gold,silver,ply,label,side,move,value,loss,mark,text,better,refutation"


class Report(NamedTuple):
    """A game, its number in the input, and its review."""

    game: Game
    number: int
    annotator: str
    verdicts: Sequence[Verdict]


def _game_id(game: Game, number: int) -> str:
    return tagging.find(game.tags, "id") or str(number)


def title(game: Game, number: int) -> str:
    """A game's heading, such as "Game 3: Ann (1800) against Bob", made safe for a terminal."""
    players = [str(tagging.Participant.of(game.tags, side)) for side in Color]
    text = f"Game {_game_id(game, number)}"
    text += f": {' against '.join(player or '?' for player in players)}" * any(players)
    return one_line(text)


def _line(verdict: Verdict, moves: Sequence[Move]) -> list[str]:
    return [*labelled(verdict.board, moves)]


def _wrapped(lead: str, parts: Sequence[str]) -> Iterator[str]:
    """Moves after a lead word, in rows that break only between them."""
    row = f"{_INDENT}{lead:<11}"
    for part in parts:
        if len(row) + len(part) + 2 > _WIDTH:
            yield row
            row = f"{_INDENT}{'':<11}"
        row += f"  {part}"
    yield row


def _diagrams(verdict: Verdict) -> Iterator[str]:
    """The boards before and after a move, side by side."""
    boards = {"Before": verdict.board, "After": after(verdict.board, verdict.move)}
    columns = (
        [f"{when} {verdict.label}", *str(board).splitlines()[1:]] for when, board in boards.items()
    )
    for left, right in zip_longest(*columns, fillvalue=""):
        yield f"{_INDENT}{left:<28}{right}".rstrip()


def _rows(verdict: Verdict, has_diagram: bool) -> Iterator[str]:
    value = for_gold(verdict.after, verdict.side)
    name = MARK_NAMES[verdict.mark][0] if verdict.mark else ""
    move = f"{verdict.label:>5}  {verdict.move!s:<{_MOVE_WIDTH}}"
    yield f"{move}  {value:+z.2f}  {verdict.mark:<2} {name}".rstrip()
    yield from textwrap.wrap(
        verdict.text, _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT
    )
    for lead, moves in ("Better:", verdict.better), ("Refutation:", verdict.refutation):
        if moves:
            yield from _wrapped(lead, _line(verdict, moves))
    if has_diagram:
        yield from ("", *_diagrams(verdict), "")


def as_table(report: Report) -> bytes:
    sides = summaries(report.verdicts)
    turning_points = {side.turning_point.ply for side in sides if side.turning_point}
    rows = [title(report.game, report.number)]
    if report.verdicts:
        rows += [f"Reviewed by {report.annotator}. Values are for gold, from -1 to +1.", ""]
    for verdict in report.verdicts:
        rows += _rows(verdict, verdict.ply in turning_points or verdict.mark == "??")
    ending = str(report.game.outcome or "unfinished")
    rows += ["", f"Result: {ending}.", *(map(str, sides) if sides else ["No move to review."])]
    return "\n".join([*rows, "", ""]).encode(errors="backslashreplace")


def _fields(verdict: Verdict) -> dict[str, Any]:
    return {
        "ply": verdict.ply,
        "label": verdict.label,
        "side": str(verdict.side),
        "move": str(verdict.move),
        "value": for_gold(verdict.after, verdict.side),
        "loss": verdict.loss,
        "mark": verdict.mark,
        "text": verdict.text,
        "better": [*map(str, verdict.better)],
        "refutation": [*map(str, verdict.refutation)],
    }


def as_json(report: Report) -> bytes:
    """A review as a JSON object on one line, which is an element of the file's list."""
    game = report.game
    sides = {
        str(summary.side): {
            "accuracy": round(summary.accuracy, 3),
            "average_loss": round(summary.average_loss, 3),
            **{MARK_NAMES[mark][1]: count for mark, count in summary.counts.items()},
            "turning_point": summary.turning_point and summary.turning_point.label,
        }
        for summary in summaries(report.verdicts)
    }
    fields = {
        "game": _game_id(game, report.number),
        "gold": game.gold,
        "silver": game.silver,
        "result": tagging.result_of(game.tags, game.outcome),
        "annotator": report.annotator,
        "summary": sides,
        "moves": [*map(_fields, report.verdicts)],
    }
    return json.dumps(fields).encode()


def as_csv(report: Report) -> bytes:
    """A row for each move, after the header if this is the first game."""
    game = report.game
    names = [*map(without_formula, (_game_id(game, report.number), game.gold, game.silver))]
    rows = [_CSV_HEADER.split(",")] * (report.number == 1)
    for verdict in report.verdicts:
        cells = _fields(verdict).values()
        rows.append([*names, *(", ".join(x) if isinstance(x, list) else str(x) for x in cells)])
    return table_text(rows, ",")
