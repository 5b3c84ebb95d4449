"""`validate`: how well an evaluator predicts the targets of a dataset."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.types import Array, Evaluator, Metrics
from arimaa._core import BoardBatch
from arimaa._data import schema
from arimaa._data.dataset import Dataset, check_has_rows, selection_of
from arimaa._data.row_groups import FIRST_BOARD_COLUMNS, Part, first_boards
from arimaa._data.shard import naming_shard
from arimaa._searchers.evaluators import check_evaluator
from arimaa._searchers.options import DEFAULT, Options
from arimaa._searchers.predictions import predictions, probabilities_of_moves
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# The share of the legal moves that `top_5_percent` counts as the likeliest, as in Wu's thesis.
_TOP_SHARE = 0.05


@public
class MoveMetrics(NamedTuple):
    """The `Metrics`, and how well an evaluator predicts whole moves, by `move_probabilities`.

    move_accuracy: the share of turns in which the played move is the likeliest.
    top_5_percent: the share in which it is among the likeliest 5% of the legal moves.
    """

    policy_loss: float
    policy_accuracy: float
    value_error: float
    move_accuracy: float
    top_5_percent: float


def _validation_of(part: Part) -> _core.Validation:
    with naming_shard(part.shard.source):
        columns = [*schema.training_columns(part.shard.version), *FIRST_BOARD_COLUMNS]
        table, _ = part.read_games(columns)
        return _core.Validation(schema.training_rows(table), first_boards(table))


class _TurnSample:
    """A uniform sample of the turns that it is shown: those with the lowest random keys."""

    def __init__(self, size: int) -> None:
        self._size, self._rng, self._keys = size, np.random.default_rng(0), np.zeros(0)
        self.before, self.after = BoardBatch([]), BoardBatch([])

    def add(self, before: BoardBatch, after: BoardBatch) -> None:
        keys = np.append(self._keys, self._rng.random(len(before)))
        kept = np.argsort(keys)[: self._size]
        self._keys = keys[kept]
        self.before = BoardBatch([self.before, before])[kept]
        self.after = BoardBatch([self.after, after])[kept]


def _is_among_likeliest(chances: Array, played: int) -> Array:
    """Whether it is first, and in the top share. A tie counts as it would on average."""
    is_tied = np.isclose(chances, chances[played], rtol=1e-6, atol=0)
    ahead = np.sum((chances > chances[played]) & ~is_tied)
    places = np.array([1, math.ceil(_TOP_SHARE * len(chances))])
    return np.asarray(np.clip((places - ahead) / is_tied.sum(), 0, 1))


@public
def validate(
    evaluate: Evaluator | NativeNetwork | None,
    data: Dataset,
    *,
    turns: int | None = None,
    batch_size: int = DEFAULT.batch_size,
    pad: bool = DEFAULT.pad,
    dtype: DTypeLike = DEFAULT.dtype,
    channels_last: bool = DEFAULT.channels_last,
    threads: int | None = DEFAULT.threads,
    progress: bool | None = None,
) -> Metrics | MoveMetrics:
    """Compare an evaluator's outputs with the targets of every row, and return the Metrics.

    turns: also rank the played move among all the legal ones, in up to so many turns, and return
        MoveMetrics. Each takes some thousands of evaluations. They are a fixed random sample of the
        turns whose first row has a policy weight.

    `evaluate` and the other arguments are as for `self_play`. No row is mirrored, and nothing is
    searched or learnt.
    """
    options = Options(
        batch_size=batch_size, pad=pad, dtype=dtype, channels_last=channels_last, threads=threads
    )
    check_evaluator(evaluate)
    check_has_rows("data", data)
    sample = None if turns is None else _TurnSample(checks.count("turns", turns, 1))
    # For each of the metrics, the weighted sum and the sum of the weights.
    sums = np.zeros((len(MoveMetrics._fields), 2))
    with progress_bar(progress, len(data), "validate", "rows") as bar:
        for rows in map(_validation_of, selection_of(data).parts):
            first = 0
            for logits, values in predictions(evaluate, rows.boards(), options):
                sums[:3] += rows.score(first, logits, values)
                first += len(values)
                bar.update(len(values))
            if sample:
                sample.add(*rows.turns())
    if sample:
        with progress_bar(progress, len(sample.before), "rank moves", "turns") as bar:
            for before, after in zip(sample.before, sample.after, strict=True):
                chances = probabilities_of_moves(before, evaluate, options)
                sums[3:, 0] += _is_among_likeliest(
                    chances, before.legal_moves().index(after.undo())
                )
                sums[3:, 1] += 1
                bar.update()
    means = [total / weight if weight else math.nan for total, weight in sums.tolist()]
    return MoveMetrics(*means) if sample else Metrics(*means[:3])
