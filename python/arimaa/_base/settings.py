"""The settings that a job stores with its results, so that only the same job resumes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

# Settings by name, as plain JSON. A text must match exactly. A list holds an evaluator's outputs on
# fixed positions, and must match within `_TOLERANCE`, as devices round differently.
Settings: TypeAlias = dict[str, str | list[float]]

_TOLERANCE = 1e-3


def prefixed(prefix: str, settings: Settings) -> Settings:
    """Names the owner of each setting, as in "opponent's simulations"."""
    return {f"{prefix} {name}": value for name, value in settings.items()}


def difference(stored: Mapping[str, object], current: Settings) -> str | None:
    """How stored settings differ from the current ones, as in "simulations 8, not 16", or None."""
    found = []
    for name in {**stored, **current}:
        before, now = stored.get(name, "unset"), current.get(name, "unset")
        if isinstance(before, list) and isinstance(now, list):
            if len(before) != len(now) or not np.allclose(before, now, 0, _TOLERANCE):
                found.append(f"other {name}")
        elif isinstance(before, list) or isinstance(now, list):
            found.append(f"other {name}")
        elif before != now:
            found.append(f"{name} {before}, not {now}")
    return "; ".join(found) or None
