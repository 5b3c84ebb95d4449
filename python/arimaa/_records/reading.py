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
from arimaa._records import game_text, tagging
from arimaa._records.branches import MAX_PLIES, is_annotated
from arimaa._records.game import Game
from arimaa._records.game_text import GameText
from arimaa._records.lines import LongLineError, read_lines
from arimaa._records.patience import BAD_GAME, BYTES_IN_A_LINE, Patience

STDIN = "-"


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return sys.stdin.buffer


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
        if not self._skip:
            raise error from None
        self.skipped += 1
        warnings.warn(f"skipped {error}", stacklevel=6)

    def _read(self, given: list[str | IO[Any]]) -> Generator[Game, None, None]:
        from arimaa._records.sources import files_in

        for item in given:
            if not isinstance(item, str):
                yield from self._read_file(str(getattr(item, "name", "<stream>")), item, False)
                continue
            for path, among_others in files_in(item):
                self._has_games = False
                try:
                    with open(path, "rb") as file:
                        yield from self._read_file(path, file, among_others)
                except (ParseError, PermissionError, FileNotFoundError) as error:
                    if self._has_games or not (among_others and self._skip):
                        raise
                    problem = error if isinstance(error, ParseError) else None
                    self._leave_out(
                        problem or ParseError(str(getattr(error, "strerror", "")), path)
                    )

    def _read_file(self, path: str, file: IO[Any], among_others: bool) -> Iterator[Game]:
        from arimaa._records.formats import NO_GAMES, game_texts
        from arimaa._records.sources import Source, blaming, from_stream

        for name, stream, is_one_of_many, patience in from_stream(Source(path, file, among_others)):
            with blaming(name):
                try:
                    texts, problem = game_texts(read_lines(stream, patience)), NO_GAMES
                except LongLineError as error:
                    if not is_one_of_many:
                        raise
                    texts, problem = None, error.message
                if texts is not None:
                    self._has_games = True
                    yield from self._replay(name, texts, patience)
                elif is_one_of_many:
                    self._leave_out(ParseError(problem, name))
                else:
                    raise ParseError(problem)

    def _replay(
        self, name: str, texts: Iterator[GameText], patience: Patience | None
    ) -> Iterator[Game]:
        for text in texts:
            if patience and is_annotated(text.moves):
                # Each word is read in Python, and each variation replays the moves before it.
                variations = sum(map(text.moves.count, "(["))
                replayed = min(variations * len(text.moves) / 100, MAX_PLIES / 4)
                patience.spend(len(text.moves) / 2 + replayed)
            try:
                game = Game._replay(text)
            except game_text.TooLongError:
                raise
            except ParseError as error:
                if patience:
                    patience.spend(BAD_GAME)
                which = tagging.find(text.tags, "id")
                message = f"game {which}: {error.message}" if which else error.message
                self._leave_out(ParseError(message, name, error.line))
            else:
                if patience:
                    tags = (
                        len(text.tags)
                        + sum(map(len, [*text.tags.values(), *text.comments])) / BYTES_IN_A_LINE
                    )
                    patience.earn(BAD_GAME + 50 * len(game._record) + tags)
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
