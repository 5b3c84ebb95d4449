"""Old private module paths that stored pickles name, forwarded to where those things now are.

Unpickling imports `arimaa` before any module in it, and then finds these in `sys.modules`.
"""

import importlib
import sys
from types import ModuleType

# For each old module: the module that now has its names, and then those names.
_PATHS = {
    "_aei_engine": ("_aei.server", "serve_aei"),
    "_driving": ("_mcts.options", "Options"),
    "_duels": ("_envs.against_opponent", "Duels"),
    "_match": ("_matches.match", "play_match"),
    "_pictures": ("_drawing.planes", "planes_svg"),
    "_reading": ("_games.reading", "read_games"),
    "_rows": ("_data.foreign_tables", "rows_to_batch", "rows_to_boards"),
    "_search": ("_mcts.search", "search"),
    "_self_play": ("_selfplay.self_play", "self_play"),
}


class _Forwarding(ModuleType):
    """A stand-in for an old module, which imports each of its names from the new one."""

    def __getattr__(self, name: str) -> object:
        home, *names = _PATHS[self.__name__.removeprefix("arimaa.")]
        if name not in names:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"arimaa.{home}"), name)


def register() -> None:
    for path in _PATHS:
        sys.modules[f"arimaa.{path}"] = _Forwarding(f"arimaa.{path}")
