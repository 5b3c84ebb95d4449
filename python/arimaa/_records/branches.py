"""An annotated move list, as a tree of lines whose moves are still words."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from arimaa._base.errors import ParseError
from arimaa._core import Board
from arimaa._records.annotation import MARK

MAX_NESTING = 32
# Over all of a game's variations, each counted from the game's first move.
MAX_PLIES = 1_000_000
# Labels, steps, marks, comments and brackets; and how many moves surely fit into that.
MAX_WORDS = 500_000
MAX_WRITTEN_MOVES = MAX_WORDS // 25

LABEL = re.compile(r"([0-9]{1,10})([gswb])\.?", re.IGNORECASE)
_TOKEN = re.compile(rf"\{{\}}|[()\[\]]|{MARK.pattern}|[^\s()\[\]{{!?$]+|\S")
_CLOSERS = {"(": ")", "[": "]"}
_NO_MOVES = ("takeback", "resign", "resigns", "lost")


def _label_of(half: int) -> str:
    """Such as "2s", from twice the move's number, and one more for silver."""
    return f"{half // 2}{'gs'[half % 2]}"


def labelled(board: Board, moves: Iterable[object]) -> Iterator[str]:
    """Each move of a line from this board, after its label."""
    first = 2 * board.move_number + board.to_move
    return (f"{_label_of(half)} {move}" for half, move in enumerate(moves, first))


def is_annotated(text: str) -> bool:
    return any(map(text.__contains__, "{([])!?$"))


@dataclass
class Notes:
    comments: list[str] = field(default_factory=list)
    mark: str = ""
    branches: list[Branch] = field(default_factory=list)


@dataclass
class Branch:
    """A move is known by its label's half-move: twice the number, plus one for silver."""

    line: int
    closer: str = ""
    # Each word with its line, and a label with its half-move.
    words: list[tuple[int, str, int | None]] = field(default_factory=list)
    first: int | None = None
    # Those before its first move are under None.
    notes: defaultdict[int | None, Notes] = field(default_factory=lambda: defaultdict(Notes))
    # The latest move that has a word, and the latest label.
    _move: int | None = None
    _label: int | None = None

    def add_word(self, line: int, word: str) -> None:
        label = LABEL.fullmatch(word)
        if label:
            self._label = 2 * int(label[1]) + (label[2] in "sbSB")
            self.first = self._label if self._move is None else self.first
        elif word.lower() == "takeback" and self._move is not None:
            self.notes.pop(self._move, None)
            self._move = None if self._move == self.first else self._move - 1
        elif word.lower() not in _NO_MOVES:
            self._move = self._label
        self.words.append((line, word, self._label if label else None))

    def latest(self, line: int = 0, needed_by: str = "") -> Notes:
        if needed_by and self._move is None:
            raise ParseError(f"{needed_by} must follow a move", line=line)
        return self.notes[self._move]

    def text(self, shift: int | None = None) -> str:
        """With each word on its own line of the source, or else on one, and labels shifted."""
        parts, at = [], 1
        for line, word, half in self.words:
            if shift is not None and half is not None:
                word = _label_of(half + shift)
            parts.append("\n" * (line - at if shift is None else 0) + f"{word} ")
            at = line
        return "".join(parts)


def read_branches(text: str, comments: Iterable[str]) -> Branch:
    """The main line. `text` has `{}` for each of the comments."""
    open_branches, waiting, words = [Branch(1)], iter(comments), itertools.count(1)
    for number, line in enumerate(text.split("\n"), 1):
        for token in (found[0] for found in _TOKEN.finditer(line)):
            if next(words) > MAX_WORDS:
                raise ParseError(
                    f"an annotated game may have {MAX_WORDS:,} words at most", line=number
                )
            branch = open_branches[-1]
            if token == "{}":
                branch.latest().comments.append(next(waiting, ""))
            elif MARK.fullmatch(token):
                notes = branch.latest(number, f"the mark {token}")
                notes.mark = notes.mark or token
            elif token in _CLOSERS:
                if len(open_branches) > MAX_NESTING:
                    raise ParseError(
                        f"variations may be nested {MAX_NESTING} deep at most", line=number
                    )
                open_branches.append(Branch(number, _CLOSERS[token]))
                branch.latest(number, "a variation").branches.append(open_branches[-1])
            elif token in _CLOSERS.values():
                if token != open_branches.pop().closer:
                    raise ParseError(f'"{token}" closes no variation', line=number)
            else:
                branch.add_word(number, token)
    if len(open_branches) > 1:
        raise ParseError("this variation does not end", line=open_branches[-1].line)
    return open_branches[0]
