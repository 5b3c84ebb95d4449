"""`validate`: how well an evaluator predicts the targets of a dataset."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.types import Array, Batch, Evaluator, Metrics, SearchResult
from arimaa._core import Board
from arimaa._data import schema
from arimaa._data.dataset import Dataset, selection_of
from arimaa._data.foreign_tables import rows_to_batch, rows_to_boards
from arimaa._data.shard import naming_shard
from arimaa._searchers.evaluators import check_evaluator
from arimaa._searchers.options import DEFAULT, Options
from arimaa._searchers.search import StepSearch
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# How many rows are decoded at a time, which bounds the memory.
_SLICE_ROWS = 8192


def check_has_rows(name: str, data: Dataset) -> None:
    if not isinstance(data, Dataset):
        raise TypeError(f"{name} must be a Dataset, not {type(data).__name__}")
    if not len(data):
        raise ValueError(f"{name} has no rows")


def _slices(data: Dataset) -> Iterator[tuple[Batch, list[Board]]]:
    """Every row once, as targets and as boards."""
    for part in selection_of(data).parts:
        table = part.read(schema.training_columns(part.shard.version))
        for first in range(0, len(table), _SLICE_ROWS):
            rows = table.slice(first, _SLICE_ROWS)
            with naming_shard(part.shard.source):
                decoded = rows_to_batch(rows, dtype=np.uint8), rows_to_boards(rows)
            yield decoded


def _weighted_sums(batch: Batch, predicted: SearchResult) -> Array:
    """For each of the Metrics, the weighted sum over the rows and the sum of the weights."""
    has_target = (batch.policy > 0) & (batch.policy_weight[:, None] > 0)
    # An action of the target that the evaluator rules out makes the loss infinite.
    with np.errstate(divide="ignore"):
        log_policy = np.log(np.where(has_target, predicted.policy, 1))
    cross_entropy = -(batch.policy * log_policy).sum(axis=1)
    favourite = predicted.policy.argmax(axis=1, keepdims=True)
    is_right = np.take_along_axis(batch.policy, favourite, 1)[:, 0] == batch.policy.max(axis=1)
    squared_error = (predicted.value - batch.value) ** 2
    figures = np.array([cross_entropy, is_right, squared_error], np.float64)
    weights = np.array([batch.policy_weight, batch.policy_weight, batch.value_weight], np.float64)
    return np.stack([(weights * figures).sum(axis=1), weights.sum(axis=1)], axis=1)


@public
def validate(
    evaluate: Evaluator | NativeNetwork | None,
    data: Dataset,
    *,
    batch_size: int = DEFAULT.batch_size,
    pad: bool = DEFAULT.pad,
    dtype: DTypeLike = DEFAULT.dtype,
    channels_last: bool = DEFAULT.channels_last,
    threads: int | None = DEFAULT.threads,
    progress: bool | None = None,
) -> Metrics:
    """Compare an evaluator's outputs with the targets of every row, and return the Metrics.

    `evaluate` and the other arguments are as for `self_play`. No row is mirrored, and nothing is
    searched or learnt.
    """
    options = Options.pick(locals(), simulations=0, cache_size=0)
    check_evaluator(evaluate)
    check_has_rows("data", data)
    sums = np.zeros((len(Metrics._fields), 2))
    with progress_bar(progress, len(data), "validate", "rows") as bar:
        for batch, boards in _slices(data):
            # A search of no simulations gives the evaluator's own policy and value, checked.
            sums += _weighted_sums(batch, StepSearch(boards, evaluate, options, 0, 0).result())
            bar.update(len(boards))
    return Metrics(*(total / weight if weight else math.nan for total, weight in sums.tolist()))
