"""The PGN file that a match's games are added to as they end, and resumed from."""

from __future__ import annotations

import io
import os
import re
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress

from arimaa._base import checks
from arimaa._base.errors import ParseError
from arimaa._base.files import try_lock
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._matches.contest import GIVEN_STEPS_TAG, ROUND_TAG, as_written, start_tags
from arimaa._matches.fingerprint_tags import FingerprintTags, has_fingerprints
from arimaa._matches.terms import MOST_GAMES, SEED_TAG, Terms
from arimaa._play.players import Player
from arimaa._records import tagging
from arimaa._records.game import Game, whole_turns
from arimaa._records.reading import read_games

_RESULT = re.compile(rb"^(?:1-0|0-1)[ \t\r]*$", re.MULTILINE)
_OPENING = f'[{SEED_TAG} "'.encode()
# A game as it is written, cut off anywhere before the end of its result.
_TORN_GAME = re.compile(
    rb"""(?:\[\w+[ ]"[^\r\n]*"\]\r?\n)*              # whole tags, and then
         (?:\[(?:\w+(?:[ ](?:"[^\r\n]*)?)?)?         # part of a tag, or
           |\r?\n(?:\d+[gs](?:[ ]\w{3,4})+\r?\n)*    # whole moves and part of a move or result
             (?:\d+(?:-|[gs](?:[ ]\w{1,4})*)?)?
         )?""",
    re.VERBOSE,
)
_BOM = b"\xef\xbb\xbf"
_SYNC_SECONDS = 1.0


def _opens_a_game(data: bytes) -> bool:
    return _OPENING.startswith(data[: len(_OPENING)])


def _begins_with(game: Game, board: Board) -> bool:
    """Whether this was the game's starting board, with neither more moves given nor fewer."""
    opening, given = Game.from_board(whole_turns(board)), start_tags(board)
    # The tag of the steps is as new as the fingerprints.
    names = [tagging.GIVEN_MOVES, *[GIVEN_STEPS_TAG] * has_fingerprints(game)]
    return (
        all(game.tags.get(name) == given.get(name) for name in names)
        and game._record.start() == opening._record.start()
        and game.moves[: board.ply] == opening.moves
    )


class GameLog:
    """A file has each game once, under its players' names and the number of its pair."""

    def __init__(self, out: Path | None) -> None:
        self._path = None if out is None else checks.paths([out])[0]
        self._file: io.FileIO | None = None
        self._fingerprints = FingerprintTags({}, is_timed=False)
        self._games: dict[tuple[str, str, int], Game] = {}
        self._synced = -_SYNC_SECONDS

    def resume(
        self, terms: Terms, players: Mapping[str, Player], meetings: Iterable[tuple[str, str]]
    ) -> None:
        """Reads the file, and changes nothing in one that it refuses.

        The seed is taken from the file, unless one was given. `meetings` are the names of each two
        players that are to meet.
        """
        if self._path is None:
            return
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise ValueError(f"out must be a file to add games to, and {self._path} is not one")
        self._fingerprints = FingerprintTags(players, is_timed=terms.control is not None)
        self._file = file = io.FileIO(self._path, "a+")
        if try_lock(file.fileno()) is False:
            raise BlockingIOError(f"another process is adding games to {self._path}")
        whole, rest = self._split(file)
        try:
            games = list(read_games(io.BytesIO(whole), errors="raise"))
        except ParseError as error:
            raise ParseError(error.message, self._path, error.line) from None
        for game in games:
            self._take(game, terms)
        self._check_players(meetings)
        if rest != (ending := b"\n\n" * bool(whole)):
            file.truncate(len(whole))
            file.write(ending)

    def _split(self, file: io.FileIO) -> tuple[bytes, bytes]:
        """The file's whole games, and what a crash may have left after them."""
        file.seek(0)
        data = file.read(4096)
        if _opens_a_game(data.removeprefix(_BOM).lstrip()):
            data += file.readall()
            end = max((found.end() for found in _RESULT.finditer(data)), default=0)
            # A power cut may leave zeros in place of what was written last.
            torn = data[end:].removeprefix(_BOM).strip(b"\0 \t\r\n")
            if _opens_a_game(torn) and _TORN_GAME.fullmatch(torn):
                return data[:end], data[end:]
        raise self._refusal("something other than a match's games")

    def _check_players(self, meetings: Iterable[tuple[str, str]]) -> None:
        """A file of other players' games is refused, as is one in which ours were different."""
        wanted = [set(map(as_written, names)) for names in meetings]
        stored = [{white, black} for white, black, _ in self._games]
        # A match needs games of its two players; a tournament may bring new opponents.
        least_shared = 2 if len(wanted) == 1 else 1
        if stored and not any(len(a & b) >= least_shared for a in stored for b in wanted):
            white, black, _ = next(iter(self._games))
            raise self._refusal(f"games of {white} against {black}")
        if changed := self._fingerprints.changed_player():
            raise self._refusal(f"games of {changed}")
        if names := self._fingerprints.known_by_name_only():
            warnings.warn(
                f"{self._path} is from before players had fingerprints, so the games of "
                f"{' and '.join(names)} in it are recognised by name alone",
                stacklevel=4,
            )

    def _refusal(self, content: str) -> ValueError:
        return ValueError(
            f"{self._path} holds {content}, so it cannot be resumed; choose another file"
        )

    def _take(self, game: Game, terms: Terms) -> None:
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
            raise self._refusal(f"games from another seed (key {seed}, not {terms.key})")
        for name in (*terms.tags, "TimeControl"):
            if tags.get(name) != terms.tags.get(name):
                raise self._refusal(
                    f"games with {name} {tags.get(name)}, not {terms.tags.get(name)}"
                )
        if not _begins_with(game, terms.board(int(number) - 1)):
            raise self._refusal("games from other starting boards")
        self._fingerprints.read(game)
        # As it was before it became PGN.
        game = Game.from_board(game.board(), game._other_tags(), game.outcome)
        self._games.setdefault((white, black, (int(number) - 1) // 2), game)

    def find(self, names: tuple[str, str], index: int) -> Game | None:
        white, black = as_written(names[index % 2]), as_written(names[1 - index % 2])
        return self._games.get((white, black, index // 2))

    def add(self, game: Game) -> None:
        """If that fails, the file is as it was."""
        if (file := self._file) is None:
            return
        self._fingerprints.write(game)
        data = (game.pgn() + "\n").encode(errors="backslashreplace")
        size = file.seek(0, os.SEEK_END)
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
