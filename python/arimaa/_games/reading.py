"""Reading games from files, and the input of a command, which may hold positions instead."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import nullcontext
from typing import IO, Any, Literal, Self

from arimaa._base import checks
from arimaa._base.errors import ParseError, TooLongError, warn
from arimaa._base.pickles import public
from arimaa._base.types import Path
from arimaa._core import Board
from arimaa._formats import tagging
from arimaa._formats.branches import MAX_PLIES, is_annotated
from arimaa._formats.detection import NO_GAMES, game_texts
from arimaa._formats.game_text import GameText
from arimaa._formats.positions import NO_POSITION, read_positions
from arimaa._games.game import Game, game_of_text
from arimaa._streams.sources import (
    ITEM_BYTES,
    STDIN,
    Source,
    Tally,
    buffered,
    files_in,
    naming_file,
    plain_files,
    standard_input,
)
from arimaa._streams.text import read_lines


def _counts_as(text: GameText) -> int:
    """The bytes that a game adds to a Tally, beyond its text."""
    # An annotated game's words are read in Python, and each variation replays the moves before it.
    size = len(text.moves) if is_annotated(text.moves) else 0
    replayed = size and size * sum(map(text.moves.count, "([")) // 4
    return ITEM_BYTES + 16 * size + min(replayed, 8 * MAX_PLIES)


@public
class GameReader(Iterator[Game]):
    """The games that `read_games` finds, one at a time.

    Use it in a `with` block, or call `close`, to close its file before the end.

    Attributes:
        skipped: How many games, and files in folders or archives, have been left out so far.
    """

    def __init__(self, sources: list[str | IO[Any]], skip: bool) -> None:
        self.skipped = 0
        self._skip = skip
        # Whether the file that is being read has turned out to be one of games.
        self._has_games = False
        self._games = self._read(sources)

    def __next__(self) -> Game:
        return next(self._games)

    def close(self) -> None:
        """Stop reading. A file that was passed in open stays open."""
        self._games.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _leave_out(self, error: ParseError) -> None:
        """Skips a game or a file with a warning, or raises the error if nothing may be skipped."""
        if not self._skip:
            raise error from None
        self.skipped += 1
        warn(f"skipped {error}")

    def _read(self, given: list[str | IO[Any]]) -> Generator[Game, None, None]:
        for item in given:
            if not isinstance(item, str):
                yield from self._read_file(str(getattr(item, "name", "<stream>")), item, False)
                continue
            for path, in_folder in files_in(item):
                self._has_games = False
                try:
                    with open(path, "rb") as file:
                        yield from self._read_file(path, file, in_folder)
                except (ParseError, PermissionError, FileNotFoundError) as error:
                    if self._has_games or not (in_folder and self._skip):
                        raise
                    if isinstance(error, ParseError):
                        self._leave_out(error)
                    else:
                        self._leave_out(ParseError(str(error.strerror), path))

    def _read_file(self, path: str, file: IO[Any], in_folder: bool) -> Iterator[Game]:
        for name, stream, is_member, tally in plain_files(Source(path, file, in_folder)):
            with naming_file(name):
                try:
                    texts = game_texts(read_lines(stream))
                except ParseError as error:
                    if not is_member or isinstance(error, TooLongError):
                        raise
                    self._leave_out(ParseError(error.message, name))
                else:
                    self._has_games = True
                    yield from self._replay(name, texts, tally)

    def _replay(self, name: str, texts: Iterator[GameText], tally: Tally | None) -> Iterator[Game]:
        """The games of one file that replay without an error."""
        for text in texts:
            if tally:
                tally.add(_counts_as(text))
            try:
                game = game_of_text(text)
            except TooLongError:
                raise
            except ParseError as error:
                game_id = tagging.find(text.tags, "id")
                message = f"game {game_id}: {error.message}" if game_id else error.message
                self._leave_out(ParseError(message, name, error.line))
            else:
                if tally:
                    tally.games += 1
                yield game


@public
def read_games(
    path: Path | IO[Any] | Iterable[Path | IO[Any]], *, errors: Literal["skip", "raise"] = "skip"
) -> GameReader:
    """Read and check the games in a file, a folder or an open file, or in several.

    Archives of arimaa.com, move lists and AEI's PGN are told apart by content. They may be inside
    .gz, .bz2, .xz, .tar, .tgz or .zip files, which are streamed and never unpacked to disk.

    Args:
        path: A path or an open file, or a list of these. The name "-" stands for standard input.
        errors: What becomes of a game that does not replay, and of a file in a folder that holds no
            games or cannot be read. With "skip" it is left out with a warning that names the place
            and the cause, and counted in the reader's `skipped`. With "raise" it is an error.

    Returns:
        An iterator of `Game`s.

    Raises:
        ParseError: While it is read, as `errors` says. Any other damaged compressed file, and a
            line or a game past the limits, always raises it.
    """
    skip = checks.choice("errors", errors, "skip", "raise") == "skip"
    single = isinstance(path, str | os.PathLike) or hasattr(path, "read")
    items: list[Any] = [path] if single else list(path)  # type: ignore[arg-type]
    items = [standard_input() if item == STDIN else item for item in items]
    sources = [item if hasattr(item, "read") else checks.path(item) for item in items]
    for source in sources:
        if isinstance(source, str):
            os.stat(source)
    return GameReader(sources, skip)


def read_games_or_positions(path: str) -> list[Game] | list[Board]:
    """The games in a file or folder, or else the positions in a file. Raises ParseError."""
    path = os.path.expanduser(path)
    if path != STDIN and os.path.isdir(path):
        if not (games := list(read_games(path, errors="raise"))):
            raise ParseError("found no games in this folder", path)
        return games
    with nullcontext(standard_input()) if path == STDIN else open(path, "rb") as file:
        return _read(file if file.seekable() else buffered(file, file.name))


def _read(file: IO[bytes]) -> list[Game] | list[Board]:
    """Reads a seekable file as games, and if that gives none, again as positions."""
    start = file.tell()
    games: list[Game] = []
    games_error = None
    try:
        games = list(read_games(file, errors="raise"))
    except ParseError as error:
        games_error = error
    # A diagram's header reads as a game too, with no move or with part of a set-up.
    if any(ply > 0 or not move.is_setup for game in games for ply, move in enumerate(game.moves)):
        return games
    file.seek(start)
    try:
        return read_positions(file)
    except ParseError as error:
        if error.message != NO_POSITION:
            raise
        if any(game.moves for game in games):
            return games
        if games_error and games_error.message != NO_GAMES:
            raise games_error from None
        raise ParseError(f"{NO_POSITION}, and no games", error.file, error.line) from None
