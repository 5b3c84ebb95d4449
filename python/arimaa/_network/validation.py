"""`validate`: how well an evaluator predicts the targets of a dataset."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Array, Evaluator, Metrics
from arimaa._core import BoardBatch
from arimaa._data.dataset import Dataset, check_has_rows, selection_of
from arimaa._data.epochs import Span
from arimaa._data.streaming import SamplerConfig, field_names
from arimaa._evaluators.evaluators import (
    NativeNetwork,
    check_evaluator,
    predictions,
    probabilities_of_moves,
)
from arimaa._evaluators.inputs import Batching
from arimaa._shards import schema
from arimaa._shards.row_groups import FIRST_BOARD_COLUMNS, Part, first_boards
from arimaa._shards.shard import naming_shard

# The share of the legal moves that `top_5_percent` counts as the likeliest, as in Wu's thesis.
_TOP_SHARE = 0.05


@public
class MoveMetrics(NamedTuple):
    """The `Metrics`, and how well an evaluator predicts whole moves, by `move_probabilities`.

    Attributes:
        policy_loss: The cross-entropy with the rows' policies, in nats.
        policy_accuracy: The share of rows in which the evaluator's likeliest action is one of the
            row's likeliest.
        value_error: The squared error of the evaluator's value against the game's result.
        move_accuracy: The share of turns in which the played move is the likeliest.
        top_5_percent: The share of turns in which the played move is among the likeliest 5% of the
            legal moves.
    """

    policy_loss: float
    policy_accuracy: float
    value_error: float
    move_accuracy: float
    top_5_percent: float


def _read(part: Part) -> tuple[Any, _core.Validation]:
    """A part's rows, as a table and with their boards."""
    with naming_shard(part.shard.source):
        columns = [*schema.training_columns(part.shard.version), *FIRST_BOARD_COLUMNS]
        table, _ = part.read_games(columns)
        return table, _core.Validation(schema.training_rows(table), first_boards(table))


def _field_reader(
    fields: tuple[str, ...], parts: Sequence[Part], batching: Batching
) -> Callable[[Part], dict[str, Array]]:
    """A function that gives these fields of a part's rows. A bad name raises at once."""
    config = SamplerConfig(
        batch_size=max(part.rows for part in parts),
        fields=fields,
        shuffle=False,
        dtype=batching.dtype,
        channels_last=batching.channels_last,
    )
    config.batches([], parts, 0)
    return lambda part: next(config.batches([Span(part, 0, part.rows)], [part], 0), {})


def _check_constant_in_turns(table: Any, fields: Mapping[str, Array]) -> None:
    """Ranking evaluates steps that were not played, which only a turn's own value can serve."""
    games, plies = schema.column(table, "game_id"), schema.column(table, "ply")
    continued = np.flatnonzero((np.diff(games) == 0) & (np.diff(plies) == 0))
    for name, values in fields.items():
        may_be_nan = values.dtype.kind == "f"
        if not np.array_equal(values[continued], values[continued + 1], equal_nan=may_be_nan):
            raise ValueError(
                f"the field {name!r} changes within a turn, so the moves that were not played "
                "have no value for it; leave out either it or turns"
            )


class _TurnSample:
    """A uniform sample of the turns that it is shown: those with the lowest random keys."""

    def __init__(self, size: int) -> None:
        self._size, self._rng, self._keys = size, np.random.default_rng(0), np.zeros(0)
        self.before, self.after = BoardBatch([]), BoardBatch([])
        # The policy weight and the fields of each turn's first row.
        self.weights = np.zeros(0)
        self.fields: dict[str, Array] = {}

    def add(self, table: Any, rows: _core.Validation, fields: Mapping[str, Array]) -> None:
        _check_constant_in_turns(table, fields)
        (firsts, after), weights = rows.turns(), schema.column(table, "policy_weight")
        before = rows.boards()[firsts]
        keys = np.append(self._keys, self._rng.random(len(before)))
        kept = np.argsort(keys)[: self._size]
        self._keys = keys[kept]
        self.before = BoardBatch([self.before, before])[kept]
        self.after = BoardBatch([self.after, after])[kept]
        self.weights = np.append(self.weights, weights[firsts])[kept]
        for name, values in fields.items():
            earlier = self.fields.get(name, values[:0])
            self.fields[name] = np.concatenate([earlier, values[firsts]])[kept]


