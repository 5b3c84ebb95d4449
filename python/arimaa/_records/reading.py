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
from arimaa._records.budget import BAD_GAME_COST, BYTES_PER_LINE, DecompressionBudget
from arimaa._records.formats import NO_GAMES, game_texts
from arimaa._records.game import Game, game_of_text
from arimaa._records.game_text import GameText
from arimaa._records.lines import LongLineError, read_lines
from arimaa._records.sources import Source, files_in, naming_file, plain_files

STDIN = "-"


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise OSError("standard input is closed")
    return sys.stdin.buffer


def _annotation_cost(text: GameText) -> float:
    """The work of reading a game's annotations, in lines of a DecompressionBudget."""
    # Each word is read in Python, and each variation replays the moves before it.
    variations = sum(map(text.moves.count, "(["))
    replayed = min(variations * len(text.moves) / 100, MAX_PLIES / 4)
    return len(text.moves) / 2 + replayed


def _reward(text: GameText, game: Game) -> float:
    """The lines that a good game adds to a DecompressionBudget."""
    characters = sum(map(len, [*text.tags.values(), *text.comments]))
    return BAD_GAME_COST + 50 * len(game._record) + len(text.tags) + characters / BYTES_PER_LINE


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
        for name, stream, is_member, budget in plain_files(Source(path, file, in_folder)):
            with naming_file(name):
                try:
                    texts, problem = game_texts(read_lines(stream, budget)), NO_GAMES
                except LongLineError as error:
                    if not is_member:
                        raise
                    texts, problem = None, error.message
                if texts is not None:
                    self._has_games = True
                    yield from self._replay(name, texts, budget)
                elif is_member:
                    self._leave_out(ParseError(problem, name))
                else:
                    raise ParseError(problem)

    def _replay(
        self, name: str, texts: Iterator[GameText], budget: DecompressionBudget | None
    ) -> Iterator[Game]:
        """The games of one file that replay without an error."""
        for text in texts:
            if budget and is_annotated(text.moves):
                budget.spend(_annotation_cost(text))
            try:
                game = game_of_text(text)
            except game_text.TooLongError:
                raise
            except ParseError as error:
                if budget:
                    budget.spend(BAD_GAME_COST)
                game_id = tagging.find(text.tags, "id")
                message = f"game {game_id}: {error.message}" if game_id else error.message
                self._leave_out(ParseError(message, name, error.line))
            else:
                if budget:
                    budget.earn(_reward(text, game))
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
