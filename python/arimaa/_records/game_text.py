"""One game's text, and the limits on its length."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from arimaa._base.errors import ParseError

# The longest games on record have a few hundred moves.
MAX_MOVES = 100_000
# Bounds the text that is held or skipped for one game, before its moves can be counted.
MAX_GAME_LINES = 3 * MAX_MOVES
MAX_GAME_CHARACTERS = 2**24

# The tag for a game's starting position.
START_TAG = "Position"

_ANY_MOVE = re.compile(r"(?:\b|(?<=\\n))\d{1,10}[gswb]\.?\s+[a-z]", re.IGNORECASE)


@dataclass
class GameText:
    """One game, not yet replayed. `line` is where its moves begin."""

    tags: dict[str, str] = field(default_factory=dict)
    moves: str = ""
    line: int = 1
    # Why the game cannot be read, if splitting the file already showed that.
    problem: str | None = None
    # The comments in order. `moves` has `{}` in place of each.
    comments: list[str] = field(default_factory=list)


class TooLongError(ParseError):
    """The input is past a limit. This stops a reader, whereas other errors only skip a game."""


def too_long(line: int | None) -> ParseError:
    return TooLongError(
        f"a game may have {MAX_MOVES:,} moves at most, in {MAX_GAME_LINES:,} lines and "
        f"{MAX_GAME_CHARACTERS:,} characters",
        line=line,
    )


def check_length(text: GameText) -> None:
    """Raises TooLongError if a game has more than MAX_MOVES moves."""
    # No move takes fewer than four characters, so ordinary games need no counting.
    if len(text.moves) > 4 * MAX_MOVES and len(_ANY_MOVE.findall(text.moves)) > MAX_MOVES:
        raise too_long(text.line)
