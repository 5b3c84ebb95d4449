"""Tags as lines of text, plain or in PGN's brackets."""

from __future__ import annotations

import re
from collections.abc import Sequence

_NAME = r"[^\W\d][\w ./-]{0,63}"
_PLAIN_TAG = re.compile(rf"({_NAME}):(.*)")
PGN_TAG = re.compile(rf'\[\s*({_NAME})\s*"(.*)"\s*\](?:\s*;.*)?')
# In arimaa.com's plain form, a value of several lines stands between two of these.
FENCE = "-=+=-"
# A reader looks only so far for the first line that shows a file to be one of games.
HEAD_LINES = 1000
_ADDRESS = re.compile(r"\w+://")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}


def read_tag(line: str) -> tuple[str, str] | None:
    """The name and the value, if the line is a tag."""
    if line[:1].isdigit() or _ADDRESS.match(line):
        return None
    if line.startswith("["):
        match = PGN_TAG.fullmatch(re.sub(r"^[^\"]*", lambda name: " ".join(name[0].split()), line))
        if match:
            return match[1].strip(), re.sub(r'\\[\\"nr]', lambda m: _UNESCAPES[m[0]], match[2])
    elif match := _PLAIN_TAG.fullmatch(line):
        return match[1].strip(), match[2].strip()
    return None


def written_name(key: object, *, pgn: bool) -> str:
    """A tag's name, changed where needed so that it can be read back."""
    name = re.sub(r"[^\w ./-]", "_", str(key)).strip()[:63].rstrip()
    name = "_".join(name.split()) if pgn else " ".join(name.split())
    return name if re.fullmatch(_NAME, name) else f"_{name}"


def tag_lines(tags: Sequence[tuple[object, object]], *, pgn: bool) -> str:
    """Tags as lines that read back the same, and a blank line after them."""
    lines = []
    # Only a tag in brackets marks a file as one of games, so too many plain ones would hide it.
    in_brackets = pgn or len(tags) > HEAD_LINES // 2
    for key, value in tags:
        name, text = written_name(key, pgn=pgn), str(value)
        if in_brackets or text != text.strip() or not text.isprintable() or text.startswith(FENCE):
            lines.append(f'[{name} "{text.translate(str.maketrans(_ESCAPES))}"]\n')
        else:
            lines.append(f"{name}: {text}".rstrip() + "\n")
    return "".join(lines) + "\n" if lines else ""
