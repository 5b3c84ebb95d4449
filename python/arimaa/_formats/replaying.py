"""From a game's text to its checked moves, with their notes and variations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from arimaa._base.errors import ParseError
from arimaa._base.types import Termination
from arimaa._core import Board, Record
from arimaa._formats import branches, game_text, tagging
from arimaa._formats.branches import Branch, Notes
from arimaa._formats.game_text import LABEL, PLACEMENT, START_TAG, GameText, label
from arimaa._formats.plies import half_move_at, half_move_of

_SET_UP = rf"(?:\s+(?:{PLACEMENT}\b|pass\b|\{{\}}))*+"
_COMPOSITION = re.compile(
    rf"[\s{{}}]*+{label('1', 'gw')}(?P<gold>{_SET_UP})"
    rf"(?:\s+{label('1', 'sb')}(?P<silver>{_SET_UP}))?"
    rf"(?P<pass>\s+{label('2', 'gw')}\s+pass\b)?"
)


class ReplayedLine(NamedTuple):
    """The main line or a variation, from the game's first move on."""

    record: Record
    comment: str = ""
    # For each annotated move: its ply, its comment, its mark and its variations.
    notes: tuple[tuple[int, str, str, list[ReplayedLine]], ...] = ()
    # A variation's result, such as `0-1 t`.
    result: str = ""


class _Replayer:
    """Replays one game's main line and its variations under the rules."""

    def __init__(self, start: Board | None, old_rules: bool) -> None:
        self._start = start
        self._old_rules = old_rules
        self._variation_plies = 0
        # The letter of the termination, if a word such as `resigns` ends the main line.
        self.ending = ""

    def main_line(self, moves: str, comments: list[str]) -> ReplayedLine:
        branch = branches.read_branches(moves, comments) if branches.is_annotated(moves) else None
        text = branch.text() if branch else moves
        record, is_given_up = Record.parse(text, self._start, self._old_rules)
        self.ending = _ending(text) if is_given_up else ""
        return (
            self._annotated(record, branch, branch.first or 0) if branch else ReplayedLine(record)
        )

    def _annotated(self, record: Record, branch: Branch, first: int) -> ReplayedLine:
        """Joins a branch's notes to its record. `first` is the text's first half-move."""
        annotated = []
        for half_move, notes in branch.notes.items():
            if half_move is not None and 0 <= half_move - first < len(record):
                variations = list(self._variations(record, half_move, notes, first))
                mark = " ".join(notes.marks)
                annotated.append((half_move - first, _joined_comments(notes), mark, variations))
        return ReplayedLine(record, _joined_comments(branch.notes[None]), tuple(annotated))

    def _variations(
        self, record: Record, half_move: int, notes: Notes, first: int
    ) -> Iterator[ReplayedLine]:
        """Replays the variations of one move of `record`."""
        ply = half_move - first
        for branch in notes.branches:
            # A variation of the last move may continue the game instead of replacing that move.
            continues = branch.first == half_move + 1 and ply + 1 == len(record)
            if branch.first != half_move and not continues:
                replaced = record.text(ply, ply + 1).split()[0]
                problem = f"a variation of {replaced} must begin with that move's label"
                raise ParseError(problem, line=branch.line)
            shared_plies = ply + 1 if continues else ply
            text = record.text(0, shared_plies) + branch.text(half_move_of(record.board(0)) - first)
            try:
                other, is_given_up = Record.parse(text, self._start, self._old_rules)
            except ParseError as error:
                raise ParseError(f"in a variation, {error.message}", line=branch.line) from None
            has_takeback = any(word.lower() == "takeback" for _, word, _ in branch.words)
            if len(other) <= shared_plies or has_takeback:
                raise ParseError("a variation needs a move, and no takeback", line=branch.line)
            self._variation_plies += len(other)
            if self._variation_plies > branches.MAX_PLIES:
                problem = f"a game's variations may have {branches.MAX_PLIES:,} plies in all"
                raise ParseError(f"{problem}, each counted from the first move", line=branch.line)
            result = branch.result or "*"
            if is_given_up and " " not in result:
                result += f" {_ending(text)}"
            yield self._annotated(other, branch, first)._replace(result=result)


