"""The state of a game in arimaa.com's bot interface: lines of `key=value`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from arimaa._records import tagging
from arimaa._records.game_text import MAX_GAME_CHARACTERS, MAX_GAME_LINES, GameText, too_long

MOVES = re.compile(r"\s*moves\s*=\s*(\d+[gswb](\s|%13|$)|$)")
# Fields that do not become tags. `auth` and `sid` are a bot's credentials.
_DROPPED = ("position", "auth", "sid")


def _game(fields: dict[str, str], line: int) -> GameText:
    tags = {key: value for key, value in fields.items() if key not in ("moves", *_DROPPED)}
    if tags.get("result") and tags.get("reason") in tagging.CODES.values():
        tags.setdefault("termination", tags.pop("reason"))
    problem = None if "moves" in fields else "a game's state has no line moves=..."
    return GameText(tags, " ".join(fields.get("moves", "").split()), line, problem)


def games(lines: Iterable[tuple[int, str]]) -> Iterator[GameText]:
    """A game for each state. A state ends at `--END--`, or where one of its keys comes again."""
    fields: dict[str, str] = {}
    size = 0
    first_line = 1
    for number, line in lines:
        key, is_field, value = (part.strip(" \t\ufeff") for part in line.partition("="))
        if fields and (key == "--END--" or key in fields):
            yield _game(fields, first_line)
            fields, size = {}, 0
        if is_field:
            first_line = number if key == "moves" or not fields else first_line
            fields[key] = value.replace("%13", "\n").replace("%25", "%")
        # Each line costs extra, so that one total enforces the limits on lines and on characters.
        size += len(line) + MAX_GAME_CHARACTERS // MAX_GAME_LINES
        if size > MAX_GAME_CHARACTERS:
            raise too_long(number)
    if fields:
        yield _game(fields, first_line)
