"""The kinds of evaluator: native weights, which the core runs, and functions that Python calls."""

from __future__ import annotations

import functools
import os
import sys
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import Versioned
from arimaa._base.types import Evaluator, Path
from arimaa._evaluators.inputs import takes_boards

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


# What `evaluate` may be. None is the built-in network.
AnyEvaluator: TypeAlias = Evaluator | NativeNetwork | _core.Model | None


def weights_of(network: NativeNetwork | None) -> _core.Weights:
    """The network's current weights, which are immutable. None is the built-in network."""
    return builtin_weights() if network is None else network._weights


def check_evaluator(evaluate: AnyEvaluator) -> None:
    if not (callable(evaluate) or isinstance(evaluate, NativeNetwork | _core.Model | None)):
        kind = type(evaluate).__name__
        raise TypeError(f"evaluate must be callable, a Network or None, not {kind}")
    owner, name = getattr(evaluate, "__self__", None), getattr(evaluate, "__name__", None)
    if isinstance(owner, NativeNetwork) and name in ("evaluate", "values"):
        raise TypeError(f"pass the network itself as the evaluator, not its method {name}")
    takes_boards(evaluate)


def core_model(evaluate: AnyEvaluator) -> _core.Model | None:
    """The evaluator as the core takes it. None stands for a function of observations."""
    check_evaluator(evaluate)
    if isinstance(evaluate, NativeNetwork | None):
        return weights_of(evaluate).native()
    if takes_boards(evaluate):
        return _core.Model.of_boards()
    return evaluate if isinstance(evaluate, _core.Model) else None


def _model_checksum(evaluate: Any) -> str:
    """That of an ONNX model's file. It is empty for any other evaluator."""
    return str(evaluate._checksum) if type(evaluate).__module__ == "arimaa.onnx" else ""


def has_known_weights(evaluate: AnyEvaluator) -> bool:
    """Whether the evaluator's weights cannot change unnoticed, so that its outputs may be kept."""
    return not callable(evaluate) or bool(_model_checksum(evaluate))


def evaluator_name(evaluate: AnyEvaluator) -> str:
    if isinstance(evaluate, NativeNetwork | None):
        return f"Network {weights_of(evaluate).checksum()[:8]}"
    return str(getattr(evaluate, "__name__", type(evaluate).__name__))


def short_name(evaluate: AnyEvaluator) -> str:
    """The evaluator's name in a player's repr."""
    if isinstance(evaluate, NativeNetwork):
        return evaluator_name(evaluate).lower()
    return f"network {_model_checksum(evaluate)}".strip()


def called(evaluate: Any, inputs: Any, /, **fields: Any) -> tuple[Any, Any]:
    """The logits and the values of a function or a PyTorch module, with shapes yet to check."""
    # No module can exist unless PyTorch has been imported.
    module_class: Any = getattr(sys.modules.get("torch.nn"), "Module", ())
    if isinstance(evaluate, module_class):
        from arimaa._evaluators import torch_module

        evaluate = torch_module.Evaluator(evaluate)
    outputs = evaluate(inputs, **fields)
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        kind = type(outputs).__name__
        raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
    return outputs[0], outputs[1]
