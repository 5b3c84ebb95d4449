"""Classifying each line of a move list or PGN as a tag, moves, prose and so on."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from arimaa._formats.comments import NEW_GAME, CommentReader
from arimaa._formats.game_text import LABEL, PLACEMENT, RESULT, START_TAG, check_size, label
from arimaa._formats.tagging import FENCE, PGN_TAG, read_tag

_LABEL = re.compile(rf"{LABEL}(\s|\\n|$)")
# A label and words, with no comment, sign or result to look for. Most lines are such.
_BARE_MOVE = re.compile(rf"{LABEL}(?: ++[a-zA-Z0-9]++)++")
_TOKEN = re.compile(
    rf"(?<![\w/.-])({PLACEMENT}[neswx]?|[a-h][1-8][nesw])(?!\S)"
    r"|^(?i:pass|takeback|resigns?|lost|timeout|forfeit)$"
)
_MARKED = re.compile(rf"(?:{PLACEMENT}[neswx]?\s*)++[!?]{{1,2}}(?!\S)")
# A line with nothing but short notation, and perhaps the marks and brackets after a move.
_SHORT = re.compile(
    r"(?:[EMHDCRemhdcr]?(?:[a-h][1-8])?(?<=\w)(?:[a-h][1-8]|[nesw]{1,4}|x)\b\s*)++(?:$|[!?{()\]])"
)
_FIRST_MOVE = re.compile(rf"{label('1', 'gw')}\s+{PLACEMENT}(\s|$)", re.IGNORECASE)
_RESULT = re.compile(rf"(?:^|\s)({RESULT})$")
# What may stand before a line's first move or its first comment, with a variation's result.
_SIGNS = re.compile(rf"(?:[\s()\[\]!?]|\$\d+|\{{\}}|{RESULT}(?=[\s{{}}]*+[)\]]))*+")
_BEFORE_COMMENT = re.compile(r'[^{"#;]*')


def _trimmed(line: str) -> str:
    return line.strip().strip("\ufeff\u200b")


def begins_game(line: str) -> bool:
    """Whether a line marks its file as one of games. `Tag: value` does not, being common prose."""
    line = _trimmed(line)
    is_fenced = f": {FENCE}" in line[:80] and read_tag(line) is not None
    return bool(
        _LABEL.match(line)
        or PGN_TAG.fullmatch(line)
        or line.startswith(f"{START_TAG}:")
        or is_fenced
    )


class TextLine(NamedTuple):
    """A classified line.

    The lines that one comment or tag spans make one TextLine, and `text` keeps their line breaks.
    """

    number: int
    # Its length in the source, in characters.
    size: int
    # A line of "signs" has only comments, marks and brackets. A "bad" one has its error as `text`.
    kind: Literal["blank", "tag", "bad tag", "bad", "moves", "signs", "prose"]
    # A tag's value, or else the line without its remark and its result, and with `{}` for comments.
    text: str = ""
    tag: str = ""
    result: str = ""
    comments: Sequence[str] = ()

    @property
    def is_first_move(self) -> bool:
        return self.kind == "moves" and bool(_FIRST_MOVE.match(self.text.lstrip("{} \n")))


def _kind(words: str, among_moves: bool) -> Literal["bad tag", "moves", "signs", "prose"]:
    if _LABEL.match(words):
        return "moves"
    signs = _SIGNS.match(words)
    assert signs
    if words and signs.end() == len(words):
        return "signs"
    if _LABEL.match(words, signs.end()):
        return "moves"
    if words.startswith("["):
        return "bad tag"
    if among_moves and _SHORT.match(words):
        return "moves"
    return "moves" if _TOKEN.search(words) or _MARKED.match(words) else "prose"


class _Lookahead:
    """Numbered lines, which can be read ahead to find the end of a comment or a tag's value."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines = iter(lines)
        self._returned = deque[tuple[int, str]]()
        # For each closing sign, the last line of a search that did not find it. Those lines are
        # not searched again, which would take quadratic time.
        self._searched_to: dict[str, int] = {}
        # The characters in the latest `continuation`, with its first line.
        self.size = 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self

    def __next__(self) -> tuple[int, str]:
        return self._returned.popleft() if self._returned else next(self._lines)

    def continuation(self, number: int, first: str, closer: str) -> Iterator[str]:
        """The lines after line `number`, for a caller that stops once it finds `closer`.

        If the text or the game ends first, the lines are put back, to be read again.
        """
        self.size = len(first)
        if number <= self._searched_to.get(closer, 0):
            return
        taken: list[tuple[int, str]] = []
        after_blank = False
        for latest, raw in self:
            taken.append((latest, raw))
            is_blank = not raw.strip()
            if (after_blank and NEW_GAME.match(raw)) or (is_blank and closer == '"'):
                self._searched_to[closer] = latest - 1
                break
            self.size += len(raw) + 1
            after_blank = is_blank
            check_size(len(taken), self.size, latest)
            yield raw
        else:
            self._searched_to[closer] = taken[-1][0] if taken else self._searched_to.get(closer, 0)
        self._returned.extendleft(reversed(taken))


