"""A PGN file that a job adds its games to, and resumes from."""

from __future__ import annotations

import codecs
import io
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress

from arimaa._base.errors import ParseError
from arimaa._base.files import open_locked
from arimaa._base.signals import uninterrupted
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
_SYNC_SECONDS = 1.0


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


class PgnLog:
    """Opens or creates the file, and keeps it locked until `close`.

    Every game in it has `first_tag` as its first tag. `take` gets the whole games that the file
    holds, and may raise to refuse the file. A refused file is left untouched. Otherwise a last
    game that a crash cut short is dropped. `job` names the writer in errors, as in "a match".
    """

    def __init__(
        self, path: str, first_tag: str, job: str, take: Callable[[list[Game]], None]
    ) -> None:
        if os.path.exists(path) and not os.path.isfile(path):
            raise ValueError(f"out must be a file to add games to, and {path} is not one")
        self._path = path
        self._synced = -_SYNC_SECONDS
        file = open_locked(path, "a+")
        if file is None:
            raise BlockingIOError(f"another process is adding games to {path}")
        self._file = file
        try:
            self._resume(first_tag, job, take)
        except BaseException:
            self._file.close()
            raise

    def _resume(self, first_tag: str, job: str, take: Callable[[list[Game]], None]) -> None:
        """Checks the file, hands its games to `take`, and cuts off a torn last game."""
        self._file.seek(0)
        opening = f'[{first_tag} "'.encode()
        data = self._file.read(4096)
        foreign = refusal(self._path, f"something other than {job}'s games")
        head = data.removeprefix(codecs.BOM_UTF8).lstrip()[: len(opening)]
        if not opening.startswith(head[:1] + head[1:].rstrip(b"\0")):
            raise foreign
        data += self._file.readall()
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
            raise ParseError(error.message, self._path, error.line) from None
        if not all(first_tag in game.tags for game in games):
            raise refusal(self._path, f"games that are not from {job}")
        take(games)
        separator = b"\n\n" if end else b""
        if data[end:] != separator:
            self._file.truncate(end)
            self._file.write(separator)

    def add(self, game: Game) -> None:
        """Appends a game. If that fails, the file is left as it was."""
        data = (game.pgn() + "\n").encode(errors="backslashreplace")
        size = self._file.seek(0, os.SEEK_END)
        with uninterrupted():
            try:
                while data:
                    data = data[self._file.write(data) :]
                if time.monotonic() >= self._synced + _SYNC_SECONDS:
                    os.fsync(self._file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(size)
                error.filename = self._path
                raise

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


def refusal(path: str, content: str) -> ValueError:
    """The error for a file that a job cannot resume from, because it holds this `content`."""
    return ValueError(f"{path} holds {content}, so it cannot be resumed; choose another file")
