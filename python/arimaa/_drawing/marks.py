"""Reading the `arrows` and `highlight` of `Board.svg`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

from arimaa._base import checks
from arimaa._base.types import Step
from arimaa._drawing.protocols import Board, Move

_Arrow: TypeAlias = Move | str | Step | tuple[str, str]
Arrows: TypeAlias = _Arrow | Iterable[_Arrow] | None
Squares: TypeAlias = str | Iterable[str] | SupportsIndex | None

# In the order of a bitboard's bits.
_SQUARES = tuple(file + rank for rank in "12345678" for file in "abcdefgh")


def _is_pair(value: Any) -> bool:
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and all(isinstance(end, str) and len(end) == 2 and end[1].isdigit() for end in value)
    )


def _square(name: str, value: object) -> str:
    if value not in _SQUARES:
        raise ValueError(f'{name} takes squares from "a1" to "h8", not {value!r}')
    return str(value)


def _steps(board: Board, arrow: Any) -> Sequence[Step]:
    if isinstance(arrow, str):
        return board.actions_to_move(board.move_to_actions(arrow)).steps
    if isinstance(arrow, Move):
        return arrow.steps
    if isinstance(arrow, Step):
        return [arrow]
    if not _is_pair(arrow):
        raise TypeError(f"arrows takes moves, steps or pairs of squares, not {arrow!r}")
    origin, target = (_square("arrows", end) for end in arrow)
    if origin == target:
        raise ValueError(f"an arrow needs two different squares; use highlight for {origin}")
    return [Step(None, origin, target)]


def arrow_groups(board: Board, arrows: Arrows) -> list[Sequence[Step]]:
    """The steps of each move, step or pair of squares. A move's text is read on the board."""
    if arrows is None:
        return []
    if isinstance(arrows, str) or _is_pair(arrows) or not isinstance(arrows, Iterable):
        return [_steps(board, arrows)]
    return [_steps(board, arrow) for arrow in arrows]


def highlighted(squares: Squares) -> list[str]:
    """The squares of a list, of a text such as "c3 f3", or of a bitboard, each once."""
    if squares is None:
        return []
    if isinstance(squares, Iterable):
        names = squares.split() if isinstance(squares, str) else squares
        return sorted({_square("highlight", name) for name in names})
    bits = checks.count("highlight", squares, 0, 2**64 - 1)
    return [square for bit, square in enumerate(_SQUARES) if bits >> bit & 1]
