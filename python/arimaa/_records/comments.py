"""Comments in a game's text, and the commands in them."""

from __future__ import annotations

import re

from arimaa._base import checks

_OPENING = re.compile(r'[{"#]')
# The rest of a comment on this line, up to its closing character.
_INSIDE = {"{": re.compile(r"(?:[^\\}]+|\\.?)*+", re.DOTALL), '"': re.compile(r'[^"]*+')}
# After a blank line, this begins a game, even in a comment that was never closed. Where it is
# part of a comment, it is written with one more space before it.
NEW_GAME = re.compile(r'\[\w+ "|1[gw] [EMHDCR][a-h][1-8]')
_LOOKS_NEW = rf"(\n[^\S\n]*+\n)( *+(?:{NEW_GAME.pattern}))"
_COMMAND = re.compile(r"\[%\w++[^\[\]]*+\]")
_VALUE = re.compile(r"\[%value\s+([-+]?\d{1,3}(?:\.\d{1,20})?)\s*\]")


class CommentReader:
    """Takes comments out of lines, which may span several, and leaves `{}` in place of each."""

    def __init__(self) -> None:
        # The character that began the comment in progress.
        self.opened = ""
        self._parts: list[str] = []

    def read(self, line: str) -> tuple[str, list[str]]:
        """What is left of the line, without any `#` remark, and the comments that end in it."""
        left, found, at = list[str](), list[str](), 0
        while True:
            if not self.opened:
                opening = _OPENING.search(line, at)
                left.append(line[at : opening.start() if opening else None])
                if not opening or opening[0] == "#":
                    return "".join(left).strip(), found
                self.opened, at = opening[0], opening.end()
            inside = _INSIDE[self.opened].match(line, at)
            assert inside
            self._parts.append(inside[0])
            if (at := inside.end() + 1) > len(line):
                return "".join(left).strip(), found
            text = "\n".join(self._parts)
            if len(self._parts) > 2:
                text = re.sub(_LOOKS_NEW, lambda m: m[1] + m[2].removeprefix(" "), text)
            found.append(
                (re.sub(r"\\([\\}])", r"\1", text) if self.opened == "{" else text).strip()
            )
            left.append(" {} ")
            self.opened, self._parts = "", []


def written(comment: str) -> str:
    """In braces, or nothing if it is blank."""
    text = re.sub(r"[\\}]", r"\\\g<0>", re.sub(r"\r\n?", "\n", comment).strip())
    text = re.sub(_LOOKS_NEW, r"\1 \2", text)
    return text and f"{{{text}}}"


def prose(comment: str) -> str:
    """Without its commands."""
    return _COMMAND.sub("", comment).strip()


def value_in(comment: str) -> float | None:
    found = _VALUE.search(comment)
    return float(found[1]) if found and abs(float(found[1])) <= 1 else None


def with_value(comment: str, value: float | None) -> str:
    command = "" if value is None else f"[%value {checks.real('value', value, -1, 1):+.3f}]"
    return f"{_VALUE.sub('', comment).strip()} {command}".strip()
