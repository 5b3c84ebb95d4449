"""An evaluator's own outputs for a batch of boards, and the chances that it gives whole moves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from arimaa import _core
from arimaa._base.pickles import public
from arimaa._base.types import Array, Evaluator
from arimaa._core import Board, BoardBatch
from arimaa._evaluators.evaluators import NativeNetwork, called, core_model, weights_of
from arimaa._evaluators.inputs import Batching, takes_boards

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# A Network gets this many boards at a time, which is enough to share among threads.
_NATIVE_BATCH = 8192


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
    """Each of `fields` has one value, which every board of the turn is evaluated with."""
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
    """The chance that the evaluator's policy plays each of `board.legal_moves()`, as float64.

    It is summed over all the orders of steps that give the move's board, so the chances add up to
    1. That takes some thousands of evaluations. A set-up is a ValueError. `evaluate` and the other
    arguments are as for `self_play`.
    """
    batching = Batching(
        batch_size=batch_size, pad=pad, dtype=dtype, channels_last=channels_last, threads=threads
    )
    return probabilities_of_moves(board, evaluate, batching, {})
