"""Dependencies that are optional, or that load on first use."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Turns a failed import into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'{feature} needs {error.name}: pip install "arimaa[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from error


def is_instance_in(module: str, name: str, value: object) -> bool:
    """`isinstance` without importing the class's module: until that is imported, none exists."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


# pyarrow takes longer to import than this whole package, and many programs never need it.
pa, pc, pfs, pq = (_LazyModule(f"pyarrow{part}") for part in ("", ".compute", ".fs", ".parquet"))
