"""A version for the pickles of classes that store their attributes."""

from __future__ import annotations

from typing import Any, ClassVar

_KEY = "arimaa_format"


class Versioned:
    """A class whose attributes change raises `_FORMAT`, and converts older ones in `_upgrade`.

    The state stays a dict of attributes, which users' subclasses may edit. One without a version
    has format 1.
    """

    _FORMAT: ClassVar[int] = 1

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        return state

    def __getstate__(self) -> dict[str, Any]:
        return {**_flat(object.__getstate__(self)), _KEY: self._FORMAT}

    def __setstate__(self, state: object) -> None:
        attributes = _flat(state)
        version = attributes.pop(_KEY, 1)
        if version > self._FORMAT:
            raise ValueError(
                f"this pickled {type(self).__name__} has format {version}, which needs a newer "
                "release of arimaa"
            )
        if version < self._FORMAT:
            attributes = self._upgrade(version, attributes)
        for name, value in attributes.items():
            object.__setattr__(self, name, value)


def _flat(state: Any) -> dict[str, Any]:
    """Python keeps the attributes in a subclass's `__slots__` apart from the others."""
    parts = state if isinstance(state, tuple) else [state]
    return {name: value for part in parts for name, value in (part or {}).items()}
