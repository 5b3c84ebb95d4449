"""One game's text, the patterns of its words, and the limits on its length."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from arimaa._base.errors import TooLongError

# The longest games on record have a few hundred moves.
MAX_MOVES = 100_000
# Bounds the text that is held or skipped for one game, before its moves can be counted.
MAX_GAME_LINES = 3 * MAX_MOVES
MAX_GAME_CHARACTERS = 2**24

# The tag for a game's starting position.
START_TAG = "Position"


def label(number: str = "[0-9]{1,10}", sides: str = "gswb") -> str:
    """The pattern for a move's label, such as 7g or 7w., from those of its number and letter."""
    return rf"{number}[{sides}{sides.upper()}]\.?"


LABEL = label()
# The pattern for a piece on a square.
PLACEMENT = r"[EMHDCRemhdcr][a-h][1-8]"
# The pattern for a result, which the letter of its termination may follow, as in `0-1 t`.
RESULT = r"(?:1-0|0-1|1/2-1/2|\*)(?: {1,9}[gemstrifapnu]\b)?"

MARK = re.compile(r"[!?]{1,2}|\$[0-9]{1,9}")
_ANY_MOVE = re.compile(rf"(?:\b|(?<=\\n)){LABEL}\s+[a-zA-Z]")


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


def check_size(lines: int, characters: int, line: int, moves: int = 0) -> None:
    """Raises TooLongError, which names `line`, for a game that is past a limit."""
    if lines > MAX_GAME_LINES or characters > MAX_GAME_CHARACTERS or moves > MAX_MOVES:
        raise TooLongError(
            f"a game may have {MAX_MOVES:,} moves at most, in {MAX_GAME_LINES:,} lines and "
            f"{MAX_GAME_CHARACTERS:,} characters",
            line=line,
        )


def check_length(text: GameText) -> None:
    """Raises TooLongError if a game has more than MAX_MOVES moves."""
    # No move takes fewer than four characters, so ordinary games need no counting.
    if len(text.moves) > 4 * MAX_MOVES:
        check_size(0, 0, text.line, moves=len(_ANY_MOVE.findall(text.moves)))
