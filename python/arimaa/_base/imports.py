"""Optional dependencies."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Turns a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{feature} needs {error.name}: pip install "arimaa[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from error
