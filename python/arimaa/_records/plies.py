"""Plies by number, or by a label such as "12g"."""

from __future__ import annotations

import re
from typing import Any, Self, SupportsIndex, TypeAlias, TypeVar, overload

from arimaa._base import checks
from arimaa._core import Record
from arimaa._records import branches
from arimaa._records.game_text import LABEL

Ply: TypeAlias = SupportsIndex | str
_Item = TypeVar("_Item")


def label_at(record: Record, ply: int) -> str:
    """The label of the move that is played from the board at this ply."""
    return branches.label_of(branches.half_move_of(record.board(0)) + ply)


def index_of(record: Record, ply: Ply, kind: str = "position") -> int:
    """The index, from 0, of a "position" or a "move". Raises IndexError if there is none such.

    A label names a move, and the position from which it is played. A negative ply counts back.
    """
    count = len(record) + (kind == "position")
    if not isinstance(ply, str):
        index = checks.count("ply", ply, -(2**62))
        index += count if index < 0 else 0
    elif re.fullmatch(LABEL, ply):
        index = branches.half_move_at(ply) - branches.half_move_of(record.board(0))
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
