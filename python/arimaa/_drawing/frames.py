"""From the mover's frame, which arrays and actions use, to the names of squares."""

from __future__ import annotations

from arimaa._types import END_TURN, Color

FILES = "abcdefgh"


def square_name(index: int, mover: Color) -> str:
    row, column = divmod(index, 8)
    return f"{FILES[column]}{8 - row if mover == Color.SILVER else row + 1}"


def squares_of(action: int, mover: Color) -> tuple[str | None, str | None]:
    """Where an action's piece comes from and goes to. Either is None where there is no square."""
    if action >= 256:
        return None, None if action == END_TURN else square_name(action - 256, mover)
    direction, origin = divmod(action, 64)
    row, column = origin // 8 + (1, 0, -1, 0)[direction], origin % 8 + (0, 1, 0, -1)[direction]
    on_board = 0 <= row < 8 and 0 <= column < 8
    return square_name(origin, mover), square_name(8 * row + column, mover) if on_board else None
