"""A PGN file that a job adds its games to, and resumes from."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arimaa._base.errors import ParseError
from arimaa._base.files import check_ending
from arimaa._base.resuming import Resumption, appending
from arimaa._games.game import Game
from arimaa._games.reading import read_games

_RESULT = rb"^(1-0|0-1|1/2-1/2|\*)[ \t\r]*$"
# A comment, which may lack its closing brace.
_COMMENT = rb"\{(?:[^\\}]++|\\(?s:.)?)*+\}?"
# Tags and comments are matched so that no text inside them is taken for a game's result.
_TAG_COMMENT_OR_RESULT = re.compile(rb"^\[.*|" + _COMMENT + b"|" + _RESULT, re.MULTILINE)
# A line of a game that was cut short, without its comments: all or the start of a move with its
# mark, a variation's bracket or a result.
_TORN_LINE = re.compile(rb"\d+[gs](?: \w{1,4})*[ !?$\d]*|[()]|[\d/-]*")


def _is_torn_game(tail: bytes, opening: bytes) -> bool:
    """Whether `tail` is empty, or the start of one game as `Game.pgn` writes it.

    `opening` is what every game in the file begins with.
    """
    tags, blank_line, moves = tail.partition(b"\n\n")
    lines = re.sub(_COMMENT, b"", moves).split(b"\n")
    return (
        opening.startswith(tail[: len(opening)])
        and b"\r" not in tail
        and (not blank_line or b'\n[Result "' in tags)
        and all(_TORN_LINE.fullmatch(line.strip()) for line in lines)
        # A comment that a person left open hides the result of a whole game.
        and not re.match(_RESULT, moves.rpartition(b"\n")[2])
    )


@contextmanager
def pgn_log(
    path: str,
    first_tag: str,
    noun: str,
    take: Callable[[list[Game], Resumption], None],
    *,
    resume: bool,
) -> Iterator[Callable[[Game], None]]:
    """Gives the function that adds a game to the file. Each has `first_tag` as its first tag.

    `take` gets the whole games that the file holds, and may raise to refuse it, which leaves it
    untouched. Otherwise a last game that a crash cut short is dropped.
    """
    opening = f'[{first_tag} "'.encode()
    check_ending(path, "PGN", ".pgn")
    with appending(path, noun, opening, resume=resume) as file:
        data, foreign = file.content, file.resumption.refusal(f"something other than {noun}")
        end = max(
            (token.end() for token in _TAG_COMMENT_OR_RESULT.finditer(data) if token[1]), default=0
        )
        if not _is_torn_game(data[end:].removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n"), opening):
            raise foreign
        try:
            games = list(read_games(io.BytesIO(data[:end]), errors="raise"))
        except ParseError as error:
            raise ParseError(error.message, path, error.line) from None
        if not all(first_tag in game.tags for game in games):
            raise foreign
        take(games, file.resumption)
        file.keep(end, b"\n\n" if end else b"")
        yield lambda game: file.append((game.pgn() + "\n").encode(errors="backslashreplace"))
