"""The kinds of evaluator, and their own outputs: for a batch of boards, and for whole moves."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.imports import is_instance_in
from arimaa._base.pickles import Versioned, public
from arimaa._base.types import Array, Evaluator, Path
from arimaa._core import Board, BoardBatch
from arimaa._evaluators.inputs import Batching, takes_boards

_BUILTIN = os.path.join(os.path.dirname(os.path.dirname(__file__)), "builtin.safetensors")
# Far larger than any network file. It keeps a wrong path from reading a huge file into memory.
_MAX_BYTES = 2**26
# A Network gets this many boards at a time, which is enough to share among threads.
_NATIVE_BATCH = 8192


def read_weights(path: Path) -> _core.Weights:
    name = checks.path(path)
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
    if not callable(evaluate):
        if hasattr(evaluate, "fit") and not isinstance(evaluate, NativeNetwork):
            raise TypeError("a learner is no evaluator; pass its module, or its method evaluate")
        kinds = NativeNetwork | _core.Model | None
        checks.instance("evaluate", evaluate, kinds, "callable, a Network or None")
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
    """The checksum of an ONNX model's file, or "" for any other evaluator."""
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
    if is_instance_in("torch.nn", "Module", evaluate):
        from arimaa._evaluators import torch_module

        evaluate = torch_module.Evaluator(evaluate)
    outputs = evaluate(inputs, **fields)
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        kind = type(outputs).__name__
        raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
    return outputs[0], outputs[1]


def predictions(
    evaluate: Evaluator | NativeNetwork | None,
    boards: BoardBatch,
    batching: Batching,
    fields: Mapping[str, Array],
) -> Iterator[list[Array]]:
    """The logits and the values of the boards, a batch at a time. No game may be over.

    `fields` have an entry for each board, and are a function's keyword arguments.
    """
    size = batching.batch_size if callable(evaluate) else _NATIVE_BATCH
    for first in range(0, len(boards), size):
        batch = boards[first : first + size]
        if not callable(evaluate):
            yield weights_of(evaluate).evaluate(batch, batching.threads)
            continue
        rows = np.arange(size if batching.pad else len(batch)) % len(batch)
        inputs: Any = batch[rows] if batching.pad else batch
        if not takes_boards(evaluate):
            inputs = inputs.to_numpy(
                batching.dtype, batching.channels_last, threads=batching.threads
            )
        keywords = {name: values[first + rows] for name, values in fields.items()}
        outputs = called(evaluate, inputs, **keywords)
        yield _core.checked_outputs(*outputs, len(rows), len(batch))


def probabilities_of_moves(
    board: Board,
    evaluate: Evaluator | NativeNetwork | None,
    batching: Batching,
    fields: Mapping[str, Array],
) -> Array:
    """The chance of each legal move. Every board of the turn is evaluated with the same fields."""
    walk = _core.MoveProbabilities(board, core_model(evaluate))
    while len(frontier := walk.frontier()):
        repeated = {n: np.broadcast_to(v, (len(frontier), *v.shape)) for n, v in fields.items()}
        logits = [logits for logits, _ in predictions(evaluate, frontier, batching, repeated)]
        walk.advance(logits[0] if len(logits) == 1 else np.concatenate(logits))
    return walk.sums()


@public
def move_probabilities(
    board: Board,
    evaluate: Evaluator | NativeNetwork | None = None,
    *,
    batch_size: int = Batching.batch_size,
    pad: bool = Batching.pad,
    dtype: DTypeLike = Batching.dtype,
    channels_last: bool = Batching.channels_last,
    threads: int | None = Batching.threads,
) -> Array:
    """The chance that an evaluator's policy plays each of `board.legal_moves()`, as float64.

    It is summed over all the orders of steps that give the move's board, so the chances add up to
    1. That takes some thousands of evaluations.

    Args:
        board: The position, which may be mid-turn.
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,). `None` is the built-in network.
        batch_size: The most positions that `evaluate` gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        threads: How many threads to use. `None` is one for each core.

    Raises:
        ValueError: The board is in set-up.
    """
    batching = Batching(
        batch_size=batch_size, pad=pad, dtype=dtype, channels_last=channels_last, threads=threads
    )
    return probabilities_of_moves(board, evaluate, batching, {})
