"""A game's moves, comments and variations as a replay shows them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from arimaa._base.types import Color, Outcome
from arimaa._core import Board, Move, Record
from arimaa._drawing.tables import printable
from arimaa._formats import comments, tagging
from arimaa._games.annotation import Annotation

_MARKS = {"$1": "!", "$2": "?", "$3": "!!", "$4": "??", "$5": "!?", "$6": "?!"}


class Recorded(Protocol):
    """What is read of a Game here. This module lies below it, so that `Game.html` can use it."""

    tags: dict[str, str]
    comment: str

    @property
    def _record(self) -> Record: ...
    @property
    def moves(self) -> Sequence[Move]: ...
    @property
    def outcome(self) -> Outcome | None: ...
    def board(self, ply: int = ...) -> Board: ...
    def _annotated_moves(
        self, first: int, depth: int
    ) -> Iterator[tuple[int, str, Annotation, Iterator[tuple[Any, int]]]]: ...


class Line(NamedTuple):
    """The main line or a variation, which has its own moves from the ply `first` on."""

    game: Recorded
    first: int
    parent: int
    # For each of those moves, its text after its label, and its annotation.
    notes: list[tuple[str, Annotation]]


def _shown_comment(comment: str) -> str:
    return printable(comments.prose(comment))


def _shown_mark(mark: str) -> str:
    return " ".join(_MARKS.get(each, each) for each in mark.split())


class MoveList:
    """A game flattened for a browser. `lines` has the main line, and then each variation."""

    def __init__(self, game: Recorded) -> None:
        self.lines: list[Line] = []
        self._entries = list(self._walk(game, 0, 0, 0))

    def _walk(
        self, game: Recorded, first: int, parent: int, depth: int
    ) -> Iterator[dict[str, Any]]:
        number, line = len(self.lines), Line(game, first, parent, [])
        self.lines.append(line)
        if comment := _shown_comment(game.comment):
            yield {"depth": depth, "comment": comment}
        for ply, text, note, variations in game._annotated_moves(first, depth):
            line.notes.append((text, note))
            label, token, *_ = text.split()
            yield {
                "depth": depth,
                "line": number,
                "ply": ply + 1,
                "move": f"{label} set-up" if token[-1].isdigit() else text,
                "opens": number > 0 and ply == first,
                "mark": _shown_mark(note.mark),
                "comment": _shown_comment(note.comment),
            }
            for other, begins in variations:
                yield from self._walk(other, begins, number, depth + 1)

    def about(self) -> dict[str, Any]:
        """What does not change during a replay: the title, the list's entries, and the graph."""
        game, _, _, notes = self.lines[0]
        players = [str(tagging.Participant.of(game.tags, side)) for side in Color]
        title = " \u2014 ".join(f"{str(side).title()}: {players[side] or '?'}" for side in Color)
        return {
            "title": printable(title) if any(players) else "",
            "entries": self._entries,
            "values": [None, *(note.value for _, note in notes)],
            "marks": ["", *(_shown_mark(note.mark) for _, note in notes)],
        }

    def owner(self, line: int, ply: int) -> int:
        """The line that holds the move before this ply: `line` itself, or one of its ancestors."""
        while line and ply <= self.lines[line].first:
            line = self.lines[line].parent
        return line

    def words(self, line: int, ply: int) -> dict[str, Any]:
        """The caption and comment after so many moves of a line, and their place in the list."""
        owner = self.owner(line, ply)
        game, first, _, notes = self.lines[owner]
        caption, comment = "Start", game.comment
        if ply:
            text, note = notes[ply - 1 - first]
            caption, comment = f"{text} {_shown_mark(note.mark)}".strip(), note.comment
            caption += "" if note.value is None else f" ({note.value:+z.2f} for gold)"
        if outcome := self.outcome_at(line, ply):
            caption += f" \u2014 {outcome}"
        return {"line": owner, "ply": ply, "caption": caption, "comment": _shown_comment(comment)}

    def outcome_at(self, line: int, ply: int) -> Outcome | None:
        """A line's recorded outcome, if this ply is its end."""
        game, first, _, notes = self.lines[line]
        return game.outcome if ply == first + len(notes) else None
