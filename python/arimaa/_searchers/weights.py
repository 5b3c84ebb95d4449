"""The weights of the native network, as a search needs them."""

from __future__ import annotations

import functools
import os

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import Versioned
from arimaa._base.types import Path

_BUILTIN = os.path.join(os.path.dirname(os.path.dirname(__file__)), "builtin.safetensors")
# Far larger than any network file. It keeps a wrong path from reading a huge file into memory.
_MAX_BYTES = 2**26


def read_weights(path: Path) -> _core.Weights:
    (name,) = checks.paths([path])
    with open(name, "rb") as file:
        data = file.read(_MAX_BYTES + 1)
    try:
        if len(data) > _MAX_BYTES:
            raise ValueError("it is far too large to be an arimaa.Network")
        return _core.Weights.from_bytes(data)
    except ValueError as error:
        raise ValueError(f"cannot load the network {name}: {error}") from None


@functools.cache
def builtin_weights() -> _core.Weights:
    return read_weights(_BUILTIN)


class NativeNetwork(Versioned):
    """Holds the weights that a search runs. Its subclass `Network` adds files and fitting."""

    _weights: _core.Weights


def weights_of(network: NativeNetwork | None) -> _core.Weights:
    """The network's current weights, which are immutable. None is the built-in network."""
    return builtin_weights() if network is None else network._weights
