"""The PGN file that a match's games are added to as they end, and resumed from."""

from __future__ import annotations

import io
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress

from arimaa._base import checks
from arimaa._base.errors import ParseError
from arimaa._base.files import try_lock
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._matches.contest import ROUND_TAG
from arimaa._matches.terms import MOST_GAMES, SEED_TAG, Terms
from arimaa._records.game import Game, whole_turns
from arimaa._records.reading import read_games

_RESULT = re.compile(rb"^(?:1-0|0-1)[ \t\r]*$", re.MULTILINE)
_OPENING = f'[{SEED_TAG} "'.encode()
_SYNC_SECONDS = 1.0


def _as_written(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _begins_with(game: Game, board: Board) -> bool:
    opening = Game.from_board(whole_turns(board))
    is_same_root = game._record.start() == opening._record.start()
    return is_same_root and game.moves[: board.ply] == opening.moves


class GameLog:
    """A file has each game once, under its players' names and the number of its pair."""

    def __init__(self, out: Path | None) -> None:
        self._path = None if out is None else checks.paths([out])[0]
        self._file: io.FileIO | None = None
        self._games: dict[tuple[str, str, int], Game] = {}
        self._synced = -_SYNC_SECONDS

    def resume(self, terms: Terms, names: Collection[str] | None) -> None:
        """Takes the seed from the file, unless one was given. `names` are all that may be in it."""
        if self._path is None:
            return
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise ValueError(f"out must be a file to add games to, and {self._path} is not one")
        self._file = file = io.FileIO(self._path, "a+")
        if try_lock(file.fileno()) is False:
            raise BlockingIOError(f"another process is adding games to {self._path}")
        file.seek(0)
        data = file.readall()
        whole = max((found.end() for found in _RESULT.finditer(data)), default=0)
        # A crash may have cut the last game short, and a power cut may have left zeros.
        rest = data[whole:].removeprefix(b"\xef\xbb\xbf").strip(b"\0 \t\r\n")
        if rest[: len(_OPENING)] != _OPENING[: len(rest)]:
            raise self._refusal("something other than a match's games")
        try:
            games = list(read_games(io.BytesIO(data[:whole]), errors="raise"))
        except ParseError as error:
            raise ParseError(error.message, self._path, error.line) from None
        for game in games:
            self._take(game, terms, names)
        if data[whole:] != b"\n\n" * bool(whole):
            file.truncate(whole)
            file.write(b"\n\n" * bool(whole))

    def _refusal(self, content: str) -> ValueError:
        return ValueError(
            f"{self._path} holds {content}, so it cannot be resumed; choose another file"
        )

    def _take(self, game: Game, terms: Terms, names: Collection[str] | None) -> None:
        tags = game.tags
        seed, number, white, black = (
            tags.get(n, "") for n in (SEED_TAG, ROUND_TAG, "White", "Black")
        )
        are_numbers = all(re.fullmatch("[0-9]{1,20}", text) for text in (seed, number))
        if not (are_numbers and 0 < int(number) <= MOST_GAMES and game.outcome):
            raise self._refusal("games that are not from a match")
        if not terms.is_seeded:
            terms.key, terms.is_seeded = int(seed), True
        if seed != str(terms.key):
            raise self._refusal("games from another seed")
        for name in (*terms.tags, "TimeControl"):
            if tags.get(name) != terms.tags.get(name):
                raise self._refusal(
                    f"games with {name} {tags.get(name)}, not {terms.tags.get(name)}"
                )
        if names is not None and {white, black} != set(map(_as_written, names)):
            raise self._refusal(f"games of {white} against {black}")
        if not _begins_with(game, terms.board(int(number) - 1)):
            raise self._refusal("games from other starting boards")
        # As it was before it became PGN.
        game = Game.from_board(game.board(), game._other_tags(), game.outcome)
        self._games.setdefault((white, black, (int(number) - 1) // 2), game)

    def find(self, names: tuple[str, str], index: int) -> Game | None:
        white, black = _as_written(names[index % 2]), _as_written(names[1 - index % 2])
        return self._games.get((white, black, index // 2))

    def add(self, game: Game) -> None:
        """If that fails, the file is as it was."""
        if (file := self._file) is None:
            return
        data, size = (
            (game.pgn() + "\n").encode(errors="backslashreplace"),
            file.seek(0, os.SEEK_END),
        )
        with uninterrupted():
            try:
                while data:
                    data = data[file.write(data) :]
                if time.monotonic() >= self._synced + _SYNC_SECONDS:
                    os.fsync(file.fileno())
                    self._synced = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    file.truncate(size)
                error.filename = self._path
                raise

    def close(self) -> None:
        if self._file is not None:
            with self._file:
                os.fsync(self._file.fileno())
