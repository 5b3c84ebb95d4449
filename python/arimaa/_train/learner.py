"""What `train` asks of a learner, and the batches that it gives one."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from arimaa import _core
from arimaa._base.background import BackgroundQueue
from arimaa._base.pickles import public
from arimaa._base.types import END_TURN, Array, Seed
from arimaa._data.epochs import Span
from arimaa._data.streaming import SamplerConfig, field_names
from arimaa._evaluators.inputs import takes_boards
from arimaa._train.config import TrainConfig

_TARGETS = "action_mask", "policy", "policy_weight", "td_value", "value_weight"
_PLACEMENTS = slice(256, END_TURN)


@public
@runtime_checkable
class Learner(Protocol):
    """A network with its loss and optimiser, in any framework, as `train(network=...)` takes it.

    It must allow `copy.deepcopy`, and for Ray also pickling. With the attribute `inputs = "boards"`
    it gets boards in the place of observations. Copies of it play on other threads while it is
    fitted, but no two calls of its code run at once.
    """

    @property
    def fields(self) -> Sequence[str]:
        """The fields of `Dataset.arrays` that its batches have beyond the usual ones."""

    def evaluate(self, observations: Any, /) -> tuple[Any, Any]:
        """The logits (N, 273) and the values (N,).

        Args:
            observations: A float32 array of shape (N, 24, 8, 8), in which N is a power of two.
        """

    def fit(self, batches: Iterable[dict[str, Array]], /) -> Mapping[str, float]:
        """Learn from one round's batches, and return the mean of each loss by its name.

        Args:
            batches: Dicts of arrays with `batch_size` rows of observation, action_mask, policy,
                policy_weight, td_value, value_weight and the `fields`. `batches.seed` is an integer
                for whatever is random in this fit, and `batches.rows_fitted` counts the run's rows
                so far, for a schedule.
        """

    def save(self, path: Path, /) -> object:
        """Write one file with all that it takes to go on: the weights and the optimiser's state.

        Args:
            path: The file to write, under exactly this name.
        """

    def load(self, path: Path, /) -> object:
        """Become what `save` wrote.

        Args:
            path: The file to read.
        """


def _this_thread() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


@dataclass
class RoundBatches:
    """The rows of one fit. The native network reads the spans itself, and needs no arrays."""

    spans: Sequence[Span]
    config: TrainConfig
    round_seed: Seed
    # The run's rows fitted before these.
    age: int = 0
    # Called between batches.
    report: Callable[[], object] = lambda: None
    # Entered for that and the wait for a batch, which run none of the user's code.
    pause: Callable[[], AbstractContextManager[None]] = nullcontext
    # The threads that the native network may use for its next batch.
    threads: Callable[[], int] = lambda: 1
    fields: Sequence[str] = ()
    dtype: type = np.float32
    _drawn: int = 0
    _owner: tuple[int, int] = field(default_factory=_this_thread)

    @property
    def seed(self) -> int:
        """The fit's seed, as an integer small enough for any framework."""
        return _core.seed_key(self.round_seed) % 2**31

    @property
    def rows_fitted(self) -> int:
        """The run's rows fitted, including the batches of this pass so far."""
        return self.age + self._drawn * self.config.batch_size

    def __len__(self) -> int:
        return sum(span.sampled or span.rows for span in self.spans) // self.config.batch_size

    def __iter__(self) -> Iterator[dict[str, Array]]:
        config, parts = self.config, [span.part for span in self.spans]
        sampler = SamplerConfig(
            batch_size=config.batch_size,
            fields=tuple(dict.fromkeys([*self.fields, *_TARGETS])),
            td_lambda=config.td_lambda,
            dtype=self.dtype,
            drop_last=True,
        )
        batches = sampler.batches(self.spans, parts, self.round_seed)

        def draw() -> dict[str, Array] | None:
            batch = next(batches, None)
            return batch and _with_flatter_setups(batch, config.setup_policy_power)

        def take() -> dict[str, Array] | None:
            # If the learner reads in another thread or process, its other code runs meanwhile.
            if _this_thread() != self._owner:
                return drawn.take()
            with self.pause():
                self.report()
                return drawn.take()

        # The next batch is drawn while this one is fitted.
        with BackgroundQueue[dict[str, Array] | None]("arimaa-batches") as drawn:
            drawn.submit(draw)
            for number, batch in enumerate(iter(take, None), 1):
                self._drawn = number
                drawn.submit(draw)
                yield batch


def _with_flatter_setups(batch: dict[str, Array], power: float) -> dict[str, Array]:
    """Raises the policy targets of set-ups to this power, as the native network's fit does."""
    is_setup = batch["action_mask"][:, _PLACEMENTS].any(axis=1)
    flattened = batch["policy"][is_setup] ** power
    batch["policy"][is_setup] = flattened / flattened.sum(axis=1, keepdims=True)
    return batch


def input_field(learner: object) -> str:
    return "board" if takes_boards(learner) else "observation"


def checked_fields(fields: Iterable[str]) -> tuple[str, ...]:
    if isinstance(fields, str):
        raise TypeError(f"fields must be a list of names, not {fields!r}")
    return field_names(fields)


def named_losses(losses: object) -> dict[str, float]:
    """What a fit returned, as finite floats."""
    if not isinstance(losses, Mapping):
        raise TypeError(f"fit must return a dict of losses by name, not a {type(losses).__name__}")
    for name, loss in losses.items():
        if not (isinstance(name, str) and name.isprintable() and np.ndim(loss) == 0):
            raise TypeError(f"a loss must be one number with a line of text as its name: {name!r}")
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss {name!r} diverged, to {float(loss)}")
        if f"{name}_loss" in losses:
            raise ValueError(f"the losses {name!r} and '{name}_loss' would share one column")
    return {name: float(loss) for name, loss in losses.items()}
