"""An annotated move list, as a tree of lines whose moves are still words."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from arimaa._base.errors import ParseError
from arimaa._formats.game_text import LABEL, MARK, RESULT
from arimaa._formats.plies import half_move_at, label_of

MAX_NESTING = 32
# The most plies in all of a game's variations, each counted from the game's first move.
MAX_PLIES = 1_000_000
# The most words in an annotated game: labels, steps, marks, comments and brackets.
MAX_WORDS = 500_000
# How many moves are sure to fit into that many words.
MAX_WRITTEN_MOVES = MAX_WORDS // 25

_LABEL, _RESULT = re.compile(LABEL), re.compile(RESULT)
_TOKEN = re.compile(rf"\{{\}}|[()\[\]]|{MARK.pattern}|{RESULT}|[^\s()\[\]{{!?$]+|\S")
_CLOSERS = {"(": ")", "[": "]"}
# The words that give a game up, with the letters of their terminations.
END_WORDS = {"resign": "r", "resigns": "r", "lost": "r", "timeout": "t", "forfeit": "f"}


def is_annotated(text: str) -> bool:
    """Whether a move list has any comment, mark or variation."""
    return any(map(text.__contains__, "{([])!?$"))


@dataclass
class Notes:
    """The comments, the marks and the variations that follow one move."""

    comments: list[str] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)


@dataclass
class Branch:
    """The main line or a variation, not yet replayed. A move is known by its half-move."""

    # The line of text where it begins, and the bracket that must end it.
    line: int
    closer: str = ""
    # Each word as its line of text, the word, and its half-move if it is a label.
    words: list[tuple[int, str, int | None]] = field(default_factory=list)
    # The half-move of its first move.
    first: int | None = None
    # The result that ends a variation, such as `0-1 t`.
    result: str = ""
    # The notes by half-move. Those before its first move are under None.
    notes: defaultdict[int | None, Notes] = field(default_factory=lambda: defaultdict(Notes))
    # The half-moves of the latest move that has a word, and of the latest label.
    _move: int | None = None
    _label: int | None = None

    def add_word(self, line: int, word: str) -> None:
        if self.result:
            raise ParseError(f"a variation goes on after its result, {self.result}", line=line)
        if label := _LABEL.fullmatch(word):
            self._label = half_move_at(word)
            self.first = self._label if self._move is None else self.first
        elif word.lower() == "takeback" and self._move is not None:
            self.notes.pop(self._move, None)
            self._move = None if self._move == self.first else self._move - 1
        elif word.lower() not in ("takeback", *END_WORDS):
            self._move = self._label
        self.words.append((line, word, self._label if label else None))

    def latest_notes(self, line: int = 0, needed_by: str = "") -> Notes:
        """The notes of the latest move. `needed_by` names what may not come before any move."""
        if needed_by and self._move is None:
            raise ParseError(f"{needed_by} must follow a move", line=line)
        return self.notes[self._move]

    def text(self, shift: int | None = None) -> str:
        """The moves without their annotations.

        By default each word stays on its line of the source, for error messages. With `shift`, all
        are on one line, and that many half-moves are added to each label.
        """
        parts = []
        previous_line = 1
        for line, word, half_move in self.words:
            if shift is None:
                parts.append("\n" * (line - previous_line))
            elif half_move is not None:
                word = label_of(half_move + shift)
            parts.append(f"{word} ")
            previous_line = line
        return "".join(parts)


def read_branches(text: str, comments: Iterable[str]) -> Branch:
    """Parses a move list into its main line. `text` has `{}` in place of each of the comments."""
    open_branches = [Branch(1)]
    unplaced_comments = iter(comments)
    word_count = itertools.count(1)
    for number, line in enumerate(text.split("\n"), 1):
        for token in (found[0] for found in _TOKEN.finditer(line)):
            if next(word_count) > MAX_WORDS:
                raise ParseError(
                    f"an annotated game may have {MAX_WORDS:,} words at most", line=number
                )
            branch = open_branches[-1]
            if token == "{}":
                branch.latest_notes().comments.append(next(unplaced_comments, ""))
            elif MARK.fullmatch(token):
                branch.latest_notes(number, f"the mark {token}").marks.append(token)
            elif branch.closer and _RESULT.fullmatch(token):
                branch.result = token
            elif token in _CLOSERS:
                if len(open_branches) > MAX_NESTING:
                    raise ParseError(
                        f"variations may be nested {MAX_NESTING} deep at most", line=number
                    )
                open_branches.append(Branch(number, _CLOSERS[token]))
                branch.latest_notes(number, "a variation").branches.append(open_branches[-1])
            elif token in _CLOSERS.values():
                if token != open_branches.pop().closer:
                    raise ParseError(f'"{token}" closes no variation', line=number)
            else:
                branch.add_word(number, token)
    if len(open_branches) > 1:
        raise ParseError("this variation does not end", line=open_branches[-1].line)
    return open_branches[0]
