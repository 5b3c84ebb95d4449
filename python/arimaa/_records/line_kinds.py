"""What each line of a move list or PGN is."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from arimaa._records.comments import NEW_GAME, CommentReader
from arimaa._records.game_text import MAX_GAME_CHARACTERS, MAX_GAME_LINES, START_TAG, too_long
from arimaa._records.tag_syntax import FENCE, PGN_TAG, read_tag

_LABEL = re.compile(r"\d+[gswb]\.?(\s|\\n|$)", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?<![\w/.-])([EMHDCRemhdcr][a-h][1-8][neswx]?|[a-h][1-8][nesw])(?!\S)"
    r"|^(?i:pass|takeback|resigns?|lost)$"
)
_MARKED = re.compile(r"(?:[EMHDCRemhdcr][a-h][1-8][neswx]?\s*)++[!?]{1,2}(?!\S)")
_FIRST_MOVE = re.compile(r"1[gw]\.?\s+[EMHDCR][a-hA-H][1-8](\s|$)", re.IGNORECASE)
_RESULT = re.compile(r"(?:^|\s)(1-0|0-1|1/2-1/2|\*)$")
# What may stand before a line's first move or its first comment.
_SIGNS = re.compile(r"(?:[\s()\[\]!?]|\$\d+|\{\})*+")
_BEFORE_COMMENT = re.compile(r'[^{"#]*')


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


class Line(NamedTuple):
    """Lines that a comment or a tag's value joins are one, and `text` keeps their number."""

    number: int
    size: int
    # "signs" are comments, marks and brackets alone, and "bad" has its problem as `text`.
    kind: Literal["blank", "tag", "bad tag", "bad", "moves", "signs", "prose"]
    # A tag's value, or else the line without its remark and its result, and with `{}` for comments.
    text: str = ""
    tag: str = ""
    result: str = ""
    comments: Sequence[str] = ()

    @property
    def is_first_move(self) -> bool:
        return self.kind == "moves" and bool(_FIRST_MOVE.match(self.text.lstrip("{} \n")))


def _kind(words: str) -> Literal["bad tag", "moves", "signs", "prose"]:
    if _LABEL.match(words):
        return "moves"
    signs = _SIGNS.match(words)
    assert signs
    if words and signs.end() == len(words):
        return "signs"
    if _LABEL.match(words, signs.end()):
        return "moves"
    return (
        "bad tag"
        if words.startswith("[")
        else "moves"
        if _TOKEN.search(words) or _MARKED.match(words)
        else "prose"
    )


class _Lines:
    """Gives a comment or a tag's value its further lines, and takes them back if it never ends."""

    def __init__(self, lines: Iterable[tuple[int, str]]) -> None:
        self._lines, self._returned = iter(lines), deque[tuple[int, str]]()
        # For each closing sign, the last line of a search that did not find it.
        self._lacking: dict[str, int] = {}
        self.size = 0

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return self

    def __next__(self) -> tuple[int, str]:
        return self._returned.popleft() if self._returned else next(self._lines)

    def further(self, number: int, first: str, closer: str) -> Iterator[str]:
        """If it runs out, at the end of the text or of the game, the lines will come again."""
        taken, self.size, after_blank = list[tuple[int, str]](), len(first), False
        for latest, raw in self if number > self._lacking.get(closer, 0) else ():
            taken.append((latest, raw))
            is_blank = not raw.strip()
            if (after_blank and NEW_GAME.match(raw)) or (is_blank and closer == '"'):
                self._lacking[closer] = latest - 1
                break
            self.size, after_blank = self.size + len(raw) + 1, is_blank
            if len(taken) > MAX_GAME_LINES or self.size > MAX_GAME_CHARACTERS:
                raise too_long(latest)
            yield raw
        else:
            self._lacking[closer] = taken[-1][0] if taken else self._lacking.get(closer, 0)
        self._returned.extendleft(reversed(taken))


def _fenced(number: int, raw: str, name: str, value: str, lines: _Lines) -> Line:
    parts, further = [value.removeprefix(FENCE)], lines.further(number, raw, FENCE)
    size = len(raw)
    while not parts[-1].rstrip().endswith(FENCE):
        if (more := next(further, None)) is None:
            return Line(number, len(raw), "tag", value, name)
        parts.append(more)
        size = lines.size
    return Line(number, size, "tag", "\n".join(parts).rstrip().removesuffix(FENCE).strip(), name)


def _commented(number: int, raw: str, lines: _Lines) -> Line:
    reader = CommentReader()
    words, comments = reader.read(raw.lstrip().lstrip("\ufeff\u200b"))
    parts, further, size = [words], lines.further(number, raw, reader.opened), len(raw)
    while reader.opened:
        if (more := next(further, None)) is None:
            return Line(number, len(raw), "bad", "a comment that begins on this line does not end")
        words, found = reader.read(more)
        parts.append(words)
        comments += found
        size = lines.size
    return _of_words(number, size, "\n".join(parts), comments)


def _of_words(number: int, size: int, words: str, comments: Sequence[str] = ()) -> Line:
    end = len(words.rstrip("{} \n")) if comments else len(words)
    result = found[1] if (found := _RESULT.search(words[max(end - 9, 0) : end])) else ""
    words = (words[: end - len(result)] + words[end:]).strip(" \t")
    return Line(number, size, _kind(words), words, "", result, comments)


def classify(numbered: Iterable[tuple[int, str]]) -> Iterator[Line]:
    lines, among_moves = _Lines(numbered), False
    for number, raw in lines:
        if not (text := _trimmed(raw)):
            line = Line(number, len(raw), "blank")
        elif tag := read_tag(text):
            line = Line(number, len(raw), "tag", tag[1], tag[0])
            if tag[1].startswith(FENCE) and not text.startswith("["):
                line = _fenced(number, raw, *tag, lines)
        else:
            before = _BEFORE_COMMENT.match(text)
            assert before
            words, opening = before[0].rstrip(), text[before.end() : before.end() + 1]
            # In a title, a quote, a brace or a mark is just a character.
            opens = opening in ("{", '"') and (
                _kind(words) in ("moves", "signs") or bool(_RESULT.fullmatch(words))
                if words
                else opening == "{" or among_moves
            )
            line = _commented(number, raw, lines) if opens else Line(number, 0, "bad")
            if line.kind == "bad" and not (opens and (words or among_moves)):
                line = _of_words(number, len(raw), text.partition("#")[0].rstrip())
                is_ornament = line.kind == "signs" and re.search("[!?$]", line.text)
                if is_ornament and not among_moves:
                    line = line._replace(kind="prose")
        among_moves = line.kind in ("moves", "signs")
        yield line
