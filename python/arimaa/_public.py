"""Marking the classes that `arimaa` exports."""

from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(cls: _Class) -> _Class:
    """Makes pickles, tracebacks and help() name a class by its public path, which never changes."""
    cls.__module__ = "arimaa"
    return cls
