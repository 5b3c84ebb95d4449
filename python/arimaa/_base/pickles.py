"""What keeps pickles readable in later releases: a stable path, and a format version.

Most classes derive from `Versioned`. `Game` and `Dataset` are stored as tuples that begin with
their version, so they call `check_format` themselves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

_Named = TypeVar("_Named", bound=Callable[..., object])
_KEY = "arimaa_format"


def public(named: _Named) -> _Named:
    """Sets `__module__` to `arimaa`, the stable path that pickles, tracebacks and help() use."""
    named.__module__ = "arimaa"
    return named


def check_format(instance: object, version: object, newest: int) -> None:
    """Refuses the pickled state of `instance` unless its format is from 1 to `newest`."""
    if not isinstance(version, int) or version < 1:
        raise damaged(instance)
    if version > newest:
        raise ValueError(
            f"this pickled {type(instance).__name__} has format {version}, which needs a newer "
            "release of arimaa"
        )


def damaged(instance: object) -> ValueError:
    """The error for a pickled state that does not have the layout of its format."""
    return ValueError(f"this pickled {type(instance).__name__} is damaged")


class Versioned:
    """A base class that pickles the instance's attributes with a format version.

    When a subclass's attributes change, increase its `_FORMAT` and convert older states in
    `_upgrade`. The state stays a dict of attributes, which users' subclasses may edit. A state
    without a version has format 1.
    """

    _FORMAT: ClassVar[int] = 1
    # The attributes that a pickle or a copy leaves out.
    _TRANSIENT: ClassVar[tuple[str, ...]] = ()

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """Converts the attributes of an older format to those of `_FORMAT`."""
        return state

    def __getstate__(self) -> dict[str, Any]:
        state = {**_merge_slots(object.__getstate__(self)), _KEY: self._FORMAT}
        return {name: value for name, value in state.items() if name not in self._TRANSIENT}

    def __setstate__(self, state: object) -> None:
        attributes = _merge_slots(state)
        version = attributes.pop(_KEY, 1)
        check_format(self, version, self._FORMAT)
        if version < self._FORMAT:
            attributes = self._upgrade(version, attributes)
        for name, value in attributes.items():
            object.__setattr__(self, name, value)


def _merge_slots(state: Any) -> dict[str, Any]:
    """All attributes in one dict. Python gives those in a subclass's `__slots__` separately."""
    parts = state if isinstance(state, tuple) else [state]
    return {name: value for part in parts for name, value in (part or {}).items()}
