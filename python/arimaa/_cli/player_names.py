"""Players named on the command line."""

from __future__ import annotations

import importlib
import inspect
import os
import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from arimaa._aei.player import AEIPlayer
from arimaa._base import checks
from arimaa._engine.engine import Engine
from arimaa._engine.variety import LEVELS
from arimaa._mcts.options import Options, changed_params
from arimaa._network.network import Network
from arimaa._players.asking import is_player, name_of
from arimaa._players.players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
from arimaa._train.config import STATE_FILE

_SIMPLE: dict[str, Callable[[], Player]] = {
    "random": RandomPlayer,
    "greedy": GreedyPlayer,
}
HELP = (
    "A player is random, greedy, engine[:NODES, SECONDSs or levelN][:NETWORK][:PARAMS], "
    "search[:SIMULATIONS][:NETWORK], aei:COMMAND, or "
    "FILE.py:NAME[:ARG] or MODULE:NAME[:ARG] for a player or a function that returns one. "
    "NETWORK is a run's folder, or a .safetensors, .pt or .onnx file, and alone it is short for "
    "search:NETWORK. For a module or learner of your own, add @FILE.py:NAME, which makes one. "
    "PARAMS are search parameters, such as cpuct=0.4,fpu_reduction=0.2."
)
_ENDINGS = ".safetensors", ".onnx", ".pt", ".bin"
_NETWORK = r"(?::(.+?))??"
_WITH_CODE = re.compile(r"((?!.*\.py:.*@).+)@(.+\.py|\w[\w.]*):([^\W\d]\w*)")
_PARAMS = r"(?::(\w+=[^:/\\]*)(?<!\.safetensors)(?<!\.onnx)(?<!\.pt))?"
_USERS_PLAYER = re.compile(r"(.+?\.py|\w[\w.]*):([^\W\d]\w*)(?::(.*))?")


def load_network(name: str) -> Network:
    return Network.builtin() if name == "builtin" else Network.load(name)


def _is_network(name: str | None) -> bool:
    if name is None or name == "builtin":
        return True
    path = match[1] if (match := _WITH_CODE.fullmatch(name)) else name
    return path.endswith(_ENDINGS) or os.path.isfile(os.path.join(path, STATE_FILE))


def load_evaluator(name: str | None) -> Any:
    if name is None or name == "builtin":
        return None
    path, network = name, None
    if not os.path.exists(name) and (match := _WITH_CODE.fullmatch(name)):
        path, found = match[1], _load(match[2], match[3])
        network = found() if inspect.isclass(found) or inspect.isfunction(found) else found
    elif not (os.path.isdir(name) or name.endswith(_ENDINGS[1:])):
        return Network.load(name)
    try:
        if path.endswith(".onnx"):
            from arimaa._evaluators import onnx_model

            return onnx_model.Evaluator(path)
        from arimaa._train.trained import trained_evaluator

        return trained_evaluator(Path(path), network)
    except (ModuleNotFoundError, TypeError) as error:
        raise ValueError(str(error)) from None


def _load(source: str, name: str) -> object:
    """What a .py file or a module defines under this name."""
    sys.path.insert(0, os.path.dirname(os.path.abspath(source)))
    try:
        is_file = source.endswith(".py")
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except ModuleNotFoundError as error:
        raise ValueError(f"cannot load {source}: {error}. {HELP}") from None
    if name not in names:
        raise ValueError(f"{source} defines no {name}")
    return names[name]


def _users_player(spec: str, source: str, name: str, argument: str | None) -> Player:
    found = _load(source, name)
    if callable(found) and not is_player(found):
        found = found() if argument is None else found(argument)
    if not is_player(found):
        raise ValueError(f"{spec} gives a {type(found).__name__}, which has no play or choose")
    return cast("Player", found)


def _parse_params(text: str | None) -> dict[str, float]:
    """Search parameters from text such as "cpuct=0.4,fpu_reduction=0.2"."""
    params = {}
    for item in text.split(",") if text else ():
        name, _, value = item.partition("=")
        try:
            params[name.strip()] = float(value)
        except ValueError:
            raise ValueError(f"the search parameter {item!r} is not NAME=NUMBER") from None
    return changed_params(params)


def loader(spec: str, move_time: float = 1.0) -> Callable[[], Player]:
    """Validates a player's name now, and returns the function that does the slow loading."""
    kind, _, detail = spec.partition(":")
    if spec in _SIMPLE:
        return _SIMPLE[spec]
    search = re.fullmatch(rf"search(?::(\d+))?{_NETWORK}", spec)
    if search and _is_network(search[2]):
        simulations = int(search[1] or Options.simulations)
        return lambda: SearchPlayer(load_evaluator(search[2]), simulations)
    engine = re.fullmatch(rf"engine(?::(\d*\.?\d+)s|:(\d+)|:level(\d+))?{_NETWORK}{_PARAMS}", spec)
    if engine and _is_network(engine[4]):
        time = float(engine[1]) if engine[1] else None
        nodes = int(engine[2]) if engine[2] else None
        level = checks.count("level", int(engine[3]), 1, len(LEVELS)) if engine[3] else None
        params = _parse_params(engine[5])
        return lambda: Engine(load_evaluator(engine[4]), time, nodes, level=level, params=params)
    if kind == "aei":
        return lambda: AEIPlayer(detail, move_time=move_time)
    is_path = ":" not in spec or os.path.exists(spec) or _WITH_CODE.fullmatch(spec)
    if is_path and _is_network(spec):
        return lambda: SearchPlayer(load_evaluator(spec))
    match = _USERS_PLAYER.fullmatch(spec)
    if not match or kind == "search":
        raise ValueError(f"{spec!r} is not a player. {HELP}")
    return lambda: _users_player(spec, match[1], match[2], match[3])


def without_arguments(spec: str, player: Player) -> str:
    """A player's name as it was typed, less what a user's program is given, which may be secret."""
    kind = spec.partition(":")[0]
    if kind == "aei":
        return spec if len(spec.split()) == 1 else name_of(player)
    match = None if kind in ("engine", "search") else _USERS_PLAYER.fullmatch(spec)
    return f"{match[1]}:{match[2]}" if match else spec


def make_player(spec: str, move_time: float = 1.0) -> Player:
    return loader(spec, move_time)()
