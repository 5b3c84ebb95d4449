"""Play, study and learn the board game Arimaa.

>>> import arimaa
>>> board = arimaa.Board.standard()
>>> board.play("Ee2n Ee3n")
Move.parse('Ee2n Ee3n')
>>> board.to_numpy().shape
(24, 8, 8)
"""

import importlib
import re
from collections.abc import Sequence

import numpy as np

from arimaa import _core, _stored_paths

with open(f"{__path__[0]}/__init__.pyi", encoding="utf-8") as _stub:
    # The module of each name that the stub re-exports.
    _EXPORTS = {
        name: home for home, name in re.findall(r"(arimaa\S+) import (\w+) as", _stub.read())
    }
__all__ = sorted([*_EXPORTS, "MIRROR_ACTIONS"])
__version__ = _core.VERSION

MIRROR_ACTIONS = np.array(_core.mirror_actions(), dtype=np.int64)
MIRROR_ACTIONS.flags.writeable = False

Sequence.register(_core.LegalMoves)
_stored_paths.register()


def __getattr__(name: str) -> object:
    """Imports a public name on first use, which keeps `import arimaa` nearly as quick as NumPy."""
    if name not in _EXPORTS:
        raise AttributeError(f"module 'arimaa' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_EXPORTS[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
