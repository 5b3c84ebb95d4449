"""An evaluator's own outputs for a batch of boards, and the chances that it gives whole moves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from arimaa import _core
from arimaa._base.public import public
from arimaa._base.types import Array, Evaluator
from arimaa._core import Board, BoardBatch
from arimaa._searchers.evaluators import called, core_model
from arimaa._searchers.inputs import takes_boards
from arimaa._searchers.options import DEFAULT, Options
from arimaa._searchers.weights import NativeNetwork, weights_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# A Network gets this many boards at a time, which is enough to share among threads.
_NATIVE_BATCH = 8192


def predictions(
    evaluate: Evaluator | NativeNetwork | None,
    boards: BoardBatch,
    options: Options,
    fields: Mapping[str, Array],
) -> Iterator[list[Array]]:
    """The logits and the values of the boards, a batch at a time. No game may be over.

    `fields` have an entry for each board, and are a function's keyword arguments.
    """
    size = options.batch_size if callable(evaluate) else _NATIVE_BATCH
    for first in range(0, len(boards), size):
        batch = boards[first : first + size]
        if not callable(evaluate):
            yield weights_of(evaluate).evaluate(batch, options.threads)
            continue
        rows = np.arange(size if options.pad else len(batch)) % len(batch)
        inputs: Any = batch[rows] if options.pad else batch
        if not takes_boards(evaluate):
            inputs = inputs.to_numpy(options.dtype, options.channels_last, threads=options.threads)
        keywords = {name: values[first + rows] for name, values in fields.items()}
        outputs = called(evaluate, inputs, **keywords)
        yield _core.checked_outputs(*outputs, len(rows), len(batch))


def probabilities_of_moves(
    board: Board,
    evaluate: Evaluator | NativeNetwork | None,
    options: Options,
    fields: Mapping[str, Array],
) -> Array:
    """Each of `fields` has one value, which every board of the turn is evaluated with."""
    walk = _core.MoveProbabilities(board, core_model(evaluate))
    while len(frontier := walk.frontier()):
        repeated = {n: np.broadcast_to(v, (len(frontier), *v.shape)) for n, v in fields.items()}
        logits = [logits for logits, _ in predictions(evaluate, frontier, options, repeated)]
        walk.advance(logits[0] if len(logits) == 1 else np.concatenate(logits))
    return walk.sums()


@public
def move_probabilities(
    board: Board,
    evaluate: Evaluator | NativeNetwork | None = None,
    *,
    batch_size: int = DEFAULT.batch_size,
    pad: bool = DEFAULT.pad,
    dtype: DTypeLike = DEFAULT.dtype,
    channels_last: bool = DEFAULT.channels_last,
    threads: int | None = DEFAULT.threads,
) -> Array:
    """The chance that the evaluator's policy plays each of `board.legal_moves()`, as float64.

    It is summed over all the orders of steps that give the move's board, so the chances add up to
    1. That takes some thousands of evaluations. A set-up is a ValueError. `evaluate` and the other
    arguments are as for `self_play`.
    """
    options = Options(
        batch_size=batch_size, pad=pad, dtype=dtype, channels_last=channels_last, threads=threads
    )
    return probabilities_of_moves(board, evaluate, options, {})
