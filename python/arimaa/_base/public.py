"""Marking the classes and functions that `arimaa` exports."""

from collections.abc import Callable
from typing import TypeVar

_Named = TypeVar("_Named", bound=Callable[..., object])


def public(named: _Named) -> _Named:
    """Sets `__module__` to `arimaa`, the stable path that pickles, tracebacks and help() use."""
    named.__module__ = "arimaa"
    return named
