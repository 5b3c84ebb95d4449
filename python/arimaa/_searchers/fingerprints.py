"""Fingerprints: the settings that identify an evaluator or a player, whatever its name.

Files store these fingerprints, so the probe positions and the names of the settings never change.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import inspect
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base.settings import Settings, difference, prefixed
from arimaa._base.types import NUM_ACTIONS
from arimaa._core import Board
from arimaa._searchers.evaluators import AnyEvaluator, evaluator_name
from arimaa._searchers.options import Options
from arimaa._searchers.search import StepSearch
from arimaa._searchers.user_code import UserCode, package_of
from arimaa._searchers.weights import NativeNetwork

# An opening, two middle games with unequal material, and an ending.
_PROBES = (
    "g [rrrddrrrrhcemchr................................RHCMECHRRRRDDRRR]",
    "s [r.rr..rr.c.d.hr..h.m....r..eE.d..H...M..R.....H..C.DD.C.RR.R.RRR]",
    "g [rr.r.rrr.cd..c.rh...m.h....E.e..R.....d..H.D...R.C....R.R..R..R.]",
    "s [..r...r..c......R...e......E..d.r....D...H.....r....R....R....R.]",
)
_MIN_PROBABILITY = 1e-9
# How far `object_fingerprint` follows attributes and containers.
_MAX_DEPTH = 4
_SCALAR = int | float | np.generic | enum.Enum | None
# Matches the name of a log, or of the attribute that holds its path. A log grows during play.
_LOG = re.compile(r"(?<![a-z])log(s|file|path)?(?![a-z])", re.IGNORECASE)


def evaluator_fingerprint(evaluate: AnyEvaluator, options: Options) -> Settings:
    """A Network's checksum, or else what the evaluator answers for four fixed positions.

    `options` give the layout of its observations. An evaluator with random outputs is identified
    by `object_fingerprint` instead.
    """
    if isinstance(evaluate, _core.Model):
        return {"evaluator": "hand-written"}
    if evaluate is None or isinstance(evaluate, NativeNetwork):
        return {"evaluator": evaluator_name(evaluate)}
    first, second = (_probe(evaluate, options) for _ in range(2))
    if difference(first, second):
        return prefixed("evaluator", object_fingerprint(evaluate))
    return first


def _probe(evaluate: AnyEvaluator, options: Options) -> Settings:
    """The evaluator's value for each probe position, and a fixed projection of its log-policy."""
    plain = replace(options, simulations=0, algorithm="gumbel", threads=1)
    found = StepSearch(list(map(Board.parse, _PROBES)), evaluate, plain, 1.0, 0).result()
    log_policy = np.log(np.maximum(found.policy, _MIN_PROBABILITY, dtype=np.float64))
    answers = [*found.value, *log_policy @ np.cos(np.arange(NUM_ACTIONS)) / 4]
    return {"evaluator weights": [round(float(answer), 5) for answer in answers]}


def search_fingerprint(evaluate: AnyEvaluator, options: Options) -> Settings:
    """The evaluator, and those options of a tree search that decide its results."""
    algorithm = options.search_algorithm()
    search: Settings = {"simulations": str(options.simulations), "algorithm": repr(algorithm)}
    return evaluator_fingerprint(evaluate, options) | search


def object_fingerprint(value: object, depth: int = _MAX_DEPTH) -> Settings:
    """The fingerprint of a player or any other object, taken without letting it play.

    A built-in player gives its own `_fingerprint()`. Any other object is identified by its class
    and code, the attributes named after its constructor's parameters, the constants that its code
    uses, and all the weights that it holds. Counters and caches change as it plays, and are left
    out.
    """
    found: Settings = {"class": getattr(value, "__qualname__", type(value).__qualname__)}
    if own := getattr(value, "_fingerprint", None):
        found |= own()
        if package_of(type(value)) == "arimaa":
            return found
    code, arguments = UserCode(value), _argument_names(value)
    attributes = _attributes(value)
    for name, held in attributes.items():
        if own and name.startswith("_") and name[1:] not in arguments:
            continue
        found |= _describe(name.lstrip("_"), held, name.lstrip("_") in arguments, depth - 1)
    used = {name: held for name, held in attributes.items() if name in code.attributes}
    for name, held in (code.variables | used).items():
        if _can_be_setting(held) and name not in code.state and not name.startswith("__"):
            found |= _describe(name.lstrip("_"), held, True, depth - 1)
    for text in code.constructor_strings:
        found |= _file_checksum(os.path.basename(text), text)
    if checksum := code.checksum():
        found["code"] = checksum
    return found


