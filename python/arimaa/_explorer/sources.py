"""From games, files, datasets and saved explorers to one table of games."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, Literal, TypeAlias

from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.types import Path
from arimaa._data.dataset import Dataset
from arimaa._explorer import game_table
from arimaa._explorer.findings import Findings, table_of_games
from arimaa._games.game import Game
from arimaa._games.reading import GameReader, read_games
from arimaa._shards import storage

Source: TypeAlias = Game | GameReader | Dataset | Findings[tuple[Game, int]] | Path | IO[Any]


def is_dataset(path: str) -> bool:
    """Whether this is a URI, a shard, or a folder with shards. A pipe is left unread."""
    if os.path.isdir(path):
        return not all(map(game_table.is_saved, storage.list_shards(path)))
    if not os.path.isfile(path):
        return "://" in path
    with open(path, "rb") as file:
        return file.read(4) == b"PAR1" and not game_table.is_saved(path)


def opened(source: object, errors: Literal["raise", "skip"] = "raise") -> Any:
    """A source as a Game, a GameReader, a Dataset or a table. `errors` is for a dataset's path."""
    import pyarrow as pa

    if isinstance(source, Game | GameReader | Dataset | pa.Table):
        return source
    if isinstance(source, Findings):
        return table_of_games(source)
    if hasattr(source, "read"):
        return read_games([source])  # type: ignore[list-item]
    if not isinstance(source, str | os.PathLike):
        wanted = "Games, paths, open files, Datasets or an Explorer's games()"
        raise TypeError(f"games must be {wanted}, not {type(source).__name__}")
    (path,) = checks.paths(source)
    if os.path.isfile(path) and game_table.is_saved(path):
        return game_table.read(path)
    if is_dataset(path):
        return Dataset(path, errors=errors)
    if inner := next(filter(is_dataset, storage.inner_datasets(path)), None):
        raise ValueError(f"{path} is not a dataset, but has one inside; name {inner}")
    return read_games(path)


def table_of(sources: Source | Iterable[Source], progress: bool | None) -> Any:
    """A row for each game of these sources, in order."""
    import pyarrow as pa

    is_single = isinstance(sources, str | bytes | Findings) or hasattr(sources, "read")
    listed = sources if isinstance(sources, Iterable) and not is_single else [sources]
    # A mistake in the last of a list is found before the first is read.
    items = [*map(opened, listed)] if isinstance(listed, list | tuple) else map(opened, listed)

    def games_in(run: Iterable[Any]) -> Iterator[Game]:
        for item in run:
            games = item.games() if isinstance(item, Dataset) else item
            for game in [item] if isinstance(item, Game) else games:
                bar.update()
                yield game

    batches: list[Any] = []
    with progress_bar(progress, None, "reading", delay=1) as bar:
        for is_table, run in itertools.groupby(items, lambda item: isinstance(item, pa.Table)):
            if is_table:
                batches += (batch for table in run for batch in table.to_batches())
            else:
                batches += game_table.batches_of(games_in(run))
    return pa.Table.from_batches(batches, game_table.schema())
