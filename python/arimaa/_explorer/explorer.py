"""`Explorer`, and reading games, files, datasets and saved explorers into its table."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, Literal, TypeAlias

import numpy as np

from arimaa._base import checks, pickles
from arimaa._base.files import check_ending, replacing
from arimaa._base.imports import pa, pc
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Array, Color, Path
from arimaa._core import Board
from arimaa._data.dataset import Dataset
from arimaa._drawing import tables
from arimaa._explorer import game_table
from arimaa._explorer.findings import Findings, GameListing, MoveListing, PlayedMove, table_of_games
from arimaa._games.game import Game
from arimaa._games.reading import GameReader, read_games
from arimaa._shards import storage

Source: TypeAlias = Game | GameReader | Dataset | Findings[tuple[Game, int]] | Path | IO[Any]
_PLAYERS_SHOWN = 5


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
    if isinstance(source, Game | GameReader | Dataset | pa.Table):
        return source
    if isinstance(source, Findings):
        return table_of_games(source)
    if hasattr(source, "read"):
        return read_games([source])  # type: ignore[list-item]
    if not isinstance(source, str | os.PathLike):
        wanted = "Games, paths, open files, Datasets or an Explorer's games()"
        raise TypeError(f"games must be {wanted}, not {type(source).__name__}")
    path = checks.path(source)
    if os.path.isfile(path) and game_table.is_saved(path):
        return game_table.read(path)
    if is_dataset(path):
        return Dataset(path, errors=errors)
    if inner := next(filter(is_dataset, storage.inner_datasets(path)), None):
        raise ValueError(f"{path} is not a dataset, but has one inside; name {inner}")
    return read_games(path)


def table_of(sources: Source | Iterable[Source], progress: bool | None) -> Any:
    """A row for each game of these sources, in order."""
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


@public
class Explorer:
    """Games indexed by position: what was played there, with what result, and by whom.

    A position is the pieces and the side to move, between two moves and by whatever way it was
    reached. It counts together with its mirror image. `len(explorer)` is the number of games.

    Args:
        games: One or several of: a `Game`, a `Dataset`, what `read_games` or `Explorer.games`
            returns, and the path of recorded games, of a dataset or of a saved `Explorer`.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.
    """

    def __init__(self, games: Source | Iterable[Source], *, progress: bool | None = None) -> None:
        self._set_table(table_of(games, progress))

    def _set_table(self, table: Any) -> None:
        self._table, self._index = table, game_table.index_of(table)
        winners = pc.index_in(table["winner"], pa.array(map(str, Color)))
        self._winners = winners.fill_null(len(Color)).to_numpy().astype(np.uint8)

    def __len__(self) -> int:
        return len(self._table)

    def _played_by(self, player: str | None, *sides: Color) -> Array:
        """A mask of the games in which the player has one of these sides; all of them for None."""
        if player is None:
            return np.ones(len(self), bool)
        checks.instance("player", player, str)
        name = pc.utf8_lower(tables.printable(player).strip())
        masks = [pc.equal(pc.utf8_lower(self._table[str(side)]), name).to_numpy() for side in sides]
        return np.asarray(np.any(masks, axis=0))

    def moves(self, board: Board, *, player: str | None = None) -> Findings[PlayedMove]:
        """The moves or set-ups that were played in a position, the most played first.

        Each is written as on this board. Moves that lead to one position are one move, and a game
        counts once for each move that it plays here.

        Args:
            board: The position.
            player: Count only this player's moves. Letter case does not matter.
        """
        checks.instance("board", board, Board)
        rows = self._index.moves(board, self._played_by(player, board.to_move), self._winners)
        condition = "" if player is None else f" by {player}"
        return Findings(MoveListing(self._index, board.copy(), condition), rows)

    def games(
        self, board: Board | None = None, *, pieces: str | None = None, player: str | None = None
    ) -> Findings[tuple[Game, int]]:
        """Pairs of a game and a ply, in the order in which the games were given.

        The ply is the first at which the game has the position or the pieces. Without either it is
        0.

        Args:
            board: Find the games that reach this position.
            pieces: In place of a board, find the games in which some pieces, such as "ma3 Eb3",
                stand on these squares or on their mirror image between two moves.
            player: Keep only this player's games, with either colour. Letter case does not matter.
        """
        condition = "" if player is None else f" of {player}"
        if board is not None and pieces is not None:
            raise ValueError("give a position or some pieces, not both")
        if board is not None:
            checks.instance("board", board, Board)
            board = board.copy()  # the findings keep showing the position that was asked about
            rows, condition = self._index.reaching(board), f"{condition} with this position"
        elif pieces is not None:
            rows, condition = self._index.matching(pieces), f"{condition} with {pieces}"
        else:
            rows = np.outer(np.arange(len(self)), [1, 0, 0])
        rows = rows[self._played_by(player, *Color)[rows[:, 0]]]
        has_plies = board is not None or pieces is not None
        return Findings(GameListing(self._table, self._index, board, condition, has_plies), rows)

    def info(self) -> dict[str, Any]:
        """The number of games, games by winner, by ending and by player, and lengths in plies."""
        return game_table.describe(self._table)

    def save(self, path: Path) -> None:
        """Write a Parquet file, which `Explorer(path)` opens.

        Args:
            path: The file. A saved `Explorer` whose games are the first of these is replaced, once
                the new file is whole.

        Raises:
            FileExistsError: The file holds anything else.
        """
        save_table(self._table, path)

    def __repr__(self) -> str:
        return f"<Explorer: {tables.counted(len(self), 'game')}>"

    def _repr_html_(self) -> str:
        rows = summary_rows(self.info()).items()
        title = f"Explorer of {tables.counted(len(self), 'game')}"
        return tables.table(title, ((name.title(), text) for name, text in rows))

    def __getstate__(self) -> bytes:
        game_table.write(self._table, file := io.BytesIO())
        return file.getvalue()

    def __setstate__(self, state: bytes) -> None:
        if not isinstance(state, bytes):
            raise pickles.damaged(self)
        self._set_table(game_table.read(state))


def save_table(table: Any, path: Path, *, overwrite: bool = False) -> None:
    name = checks.path(path)
    if not overwrite and os.path.isfile(name) and os.path.getsize(name):
        old = game_table.read(name) if game_table.is_saved(name) else None
        if old is None or not table.slice(0, len(old)).equals(old):
            content = "something else" if old is None else "other games"
            raise FileExistsError(f"{name} holds {content}; remove it, or save elsewhere")
    check_ending(name, "an explorer", storage.SUFFIX)
    folder = os.path.dirname(os.path.abspath(name))
    if name.endswith(storage.SUFFIX) and any(map(storage.NAME.fullmatch, os.listdir(folder))):
        raise ValueError(f"{folder} is a dataset, which would take {name} for a shard")
    with replacing(name) as file:
        game_table.write(table, file)


def summary_rows(info: dict[str, Any]) -> dict[str, str]:
    """Results, endings, lengths and players in words, from an Explorer's or a Dataset's `info`."""
    if not info["games"]:
        return {}
    lengths = ", ".join(f"{name} {round(n, 1):g}" for name, n in info["plies"].items())
    rows = {"results": tables.shares(info["winners"]), "endings": tables.shares(info["endings"])}
    rows["lengths"] = f"{lengths} plies"
    if players := [*info.get("players", {}).items()]:
        busiest = ", ".join(f"{name[:60]} ({games:,})" for name, games in players[:_PLAYERS_SHOWN])
        rows["players"] = f"{len(players):,}; most games: {busiest}"
    return rows