def _is_among_likeliest(chances: Array, played: int) -> Array:
    """Whether it is first, and in the top share. A tie counts as it would on average."""
    is_tied = np.isclose(chances, chances[played], rtol=1e-6, atol=0)
    ahead = np.sum((chances > chances[played]) & ~is_tied)
    places = np.array([1, math.ceil(_TOP_SHARE * len(chances))])
    return np.asarray(np.clip((places - ahead) / is_tied.sum(), 0, 1))


@public
def validate(
    evaluate: Evaluator | Callable[..., tuple[Any, Any]] | NativeNetwork | None,
    data: Dataset,
    *,
    fields: Iterable[str] = (),
    turns: int | None = None,
    batch_size: int = Batching.batch_size,
    pad: bool = Batching.pad,
    dtype: DTypeLike = Batching.dtype,
    channels_last: bool = Batching.channels_last,
    threads: int | None = Batching.threads,
    progress: bool | None = None,
) -> Metrics | MoveMetrics:
    """Compare an evaluator's outputs with the targets of every row.

    No row is mirrored, and nothing is searched or learnt.

    Args:
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,). `None` is the built-in network.
        data: The rows to compare with.
        fields: Fields of `Dataset.arrays` that `evaluate` also gets, as keyword arguments with an
            entry for each observation. With `turns`, they must not change within a turn.
        turns: Also rank the played move among all the legal ones, in up to so many turns. Each
            takes some thousands of evaluations. They are a fixed random sample of the turns whose
            first row has a policy weight, and each counts by that weight.
        batch_size: The most positions that `evaluate` gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        threads: How many threads to use. `None` is one for each core.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

    Returns:
        The `Metrics`, or with `turns` the `MoveMetrics`.
    """
    batching = Batching(
        batch_size=batch_size, pad=pad, dtype=dtype, channels_last=channels_last, threads=threads
    )
    check_evaluator(evaluate)
    check_has_rows("data", data)
    parts = selection_of(data).parts
    read_fields = None
    if fields := field_names(fields):
        if not callable(evaluate):
            raise ValueError("a Network takes no fields; only a function does")
        read_fields = _field_reader(fields, parts, batching)
    sample = None if turns is None else _TurnSample(checks.count("turns", turns, 1))
    # For each of the metrics, the weighted sum and the sum of the weights.
    sums = np.zeros((len(MoveMetrics._fields), 2))
    with progress_bar(progress, len(data), "validate", "rows") as bar:
        for part in parts:
            given = read_fields(part) if read_fields else {}
            table, rows = _read(part)
            first = 0
            for logits, values in predictions(evaluate, rows.boards(), batching, given):
                sums[:3] += rows.score(first, logits, values)
                first += len(values)
                bar.update(len(values))
            if sample:
                with naming_shard(part.shard.source):
                    sample.add(table, rows, given)
    if sample:
        with progress_bar(progress, len(sample.before), "rank moves", "turns") as bar:
            for turn, (before, after) in enumerate(zip(sample.before, sample.after, strict=True)):
                given = {name: values[turn, ...] for name, values in sample.fields.items()}
                chances = probabilities_of_moves(before, evaluate, batching, given)
                played = before.legal_moves().index(after.undo())
                sums[3:, 0] += sample.weights[turn] * _is_among_likeliest(chances, played)
                sums[3:, 1] += sample.weights[turn]
                bar.update()
    means = [total / weight if weight else math.nan for total, weight in sums.tolist()]
    return MoveMetrics(*means) if sample else Metrics(*means[:3])
