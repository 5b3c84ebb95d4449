"""A game's moves, comments and variations in the order that they are read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from arimaa._records import comments
from arimaa._records.game import Game, annotation_at, moves_from, variations_at
from arimaa.notebook._base import printable

_LONGEST_COMMENT = 2000
_MARKS = {"$1": "!", "$2": "?", "$3": "!!", "$4": "??", "$5": "!?", "$6": "?!"}


def shown_comment(comment: str) -> str:
    text = printable(comments.prose(comment))
    return text if len(text) <= _LONGEST_COMMENT else text[:_LONGEST_COMMENT] + "\u2026"


def shown_mark(mark: str) -> str:
    return _MARKS.get(mark, mark)


class MoveList:
    """A game flattened for the browser.

    `entries` are the moves and comments in reading order. `lines` has (game, first ply, parent
    line) for the main line and then for each variation.
    """

    def __init__(self, game: Game) -> None:
        self.lines: list[tuple[Game, int, int]] = []
        self.entries = list(self._entries(game, 0, 0, 0))

    def _entries(self, game: Game, first: int, parent: int, depth: int) -> Iterator[dict[str, Any]]:
        line = len(self.lines)
        self.lines.append((game, first, parent))
        if comment := shown_comment(game.comment):
            yield {"depth": depth, "comment": comment}
        for ply, text in enumerate(moves_from(game, first), first):
            note = annotation_at(game, ply)
            label, token, *_ = text.split()
            move = f"{label} set-up" if token[-1].isdigit() else text
            yield {
                "depth": depth,
                "line": line,
                "ply": ply + 1,
                "move": move,
                "opens": line > 0 and ply == first,
                "mark": shown_mark(note.mark),
                "comment": shown_comment(note.comment),
            }
            for other, begins in variations_at(game, ply, depth):
                yield from self._entries(other, begins, line, depth + 1)

    def owner(self, line: int, ply: int) -> int:
        """The line that holds the move before this ply: `line` itself, or one of its ancestors."""
        while line and ply <= self.lines[line][1]:
            line = self.lines[line][2]
        return line
