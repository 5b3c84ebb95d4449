"""Marking the classes and functions that `arimaa` exports."""

from collections.abc import Callable
from typing import TypeVar

_Named = TypeVar("_Named", bound=Callable[..., object])


def public(named: _Named) -> _Named:
    """Makes pickles, tracebacks and help() use the public path, which never changes."""
    named.__module__ = "arimaa"
    return named
