"""Telling a file's format from its first lines."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from arimaa._base.errors import ParseError
from arimaa._formats import archive, game_state, splitting
from arimaa._formats.game_text import LABEL, MAX_GAME_CHARACTERS, PLACEMENT, GameText
from arimaa._formats.line_kinds import begins_game
from arimaa._formats.tagging import HEAD_LINES, PGN_TAG, read_tag

NO_GAMES = "found no games: neither a move list, nor PGN, nor an archive's header with `movelist`"
_MOVE = re.compile(rf"{LABEL}\s+{PLACEMENT}", re.IGNORECASE)
# How far below a possible header its first row is looked for.
_LINES_TO_ROW = 8


def _are_rows(following: list[tuple[int, str]], delimiter: str) -> bool:
    """Whether the lines after a possible header are a table's rows.

    A title can look like a header, but then a move list or PGN follows it.
    """
    for _, line in following:
        if delimiter in line and _MOVE.search(line) and "{" not in line[:200]:
            return True
        if begins_game(line) and (delimiter not in line or "{" in line or PGN_TAG.match(line)):
            return False
    return delimiter == "\t" or not any(
        read_tag(line) for _, line in following[:1] if delimiter not in line
    )


def game_texts(lines: Iterator[tuple[int, str]]) -> Iterator[GameText]:
    """Detects a file's format and splits it into games. Raises ParseError if it has none."""
    head: list[tuple[int, str]] = []
    size = 0
    while len(head) < HEAD_LINES and size <= MAX_GAME_CHARACTERS and (found := next(lines, None)):
        line = found[1]
        head.append(found)
        size += len(line)
        if begins_game(line) or (line.lstrip().startswith("{") and _is_comment(head)):
            return splitting.split_games(itertools.chain(head, lines))
        if game_state.MOVES.match(line) and _is_game_state(head):
            return game_state.games(itertools.chain(head, lines))
        if (columns := archive.header(line)) and not read_tag(line.strip()):
            following = list(itertools.islice(lines, _LINES_TO_ROW))
            lines = itertools.chain(following, lines)
            if _are_rows(following, columns[0]):
                return archive.games(lines, *columns)
    if any(line.strip() for _, line in head) or next(lines, None):
        raise ParseError(NO_GAMES)
    return iter(())


def _is_game_state(head: list[tuple[int, str]]) -> bool:
    """Whether the last line, `moves=...`, has a value or follows other lines of `key=value`."""
    has_value = not head[-1][1].strip().endswith("=")
    return has_value or any("=" in line for _, line in head[:-1])


def _is_comment(head: list[tuple[int, str]]) -> bool:
    """Whether the last line, which begins with a brace, is a game's comment rather than JSON."""
    is_json = re.match(r'\s*\{\s*("[^"]*"\s*:|\}?\s*$|\\rtf)', head[-1][1])
    return not is_json and all(not line.strip() or read_tag(line.strip()) for _, line in head[:-1])
