"""Games as lines of `key=value`: arimaa.com's bot interface, and its viewer's `&key=value`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from arimaa._formats import tagging
from arimaa._formats.game_text import LABEL, GameText, check_size

MOVES = re.compile(rf"(\s*moves|\s*movelist|.*&movelist)\s*=\s*({LABEL}(\s|%|$)|$)")
_MOVE_KEYS = ("moves", "movelist")
# Fields that do not become tags. `auth` and `sid` are a bot's credentials.
_DROPPED = ("position", "auth", "sid")


def _game(lines: dict[str, list[str]], number: int) -> GameText:
    tags = {key: "\n".join(value).strip() for key, value in lines.items() if key not in _DROPPED}
    if "movelist" in tags:
        tags = {key: unquote(value) for key, value in tags.items()}
        moves = tags.pop("movelist")
    else:
        tags = {key: value.replace("%13", "\n").replace("%25", "%") for key, value in tags.items()}
        moves = tags.pop("moves", "")
    if tags.get("result") and tags.get("reason") in tagging.CODES.values():
        tags.setdefault("termination", tags.pop("reason"))
    problem = None if lines.keys() & _MOVE_KEYS else "a game's state has no line moves=..."
    return GameText(tags, " ".join(moves.split()), number, problem)


def games(lines: Iterable[tuple[int, str]]) -> Iterator[GameText]:
    """A game for each state. A state ends at `--END--`, or where one of its keys comes again."""
    fields: dict[str, list[str]] = {}
    size, first_line = 0, 1
    # The lines of the latest value, if that is the viewer's, which may span lines.
    unfinished: list[str] = []
    for number, line in lines:
        is_viewers = line.startswith("&") or "&movelist=" in line
        for field in re.split(r"(?=&\w+=)", line) if is_viewers else [line]:
            name, is_field, value = (part.strip(" \t\ufeff") for part in field.partition("="))
            key = name.removeprefix("&")
            if fields and (key == "--END--" or (is_field and key in fields)):
                yield _game(fields, first_line)
                fields, size, unfinished = {}, 0, []
            if is_field and (key != name or not unfinished):
                first_line = number if key in _MOVE_KEYS or not fields else first_line
                fields[key] = [value]
                unfinished = fields[key] if key != name else []
            elif unfinished:
                unfinished.append(field)
        size += len(line)
        check_size(number - first_line, size, number)
    if fields:
        yield _game(fields, first_line)
