"""Checks of arguments, with errors that name them."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable
from typing import Any, SupportsIndex

from arimaa._base.types import Path, Seed


def count(name: str, value: SupportsIndex, low: int, high: int = 2**62) -> int:
    """`value` as an int, which must be from `low` to `high`."""
    if isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value}")
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if number < low:
        raise ValueError(f"{name} must be at least {low}, not {number}")
    if number > high:
        raise ValueError(f"{name} must be at most {high}, not {number}")
    return number


def real(name: str, value: float, low: float, high: float) -> float:
    """`value` as a float, which must be from `low` to `high`."""
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def choice(name: str, value: str, *choices: str) -> str:
    """`value`, which must be one of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def instance(name: str, value: object, kind: Any, wanted: str = "") -> None:
    """Raises TypeError unless `value` is of this kind. `wanted` describes a union of classes."""
    if not isinstance(value, kind):
        wanted = wanted or f"{'an' if kind.__name__[0] in 'AEIOU' else 'a'} {kind.__name__}"
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def path(value: Path) -> str:
    """A path as text, with a leading ~ expanded."""
    return os.path.expanduser(os.fspath(value))


def paths(value: Path | Iterable[Path]) -> list[str]:
    """One path or several, as a list."""
    return [path(value)] if isinstance(value, str | os.PathLike) else list(map(path, value))


def plain_seed(seed: Seed) -> Any:
    """A seed as an int or nested tuples of them, which can be recorded; a fresh one for None."""
    if seed is None:
        return int.from_bytes(os.urandom(8)) >> 1

    def plain(part: Any) -> Any:
        if isinstance(part, tuple | list):
            return tuple(map(plain, part))
        instance("seed", part, SupportsIndex, "None, an integer or a tuple of integers")
        return operator.index(part)

    return plain(seed)
