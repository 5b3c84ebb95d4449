"""Plies by number or by a label such as "12g", and moves written after their labels."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, Self, SupportsIndex, TypeAlias, TypeVar, overload

from arimaa._base import checks
from arimaa._base.errors import IllegalMoveError, ParseError
from arimaa._core import Board, Move, Record
from arimaa._formats.game_text import LABEL

Ply: TypeAlias = SupportsIndex | str
_Item = TypeVar("_Item")


def half_move_of(board: Board) -> int:
    """The half-move of the next move: twice its number, plus one for silver."""
    return 2 * board.move_number + board.to_move


def label_of(half_move: int) -> str:
    """A half-move's label, such as "2s" for 5."""
    return f"{half_move // 2}{'gs'[half_move % 2]}"


def next_label(board: Board) -> str:
    """The label of the move that is to be played on this board."""
    return label_of(half_move_of(board))


def half_move_at(label: str) -> int:
    """The half-move of a label."""
    label = label.removesuffix(".")
    return 2 * int(label[:-1]) + (label[-1] in "sbSB")


def labelled(board: Board, moves: Iterable[object]) -> Iterator[str]:
    """Each move of a line from this board, after its label."""
    return (
        f"{label_of(half_move)} {move}" for half_move, move in enumerate(moves, half_move_of(board))
    )


def played_line(board: Board, moves: Iterable[Move | str | Iterable[Move | str]]) -> list[str]:
    """Plays moves, or lists of them, and returns each in full after its label."""
    line = []
    for some in moves:
        for move in some if isinstance(some, Iterable) and not isinstance(some, str) else [some]:
            label = next_label(board)
            try:
                line.append(f"{label} {board.play(move)}")
            except (IllegalMoveError, ParseError) as error:
                raise type(error)(f"{label}: {error}") from None
    return line


def after(board: Board, move: Move | str) -> Board:
    board = board.copy()
    board.play(move)
    return board


def label_at(record: Record, ply: int) -> str:
    """The label of the move that is played from the board at this ply."""
    return label_of(half_move_of(record.board(0)) + ply)


def index_of(record: Record, ply: Ply, kind: str = "position") -> int:
    """The index, from 0, of a "position" or a "move". Raises IndexError if there is none such.

    A label names a move, and the position from which it is played. A negative ply counts back.
    """
    count = len(record) + (kind == "position")
    if not isinstance(ply, str):
        index = checks.count("ply", ply, -(2**62))
        index += count if index < 0 else 0
    elif re.fullmatch(LABEL, ply):
        index = half_move_at(ply) - half_move_of(record.board(0))
    else:
        raise ValueError(f'a ply is a number, or a label such as "12g" or "12s", not {ply!r}')
    if not 0 <= index < count:
        span = f"{label_at(record, 0)} to {label_at(record, count - 1)}" if count else ""
        known = f"its {kind}s are {span}, or plies 0 to {count - 1}" if count else "it has none"
        raise IndexError(f"the game has no {kind} {ply}; {known}")
    return index


def parse_ply(text: str) -> Ply:
    """A ply as it is typed after `--ply`: a number, or else a label."""
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text


class ByPly(tuple[_Item, ...]):
    """A tuple with an item for each move of a record, which a label may index too."""

    _record: Record

    def __new__(cls, record: Record, items: list[_Item]) -> Self:
        self = super().__new__(cls, items)
        self._record = record
        return self

    @overload
    def __getitem__(self, ply: Ply, /) -> _Item: ...
    @overload
    def __getitem__(self, ply: slice, /) -> tuple[_Item, ...]: ...
    def __getitem__(self, ply: Any, /) -> Any:
        if isinstance(ply, slice):
            first, end = (
                index_of(self._record, bound) if isinstance(bound, str) else bound
                for bound in (ply.start, ply.stop)
            )
            ply = slice(first, end, ply.step)
        elif isinstance(ply, str):
            ply = index_of(self._record, ply, "move")
        return tuple.__getitem__(self, ply)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (list(self),)
