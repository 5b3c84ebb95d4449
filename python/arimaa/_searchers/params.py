"""The Engine's search parameters. The table of them is in the core."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping

from arimaa import _core
from arimaa._base import checks


def default_params() -> dict[str, float]:
    return {name: default for name, default, *_ in _core.search_params()}


def changed_params(params: Mapping[str, float]) -> dict[str, float]:
    """Validates parameters, and returns those that differ from their defaults, sorted by name."""
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise TypeError(f"params must be a dict from names to numbers, not {params!r}")
    values = {name: checks.real(name, params[name], -math.inf, math.inf) for name in sorted(params)}
    _core.SearchParams(values)  # raises for an unknown name or a value out of range
    defaults = default_params()
    return {name: value for name, value in values.items() if value != defaults[name]}


def stored_params(params: Mapping[str, float]) -> dict[str, float]:
    """A pickle's parameters. Those that this release's search does not take are left out."""
    kept: dict[str, float] = {}
    for name, value in params.items():
        try:
            kept |= changed_params({name: value})
        except ValueError as error:
            warnings.warn(f"a pickled Engine lost its {name}={value}: {error}", stacklevel=3)
    return kept
