"""`validate`: how well an evaluator predicts the targets of a dataset."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.types import Array, Evaluator, Metrics, SearchResult
from arimaa._data.dataset import Dataset, check_has_rows, selection_of
from arimaa._data.epochs import Span
from arimaa._data.streaming import SamplerConfig
from arimaa._searchers.evaluators import check_evaluator
from arimaa._searchers.options import DEFAULT, Options
from arimaa._searchers.search import StepSearch
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_FIELDS = "board", "policy", "policy_weight", "value", "value_weight"
_SAMPLER = SamplerConfig(batch_size=2048, fields=_FIELDS, shuffle=False)


def _weighted_sums(batch: dict[str, Array], predicted: SearchResult) -> Array:
    """For each of the Metrics, the weighted sum over the rows and the sum of the weights."""
    has_target = (batch["policy"] > 0) & (batch["policy_weight"][:, None] > 0)
    # An action of the target that the evaluator rules out makes the loss infinite.
    with np.errstate(divide="ignore"):
        log_policy = np.log(np.where(has_target, predicted.policy, 1))
    cross_entropy = -(batch["policy"] * log_policy).sum(axis=1)
    favourite = predicted.policy.argmax(axis=1, keepdims=True)
    is_right = np.take_along_axis(batch["policy"], favourite, 1)[:, 0] == batch["policy"].max(
        axis=1
    )
    squared_error = (predicted.value - batch["value"]) ** 2
    figures = np.array([cross_entropy, is_right, squared_error], np.float64)
    weights = np.array(
        [batch["policy_weight"], batch["policy_weight"], batch["value_weight"]], np.float64
    )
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
    spans = [Span(part, 0, part.rows) for part in selection_of(data).parts]
    sums = np.zeros((len(Metrics._fields), 2))
    with progress_bar(progress, len(data), "validate", "rows") as bar:
        for batch in _SAMPLER.batches(spans, [], 0):
            boards = batch["board"]
            # A search of no simulations gives the evaluator's own policy and value, checked.
            sums += _weighted_sums(batch, StepSearch(boards, evaluate, options, 0, 0).result())
            bar.update(len(boards))
    return Metrics(*(total / weight if weight else math.nan for total, weight in sums.tolist()))
