"""From a game's text to its checked moves, with their notes and variations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from arimaa._base.errors import ParseError
from arimaa._base.types import Color, Termination
from arimaa._core import Board, Record
from arimaa._records import branches, game_text, tagging
from arimaa._records.branches import LABEL, Branch, Notes
from arimaa._records.game_text import START_TAG, GameText

_PLACEMENT = re.compile(r"\b([EMHDCRemhdcr])([a-h][1-8])\b")
_PLACEMENTS = rf"(?:\s+(?:{_PLACEMENT.pattern}|\{{\}}))*+"
_COMPOSITION = re.compile(
    rf"[\s{{}}]*+1[gw]\.?{_PLACEMENTS}\s+1[sb]\.?{_PLACEMENTS}(?P<pass>\s+2[gw]\.?\s+pass\b)?"
)


class Line(NamedTuple):
    """The main line or a variation, from the game's first move on."""

    record: Record
    comment: str = ""
    # By ply: the comment, the mark and the variations.
    notes: tuple[tuple[int, str, str, list[Line]], ...] = ()


def _half_move(record: Record) -> int:
    board = record.board(0)
    return 2 * board.move_number + board.to_move


class _Replay:
    def __init__(self, start: Board | None, old_rules: bool) -> None:
        self._start, self._old_rules, self._plies = start, old_rules, 0
        self.resigned = False

    def main(self, moves: str, comments: list[str]) -> Line:
        branch = branches.read_branches(moves, comments) if branches.is_annotated(moves) else None
        text = branch.text() if branch else moves
        record, self.resigned = Record.parse(text, self._start, self._old_rules)
        return self._annotated(record, branch, branch.first or 0) if branch else Line(record)

    def _annotated(self, record: Record, branch: Branch, first: int) -> Line:
        """`first` is what the text calls the game's first move."""
        notes = tuple(
            (half - first, _joined(said), said.mark, [*self._variations(record, half, said, first)])
            for half, said in branch.notes.items()
            if half is not None and 0 <= half - first < len(record)
        )
        return Line(record, _joined(branch.notes[None]), notes)

    def _variations(self, record: Record, half: int, said: Notes, first: int) -> Iterator[Line]:
        ply = half - first
        for branch in said.branches:
            goes_on = branch.first == half + 1 and ply + 1 == len(record)
            if branch.first != half and not goes_on:
                label = record.text(ply, ply + 1).split()[0]
                problem = f"a variation of {label} must begin with that move's label"
                raise ParseError(problem, line=branch.line)
            text = record.text(0, ply + goes_on) + branch.text(_half_move(record) - first)
            try:
                other, _ = Record.parse(text, self._start, self._old_rules)
            except ParseError as error:
                raise ParseError(f"in a variation, {error.message}", line=branch.line) from None
            if len(other) <= ply + goes_on or any(
                w.lower() == "takeback" for _, w, _ in branch.words
            ):
                raise ParseError("a variation needs a move, and no takeback", line=branch.line)
            self._plies += len(other)
            if self._plies > branches.MAX_PLIES:
                problem = f"a game's variations may have {branches.MAX_PLIES:,} plies in all"
                raise ParseError(f"{problem}, each counted from the first move", line=branch.line)
            yield self._annotated(other, branch, first)


def _joined(said: Notes) -> str:
    return " ".join(filter(None, said.comments))


def _take_start(tags: dict[str, str]) -> Board | None:
    """Any further lines of the tag are a user's own tag of that name."""
    short_form, has_more, rest = tags.get(START_TAG, "").partition("\n")
    if "[" not in short_form:
        return None
    tags[START_TAG] = rest
    if not has_more:
        del tags[START_TAG]
    try:
        return Board.parse(short_form)
    except ParseError as error:
        raise ParseError(f"the {START_TAG} tag: {error.message}") from None


def _composition(moves: str) -> tuple[Board, str] | None:
    """A puzzle's position, given as two set-ups, and the rest of the text on the same lines."""
    if not (found := _COMPOSITION.match(moves)):
        return None
    placed = _PLACEMENT.findall(found[0])
    pieces = {square: letter for letter, square in placed}
    astray = sum(square[1] not in ("12" if letter.isupper() else "78") for letter, square in placed)
    # One piece astray in two whole armies is a slip of the pen.
    if len(pieces) < len(placed) or not (found["pass"] or astray > (len(placed) == 32)):
        return None
    kept = " ".join(re.findall(r"\{\}|\n", found[0]))
    return Board.from_pieces(pieces, "silver" if found["pass"] else "gold"), kept + moves[
        found.end() :
    ]


def _without_offence(moves: str, tags: dict[str, str]) -> tuple[str, str] | None:
    """Of a game lost by an illegal move, the text before the loser's last move, and that move."""
    outcome = tagging.outcome(tags, None)
    if not outcome or outcome.termination != Termination.ILLEGAL_MOVE:
        return None
    labels = list(re.finditer(rf"(?<!\S){LABEL.pattern}(?=\s+(?!{LABEL.pattern})\S)", moves, re.I))
    if not labels or Color(labels[-1][2] in "sbSB") == outcome.winner:
        return None
    return moves[: labels[-1].start()], " ".join(
        moves[labels[-1].start() :].replace("{}", "").split()
    )


def replay(text: GameText, *, old_rules: bool | None = None) -> Line:
    """It also completes the text's tags. By default the game's date decides the rules."""
    game_text.check_length(text)
    if text.problem:
        raise ParseError(text.problem, line=text.line)
    tags, moves = text.tags, text.moves.replace("\\n", " ")
    if old_rules is None:
        old_rules = (tagging.timestamp(tags) or 0) < tagging.TODAYS_RULES_SINCE
    try:
        start = _take_start(tags)
        try:
            line = (run := _Replay(start, old_rules)).main(moves, text.comments)
        except ParseError:
            if start is None and (composed := _composition(moves)):
                start, moves = composed
            elif offence := _without_offence(moves, tags):
                moves, tags[tagging.ILLEGAL_MOVE] = offence
            else:
                raise
            line = (run := _Replay(start, old_rules)).main(moves, text.comments)
    except ParseError as error:
        raise ParseError(error.message, line=text.line + (error.line or 1) - 1) from None
    if (
        run.resigned
        and not line.record.outcome()
        and not tagging.find(tags, "termination", "resultcode")
    ):
        tags["termination"] = tagging.CODES[Termination.RESIGNATION]
    return line
