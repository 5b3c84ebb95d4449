"""What an explorer finds: a lazy sequence of moves or of games, which shows as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, SupportsIndex, TypeAlias, TypeVar, cast, overload

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.types import Array, Color
from arimaa._core import Board, Move
from arimaa._drawing import tables
from arimaa._drawing.board import board_svg
from arimaa._explorer import game_table
from arimaa._formats import tagging
from arimaa._formats.plies import label_at
from arimaa._games.game import Game, record_of

SHOWN = 20
_MAX_CELL = 72
_Item = TypeVar("_Item", covariant=True)


@public
class PlayedMove(NamedTuple):
    """A move that an `Explorer` found, with its results.

    Attributes:
        move: The move, as written on the board that was asked about.
        games: The number of games that play it.
        wins: How many of those games the side that played it won.
        losses: How many of those games the side that played it lost.
    """

    move: Move
    games: int
    wins: int
    losses: int

    @property
    def score(self) -> float | None:
        """The share of wins among the games with a winner, or None if there is no such game."""
        return self.wins / (self.wins + self.losses) if self.wins + self.losses else None


def _as_on_the_board(setup: Move, side: Color) -> str:
    """A set-up's two ranks as a diagram has them, such as "DHCMECHD RRRRRRRR"."""
    letters = {step.target: str(step.piece) for step in setup.steps}
    ranks = ("21", "87")[side]
    return " ".join("".join(letters.get(f + rank, ".") for f in "abcdefgh") for rank in ranks)


@dataclass(frozen=True)
class MoveListing:
    index: _core.GameIndex
    board: Board
    condition: str
    head: ClassVar[tuple[str, ...]] = ("move", "games", "wins", "losses", "score")
    words: ClassVar[range] = range(1)

    def title(self, count: int) -> str:
        moves = tables.counted(count, "set-up" if self.board.in_setup else "move")
        return f"{moves} for {self.board.to_move}{self.condition}"

    def item(self, row: list[int]) -> PlayedMove:
        game, ply, mirrored, games, wins, losses = row
        return PlayedMove(self.index.move_at(game, ply, bool(mirrored)), games, wins, losses)

    def cells(self, row: list[int]) -> list[str]:
        played = self.item(row)
        move = played.move
        text = _as_on_the_board(move, self.board.to_move) if move.is_setup else str(move)
        score = "" if played.score is None else f"{played.score:.0%}"
        return [text, *(f"{count:,}" for count in played[1:]), score]


@dataclass(frozen=True)
class GameListing:
    table: Any
    index: _core.GameIndex
    board: Board | None
    condition: str
    # Whether a position or pieces were asked for, so that the ply tells something.
    has_plies: bool
    head: ClassVar[tuple[str, ...]] = ("id", "at", "gold", "silver", "result", "plies", "date")
    words: ClassVar[range] = range(5)

    def title(self, count: int) -> str:
        return f"{tables.counted(count, 'game')}{self.condition}"

    def item(self, row: list[int]) -> tuple[Game, int]:
        return game_table.game_at(self.table, self.index, row[0]), row[1]

    def cells(self, row: list[int]) -> list[str]:
        game, ply = self.item(row)
        record, ended = record_of(game), tagging.timestamp(game.tags)
        return [
            tagging.find(game.tags, "id", "index"),
            "mirrored " * row[2] + label_at(record, ply) if self.has_plies else "",
            *(str(tagging.Participant.of(game.tags, side)) for side in Color),
            str(game.outcome or "unfinished"),
            str(len(record)),
            datetime.fromtimestamp(ended, UTC).date().isoformat() if ended else "",
        ]


# A listing turns the index's rows of numbers into items, and into the cells of a table with the
# header `head`, whose columns `words` are aligned left.
_Listing: TypeAlias = MoveListing | GameListing


@public
class Findings(Sequence[_Item]):
    """The moves or the games that an `Explorer` found. An item is made only when it is asked for.

    It prints, and draws in a notebook, as a table of its first 20 items. A slice shows others.
    """

    def __init__(self, listing: _Listing, rows: Array, total: int | None = None) -> None:
        self._listing, self._rows = listing, rows
        # In a slice, how many were found in all.
        self._total = len(rows) if total is None else total

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> _Item: ...
    @overload
    def __getitem__(self, index: slice, /) -> Findings[_Item]: ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> _Item | Findings[_Item]:
        if isinstance(index, slice):
            return Findings(self._listing, self._rows[index], self._total)
        if not -len(self) <= (number := checks.count("an index", index, -(2**62))) < len(self):
            raise IndexError(f"index {number} is out of range for {len(self):,} findings")
        return cast(_Item, self._listing.item(self._rows[number].tolist()))

    def __iter__(self) -> Iterator[_Item]:
        return (cast(_Item, self._listing.item(row.tolist())) for row in self._rows)

    def __repr__(self) -> str:
        return as_text(self, SHOWN)

    def _repr_html_(self) -> str:
        title, rows, words, note = _layout(self, SHOWN)
        grid = (
            tables.grid(title, rows[0], rows[1:], words, note) if rows else tables.table(title, [])
        )
        if (board := self._listing.board) is None or not board.pieces():
            return grid
        return tables.beside(board_svg(board, 300).as_image("The position"), grid)


def _layout(found: Findings[Any], limit: int) -> tuple[str, list[list[str]], list[int], str]:
    """A table's title, its rows from the header on, the columns to align left, and a note.

    A column without any text is left out.
    """
    listing = found._listing
    rows = [listing.cells(row) for row in found._rows[:limit].tolist()]
    shown = [i for i in range(len(listing.head)) if any(row[i] for row in rows)]
    cells = [[row[i] for i in shown] for row in (listing.head, *rows) if shown]
    words = [place for place, i in enumerate(shown) if i in listing.words]
    note = f"and {len(found) - len(rows):,} more" if 0 < len(rows) < len(found) else ""
    part = f"{len(found):,} of " if len(found) < found._total else ""
    return part + listing.title(found._total), cells, words, note


def as_text(found: Findings[Any], limit: int) -> str:
    """A table of the first `limit` items, for a terminal."""
    title, rows, words, note = _layout(found, limit)
    cells = [[tables.one_line(cell)[:_MAX_CELL] for cell in row] for row in rows]
    return "\n".join(filter(None, [tables.one_line(title), *tables.text_grid(cells, words), note]))


def game_numbers(found: Findings[tuple[Game, int]]) -> Array:
    """The place of each game among those of its explorer."""
    return found._rows[:, 0]


def table_of_games(found: Findings[Any]) -> Any:
    """The rows of the games that were found, in the order of their explorer."""
    if not isinstance(listing := found._listing, GameListing):
        raise TypeError("an Explorer is made of games, and these findings are moves")
    return listing.table.filter(np.isin(np.arange(len(listing.table)), game_numbers(found)))
