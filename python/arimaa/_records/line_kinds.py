"""What each line of a move list or PGN is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from arimaa._records.comments import CommentReader
from arimaa._records.game_text import MAX_GAME_CHARACTERS, MAX_GAME_LINES, START_TAG, too_long
from arimaa._records.tag_syntax import FENCE, PGN_TAG, read_tag

_LABEL = re.compile(r"\d+[gswb]\.?(\s|\\n|$)", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?<![\w/.-])([EMHDCRemhdcr][a-h][1-8][neswx]?|[a-h][1-8][nesw])[!?]{0,2}(?!\S)"
    r"|^(?i:pass|takeback|resigns?|lost)$"
)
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
    return "bad tag" if words.startswith("[") else "moves" if _TOKEN.search(words) else "prose"


class _Joining:
    """Takes the further lines of what one line began."""

    def __init__(self, lines: Iterator[tuple[int, str]], first: str) -> None:
        self._lines, self._count, self.size = lines, 1, len(first)

    def __iter__(self) -> Iterator[str]:
        for number, raw in self._lines:
            self._count, self.size = self._count + 1, self.size + len(raw) + 1
            if self._count > MAX_GAME_LINES or self.size > MAX_GAME_CHARACTERS:
                raise too_long(number)
            yield raw


def _fenced(number: int, name: str, value: str, more: _Joining) -> Line:
    parts, further = [value.removeprefix(FENCE)], iter(more)
    while not parts[-1].rstrip().endswith(FENCE):
        if (raw := next(further, None)) is None:
            return Line(number, more.size, "bad", f"the tag {name} has no closing {FENCE}")
        parts.append(raw)
    return Line(
        number, more.size, "tag", "\n".join(parts).rstrip().removesuffix(FENCE).strip(), name
    )


def _commented(number: int, line: str, more: _Joining) -> Line:
    reader, further = CommentReader(), iter(more)
    words, comments = reader.read(line)
    parts = [words]
    while reader.opened:
        # A stray quote must not swallow the games after it.
        if (raw := next(further, None)) is None or (reader.opened == '"' and not raw.strip()):
            return Line(number, more.size, "bad", "a comment that begins on this line does not end")
        words, found = reader.read(raw)
        parts.append(words)
        comments += found
    return _of_words(number, more.size, "\n".join(parts), comments)


def _of_words(number: int, size: int, words: str, comments: Sequence[str] = ()) -> Line:
    result = found[1] if (found := _RESULT.search(words[-9:])) else ""
    words = words.removesuffix(result).rstrip(" \t")
    return Line(number, size, _kind(words), words, "", result, comments)


def classify(numbered: Iterable[tuple[int, str]]) -> Iterator[Line]:
    lines, among_moves = iter(numbered), False
    for number, raw in lines:
        if not (text := _trimmed(raw)):
            line = Line(number, len(raw), "blank")
        elif tag := read_tag(text):
            line = Line(number, len(raw), "tag", tag[1], tag[0])
            if tag[1].startswith(FENCE) and not text.startswith("["):
                line = _fenced(number, *tag, _Joining(lines, raw))
        else:
            before = _BEFORE_COMMENT.match(text)
            assert before
            words, opening = before[0].rstrip(), text[before.end() : before.end() + 1]
            # In a title, a quote or a brace is just a character.
            opens = opening in ("{", '"') and (
                _kind(words) in ("moves", "signs") if words else opening == "{" or among_moves
            )
            if opens:
                line = _commented(number, raw.lstrip().lstrip("\ufeff\u200b"), _Joining(lines, raw))
            else:
                line = _of_words(number, len(raw), text.partition("#")[0].rstrip())
        among_moves = line.kind in ("moves", "signs")
        yield line