def _can_be_setting(value: object) -> bool:
    """Lists, dicts and other objects cannot, as they are often caches that fill during play."""
    if isinstance(value, tuple):
        return all(map(_can_be_setting, value))
    return isinstance(value, _SCALAR | str | os.PathLike | np.ndarray)


def _attributes(value: Any) -> dict[str, object]:
    """An object's attributes, or the global and closure variables that a function uses."""
    if isinstance(value, functools.partial):
        return {"func": value.func, "args": value.args, "keywords": value.keywords}
    if inspect.ismethod(value):
        return {"self": value.__self__}
    if inspect.isfunction(value):
        around = inspect.getclosurevars(value)
        return {**around.globals, **around.nonlocals}
    slots = (name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ()))
    return {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})


def _argument_names(value: object) -> set[str]:
    """The names of the attributes that hold what the object was constructed from."""
    if isinstance(value, functools.partial):
        return {"func", "args", "keywords"}
    if inspect.ismethod(value):
        return {"self"}
    constructors = (vars(cls).get("__init__") for cls in type(value).__mro__)
    signatures = (inspect.signature(each) for each in constructors if inspect.isfunction(each))
    return {name for signature in signatures for name in signature.parameters}


def _describe(name: str, value: Any, is_setting: bool, depth: int) -> Settings:
    """The settings for one attribute. Weights always count, and plain values only in a setting."""
    if isinstance(value, NativeNetwork):
        return {name: evaluator_name(value)}
    if isinstance(value, type) or inspect.ismodule(value):
        return {}
    if callable(getattr(value, "state_dict", None)):
        tensors = (each for each in value.state_dict().values() if hasattr(each, "detach"))
        return {name: _checksum(*(each.detach().cpu().float().numpy() for each in tensors))}
    if isinstance(value, str | os.PathLike):
        return {name: redacted(str(value))} | _file_checksum(name, value) if is_setting else {}
    if isinstance(value, _SCALAR):
        return {name: str(value)} if is_setting else {}
    if hasattr(value, "__array__"):
        return {name: _checksum(value)} if is_setting else {}
    if depth <= 0:
        return {}
    if isinstance(value, Mapping | list | tuple):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        parts = (_describe(f"{name}[{key}]", item, is_setting, depth - 1) for key, item in items)
        return {key: text for part in parts for key, text in part.items()}
    is_ours = package_of(type(value)) == "arimaa"
    return prefixed(name, object_fingerprint(value, depth)) if is_setting or is_ours else {}


def _file_checksum(name: str, path: str | os.PathLike[str]) -> Settings:
    """The contents of the file that a setting names, such as weights. Empty for any other text."""
    if not os.path.isfile(path) or _LOG.search(f"{name} {os.path.basename(path)}"):
        return {}
    with open(path, "rb") as file:
        return {f"checksum of {name}": hashlib.file_digest(file, "sha256").hexdigest()[:8]}


def redacted(text: str) -> str:
    """A number as it is, and other text as a checksum, since it may be a password."""
    if re.fullmatch(r"[-+]?[0-9.]{1,12}", text):
        return text
    return f"text {hashlib.blake2b(text.encode(errors='replace'), digest_size=3).hexdigest()}"


def _checksum(*arrays: Any) -> str:
    data = (np.asarray(each.detach().cpu() if hasattr(each, "detach") else each) for each in arrays)
    digest = hashlib.blake2b(digest_size=4)
    for array in data:
        digest.update(array.tobytes())
    return f"weights {digest.hexdigest()}"
