"""Reading games from files."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Generator, Iterable, Iterator
from typing import IO, Any, Literal, Self

from arimaa._base import checks
from arimaa._base.errors import ParseError
from arimaa._base.public import public
from arimaa._base.types import Path
from arimaa._records import tagging
from arimaa._records.branches import MAX_PLIES, is_annotated
from arimaa._records.formats import game_texts
from arimaa._records.game import Game, game_of_text
from arimaa._records.game_text import GameText, TooLongError
from arimaa._records.lines import read_lines
from arimaa._records.sources import ITEM_BYTES, Source, Tally, files_in, naming_file, plain_files

STDIN = "-"


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return sys.stdin.buffer


def _counts_as(text: GameText) -> int:
    """The bytes that a game adds to a Tally, beyond its text."""
    # An annotated game's words are read in Python, and each variation replays the moves before it.
    size = len(text.moves) if is_annotated(text.moves) else 0
    replayed = size and size * sum(map(text.moves.count, "([")) // 4
    return ITEM_BYTES + 16 * size + min(replayed, 8 * MAX_PLIES)


@public
class GameReader(Iterator[Game]):
    """The games that `read_games` finds, one at a time.

    `skipped` counts the games, and the files in folders or archives, left out so far. Use it in a
    `with` block, or call `close`, to close its file before the end.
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
        warnings.warn(f"skipped {error}", stacklevel=6)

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
    .gz, .bz2, .xz, .tar, .tgz or .zip files, which are streamed and never unpacked to disk. The
    name "-" stands for standard input.

    A game that does not replay is left out with a warning that names the file, line, game, move
    and rule, and is counted in the reader's `skipped`. With `errors="raise"` it raises ParseError
    instead. So is a file in a folder that holds no games or cannot be read. Any other damaged
    compressed file, or a line or game past the limits, always raises it.
    """
    skip = checks.choice("errors", errors, "skip", "raise") == "skip"
    single = isinstance(path, str | os.PathLike) or hasattr(path, "read")
    items: list[Any] = [path] if single else list(path)  # type: ignore[arg-type]
    items = [standard_input() if item == STDIN else item for item in items]
    sources = [item if hasattr(item, "read") else checks.paths([item])[0] for item in items]
    for source in sources:
        if isinstance(source, str):
            os.stat(source)
    return GameReader(sources, skip)
