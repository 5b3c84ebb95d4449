"""Tags as lines of text, plain or in PGN's brackets."""

from __future__ import annotations

import re
from collections.abc import Mapping

_NAME = r"[^\W\d][\w ./-]{0,63}"
_PLAIN_TAG = re.compile(rf"({_NAME}):(.*)")
PGN_TAG = re.compile(rf'\[\s*({_NAME})\s*"(.*)"\s*\]')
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


def tag_lines(tags: Mapping[str, object], *, pgn: bool) -> str:
    """Tags as lines that read back the same, and a blank line after them."""
    lines = []
    for key, value in tags.items():
        name, text = re.sub(r"[^\w ./-]", "_", str(key)).strip()[:63].rstrip(), str(value)
        name = "_".join(name.split()) if pgn else " ".join(name.split())
        name = name if re.fullmatch(_NAME, name) else f"_{name}"
        if pgn or text != text.strip() or not text.isprintable():
            lines.append(f'[{name} "{text.translate(str.maketrans(_ESCAPES))}"]\n')
        else:
            lines.append(f"{name}: {text}".rstrip() + "\n")
    return "".join(lines) + "\n" * bool(lines)
