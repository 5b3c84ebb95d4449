"""Players named on the command line."""

from __future__ import annotations

import importlib
import os
import re
import runpy
import sys

from arimaa._aei.player import AEIPlayer
from arimaa._play.network import Network
from arimaa._play.options import DEFAULT
from arimaa._play.players import GreedyPlayer, Player, RandomPlayer, SearchPlayer

_SIMPLE: dict[str, type[Player]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
}
HELP = (
    "A player is random, greedy, search[:SIMULATIONS][:NETWORK], aei:COMMAND, or "
    "FILE.py:NAME[:ARG] or MODULE:NAME[:ARG] for a player or a function that returns one. "
    "NETWORK is a .safetensors file."
)


def load_network(name: str) -> Network:
    return Network.builtin() if name == "builtin" else Network.load(name)


def _load(source: str, name: str) -> object:
    sys.path.insert(0, os.path.dirname(os.path.abspath(source)))
    try:
        names = (
            runpy.run_path(source)
            if source.endswith(".py")
            else vars(importlib.import_module(source))
        )
    except ModuleNotFoundError as error:
        raise ValueError(f"cannot load {source}: {error}. {HELP}") from None
    if name not in names:
        raise ValueError(f"{source} defines no {name}")
    return names[name]


def make_player(spec: str, move_time: float = 1.0) -> Player:
    kind, _, detail = spec.partition(":")
    if spec in _SIMPLE:
        return _SIMPLE[spec]()
    if parts := re.fullmatch(r"search(?::(\d+))?(?::(builtin|.+\.safetensors))?", spec):
        network = load_network(parts[2]) if parts[2] else None
        return SearchPlayer(network, int(parts[1] or DEFAULT.simulations))
    if kind == "aei":
        return AEIPlayer(detail, move_time=move_time)
    match = re.fullmatch(r"(.+?\.py|\w[\w.]*):([^\W\d]\w*)(?::(.*))?", spec)
    if not match or kind == "search":
        raise ValueError(f"{spec!r} is not a player. {HELP}")
    found = _load(match[1], match[2])
    if callable(found) and (isinstance(found, type) or not isinstance(found, Player)):
        found = found() if match[3] is None else found(match[3])
    if not isinstance(found, Player):
        raise ValueError(f"{spec} gives a {type(found).__name__}, which lacks choose and close")
    return found