def _fenced(number: int, raw: str, name: str, value: str, lines: _Lookahead) -> TextLine:
    """A tag whose value lies between two fences. Without the second, it is a tag of one line."""
    parts = [value.removeprefix(FENCE)]
    further = lines.continuation(number, raw, FENCE)
    size = len(raw)
    while not parts[-1].rstrip().endswith(FENCE):
        if (more := next(further, None)) is None:
            return TextLine(number, len(raw), "tag", value, name)
        parts.append(more)
        size = lines.size
    return TextLine(
        number, size, "tag", "\n".join(parts).rstrip().removesuffix(FENCE).strip(), name
    )


def _commented(number: int, raw: str, lines: _Lookahead, among_moves: bool) -> TextLine:
    """A line in which a comment begins, joined with the lines up to where the comment ends."""
    reader = CommentReader()
    words, comments = reader.read(raw.lstrip().lstrip("\ufeff\u200b"))
    parts = [words]
    further = lines.continuation(number, raw, reader.opened)
    size = len(raw)
    while reader.opened:
        if (more := next(further, None)) is None:
            return TextLine(
                number, len(raw), "bad", "a comment that begins on this line does not end"
            )
        words, found = reader.read(more)
        parts.append(words)
        comments += found
        size = lines.size
    return _of_words(number, size, "\n".join(parts), among_moves, comments)


def _of_words(
    number: int, size: int, words: str, among_moves: bool, comments: Sequence[str] = ()
) -> TextLine:
    """Classifies a line without its comments, and splits off a result such as `1-0` at its end."""
    end = len(words.rstrip("{} \n")) if comments else len(words)
    found = _RESULT.search(words[max(end - 19, 0) : end])
    result = found[1] if found else ""
    words = (words[: end - len(result)] + words[end:]).strip(" \t")
    return TextLine(number, size, _kind(words, among_moves), words, "", result, comments)


def _untagged(number: int, raw: str, text: str, lines: _Lookahead, among_moves: bool) -> TextLine:
    """Classifies a line that is neither blank nor a tag. `text` is `raw`, trimmed."""
    before = _BEFORE_COMMENT.match(text)
    assert before
    words = before[0].rstrip()
    opening = text[before.end() : before.end() + 1]
    opens_comment = opening in ("{", '"', ";")
    # In a title, a quote, a brace, a semicolon or a mark is just a character.
    if opens_comment and words:
        kind = _kind(words, among_moves)
        opens_comment = kind in ("moves", "signs") or bool(_RESULT.fullmatch(words))
    elif opening == '"':
        opens_comment = among_moves
    if opens_comment:
        line = _commented(number, raw, lines, among_moves)
        if line.kind != "bad" or words or among_moves:
            return line
    line = _of_words(number, len(raw), text.partition("#")[0].rstrip(), among_moves)
    is_ornament = line.kind == "signs" and re.search("[!?$]", line.text)
    return line._replace(kind="prose") if is_ornament and not among_moves else line


def classify(numbered: Iterable[tuple[int, str]]) -> Iterator[TextLine]:
    lines = _Lookahead(numbered)
    among_moves = False
    for number, raw in lines:
        if not (text := _trimmed(raw)):
            line = TextLine(number, len(raw), "blank")
        elif _BARE_MOVE.fullmatch(text):
            line = TextLine(number, len(raw), "moves", text)
        elif tag := read_tag(text):
            name, value = tag
            if value.startswith(FENCE) and not text.startswith("["):
                line = _fenced(number, raw, name, value, lines)
            else:
                line = TextLine(number, len(raw), "tag", value, name)
        else:
            line = _untagged(number, raw, text, lines, among_moves)
        among_moves = line.kind in ("moves", "signs")
        yield line