def _ending(moves: str) -> str:
    """The letter of the termination that a word such as `timeout` in these moves stands for."""
    words = re.findall("[a-z]{4,}", moves.lower())
    return next(filter(None, map(branches.END_WORDS.get, words)))


def _joined_comments(notes: Notes) -> str:
    return " ".join(filter(None, notes.comments))


def _take_start(tags: dict[str, str]) -> Board | None:
    """Takes the starting position out of the tags, if they have one.

    Any further lines of that tag are a user's own tag of the same name, and stay.
    """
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
    """Reads a puzzle's position that is written as two set-ups, or all in one.

    It returns the board and the remaining moves, which keep their line numbers.
    """
    if not (found := _COMPOSITION.match(moves)):
        return None
    gold, silver = (re.findall(PLACEMENT, found[side] or "") for side in ("gold", "silver"))
    placed = [(word[0], word[1:]) for word in gold + silver]
    pieces = {square: letter for letter, square in placed}
    misplaced = sum(
        square[1] not in ("12" if letter.isupper() else "78") for letter, square in placed
    )
    # In two whole armies, a single piece outside its home ranks is taken for a typing error.
    tolerated = 1 if len(placed) == 32 else 0
    in_one = not (gold and silver) and len({letter.isupper() for letter, _ in placed}) == 2
    is_composed = in_one or (gold and silver and (found["pass"] or misplaced > tolerated))
    if len(pieces) < len(placed) or not is_composed:
        return None
    board = Board.from_pieces(pieces, "silver" if found["pass"] else "gold")
    comments_and_newlines = " ".join(re.findall(r"\{\}|\n", found[0]))
    return board, comments_and_newlines + moves[found.end() :]


def _split_off_illegal_move(moves: str, tags: dict[str, str]) -> tuple[str, str] | None:
    """For a game lost by an illegal move: the text before the loser's last move, and that move."""
    outcome = tagging.outcome(tags, None)
    if not outcome or outcome.termination != Termination.ILLEGAL_MOVE:
        return None
    labels = list(re.finditer(rf"(?<!\S){LABEL}(?=\s+(?!{LABEL})\S)", moves))
    if not labels or half_move_at(labels[-1][0]) % 2 == outcome.winner:
        return None
    last = labels[-1].start()
    return moves[:last], " ".join(moves[last:].replace("{}", "").split())


def replay(text: GameText, *, old_rules: bool | None = None) -> ReplayedLine:
    """Replays a game, and adds to `text.tags` what the moves say of its ending.

    By default the game's date decides between the old rules and today's.
    """
    game_text.check_length(text)
    if text.problem:
        raise ParseError(text.problem, line=text.line)
    tags, moves = text.tags, text.moves.replace("\\n", " ")
    if old_rules is None:
        old_rules = (tagging.timestamp(tags) or 0) < tagging.TODAYS_RULES_SINCE
    try:
        start = _take_start(tags)
        try:
            replayer = _Replayer(start, old_rules)
            line = replayer.main_line(moves, text.comments)
        except ParseError:
            if start is None and (composed := _composition(moves)):
                start, moves = composed
            elif split := _split_off_illegal_move(moves, tags):
                moves, tags[tagging.ILLEGAL_MOVE] = split
            else:
                raise
            replayer = _Replayer(start, old_rules)
            line = replayer.main_line(moves, text.comments)
    except ParseError as error:
        raise ParseError(error.message, line=text.line + (error.line or 1) - 1) from None
    has_ending = replayer.ending and not line.record.outcome()
    if has_ending and not tagging.find(tags, "termination", "resultcode"):
        tags["termination"] = replayer.ending
    return line
