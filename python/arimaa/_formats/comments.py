"""Comments in a game's text, and the commands in them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from arimaa._base import checks

_OPENING = re.compile(r'[{"#;]')
# The rest of a comment on this line, up to its closing character.
_INSIDE = {"{": re.compile(r"(?:[^\\}]+|\\.?)*+", re.DOTALL), '"': re.compile(r'[^"]*+')}
# After a blank line, this pattern begins a new game, even inside a comment that was never closed.
# A comment that really contains it is written with one more space before it.
NEW_GAME = re.compile(r'\[\w+ "|1[gw] [EMHDCR][a-h][1-8]')
_LOOKS_LIKE_NEW_GAME = rf"(\n[^\S\n]*+\n)( *+(?:{NEW_GAME.pattern}))"
_COMMAND = re.compile(r" ?\[%\w++[^\[\]]*+\]")
_VALUE = re.compile(r"\[%value\s+([-+]?\d{1,3}(?:\.\d{1,20})?)\s*\]")
# The engine's record of what it wrote; see `authorship`.
SIGNATURE = re.compile(r"\s?\[%auto\s+((?:\w+=[^\s,\[\]]+,?)++)\s*\]")
_TAGS = re.compile(r"\[%tags ((?:[^\s\[\]&=]*+=[^\s\[\]&=]*+&?)++)\]\Z")


class CommentReader:
    """Takes the comments out of lines, and leaves `{}` for each. A comment may span lines."""

    def __init__(self) -> None:
        # The character that began the comment in progress.
        self.opened = ""
        self._parts: list[str] = []

    def read(self, line: str) -> tuple[str, list[str]]:
        """What is left of the line, without any `#` remark, and the comments that end in it."""
        left: list[str] = []
        found: list[str] = []
        at = 0
        while True:
            if not self.opened:
                opening = _OPENING.search(line, at)
                left.append(line[at : opening.start() if opening else None])
                if not opening or opening[0] == "#":
                    return "".join(left).strip(), found
                if opening[0] == ";":
                    rest = line[opening.end() :].strip(";").strip()
                    return f"{''.join(left)} {{}}".strip(), [*found, rest]
                self.opened, at = opening[0], opening.end()
            inside = _INSIDE[self.opened].match(line, at)
            assert inside
            self._parts.append(inside[0])
            at = inside.end() + 1
            if at > len(line):
                return "".join(left).strip(), found
            text = "\n".join(self._parts)
            if len(self._parts) > 2:
                text = re.sub(_LOOKS_LIKE_NEW_GAME, lambda m: m[1] + m[2].removeprefix(" "), text)
            found.append(
                (re.sub(r"\\([\\}])", r"\1", text) if self.opened == "{" else text).strip()
            )
            left.append(" {} ")
            self.opened, self._parts = "", []


def written(comment: str) -> str:
    """A comment as it is written in a game: escaped and in braces, or nothing if it is blank."""
    text = re.sub(r"[\\}]", r"\\\g<0>", re.sub(r"\r\n?", "\n", comment).strip())
    text = re.sub(_LOOKS_LIKE_NEW_GAME, r"\1 \2", text)
    return text and f"{{{text}}}"


def prose(comment: str) -> str:
    """A comment without its commands, such as `[%value 0.1]`."""
    return _COMMAND.sub("", comment).strip()


def value_in(comment: str) -> float | None:
    """The number in a comment's `[%value ...]` command, if it has one from -1 to 1."""
    found = _VALUE.search(comment)
    return float(found[1]) if found and abs(float(found[1])) <= 1 else None


def with_value(comment: str, value: float | None) -> str:
    """A comment with its `[%value ...]` command replaced, or removed for None."""
    command = "" if value is None else f"[%value {checks.real('value', value, -1, 1):+.3f}]"
    return f"{_VALUE.sub('', comment).strip()} {command}".strip()


def keeping_value(old: str, new: str) -> str:
    """A new comment with the old one's value and engine's signature, where it lacks its own."""
    for command in (_VALUE, SIGNATURE):
        if (found := command.search(old)) and not command.search(new):
            new = f"{new.rstrip()} {found[0].strip()}".lstrip()
    return new


def with_value_set_aside(comment: str) -> str:
    """A comment with its `[%value ...]` command renamed to `[%oldvalue ...]`."""
    return _VALUE.sub(r"[%oldvalue \1]", comment)


def with_tags(comment: str, tags: Mapping[str, str]) -> str:
    """A variation's comment, ending in a `[%tags ...]` command if it has any tags."""
    query = urlencode(tags, errors="backslashreplace")
    return f"{comment.rstrip()} [%tags {query}]" if tags else comment


def split_tags(comment: str) -> tuple[str, dict[str, str]]:
    """The comment and the tags that `with_tags` was given."""
    if not (found := _TAGS.search(comment)):
        return comment, {}
    return comment[: found.start()].rstrip(), dict(parse_qsl(found[1], keep_blank_values=True))
