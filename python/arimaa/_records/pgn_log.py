"""A PGN file that a job adds its games to, and resumes from."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable

from arimaa._base.appending import AppendedFile, refusal
from arimaa._base.errors import ParseError
from arimaa._records.game import Game
from arimaa._records.reading import read_games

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


class PgnLog(AppendedFile):
    """The games of a match or an analysis.

    Every game in it has `first_tag` as its first tag. `take` gets the whole games that the file
    holds, and may raise to refuse the file. A refused file is left untouched. Otherwise a last
    game that a crash cut short is dropped. `job` names the writer in errors, as in "a match".
    """

    def __init__(
        self, path: str, first_tag: str, job: str, take: Callable[[list[Game]], None]
    ) -> None:
        super().__init__(path, "games")
        try:
            self._resume(first_tag, job, take)
        except BaseException:
            self.file.close()
            raise

    def _resume(self, first_tag: str, job: str, take: Callable[[list[Game]], None]) -> None:
        """Checks the file, hands its games to `take`, and cuts off a torn last game."""
        self.file.seek(0)
        opening = f'[{first_tag} "'.encode()
        data = self.file.read(4096)
        foreign = refusal(self.path, f"something other than {job}'s games")
        head = data.removeprefix(codecs.BOM_UTF8).lstrip()[: len(opening)]
        if not opening.startswith(head[:1] + head[1:].rstrip(b"\0")):
            raise foreign
        data += self.file.readall()
        # A power cut may have left zeros.
        tokens = _TAG_COMMENT_OR_RESULT.finditer(data.rstrip(b"\0"))
        # Where the last whole game ends.
        end = max((token.end() for token in tokens if token[1]), default=0)
        tail = data[end:].removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n")
        if not _is_torn_game(tail, opening):
            raise foreign
        try:
            games = list(read_games(io.BytesIO(data[:end]), errors="raise"))
        except ParseError as error:
            raise ParseError(error.message, self.path, error.line) from None
        if not all(first_tag in game.tags for game in games):
            raise refusal(self.path, f"games that are not from {job}")
        take(games)
        separator = b"\n\n" if end else b""
        if data[end:] != separator:
            self.file.truncate(end)
            self.file.write(separator)

    def add(self, game: Game) -> None:
        self.append((game.pgn() + "\n").encode(errors="backslashreplace"))
