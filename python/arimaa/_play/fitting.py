"""Feeding stored rows to the core's learner, and noticing when a fit diverges."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from arimaa import _core
from arimaa._base.types import Losses, Seed
from arimaa._data.epochs import Span
from arimaa._data.streaming import SamplerConfig

# A fit has diverged if its mean squared error reaches this. An untrained network's is at most 1.
_DIVERGED_VALUE_LOSS = 3


class Fitting:
    """A learner with its `constants`, which have the names of `_core.fit_defaults`."""

    def __init__(
        self,
        learner: _core.Learner,
        constants: Mapping[str, Any],
        td_lambda: float,
        threads: int | None,
    ) -> None:
        self._learner, self._constants, self._threads = learner, constants, threads
        learner.configure(constants, threads)
        self._sampler = SamplerConfig(
            batch_size=constants["batch_size"], td_lambda=td_lambda, mirror=False
        )

    def use_threads(self, threads: int) -> None:
        """It may be called between two batches."""
        if threads != self._threads:
            self._learner.configure(self._constants, threads)
            self._threads = threads

    def learn(self, spans: Iterable[Span], seed: Seed, report: Callable[[int], object]) -> Losses:
        """Learns from each row once. `report` gets the size of each batch."""
        # The value target is `td_value`, which a window derives only if it is among its fields.
        window = self._sampler.open_window(["td_value"], [], seed)
        jobs = self._sampler.chunk_jobs(window, spans)
        for _ in self._sampler.refill(window, (job.run() for job in jobs)):
            report(self._learner.step(window))
        return checked_losses(*self._learner.take_losses())


def checked_losses(policy: float, uniform_policy: float, value: float) -> Losses:
    """The losses, unless they are far worse than those of a uniform policy and a value of 0."""
    is_sane = policy <= 2 * uniform_policy + 1 and value < _DIVERGED_VALUE_LOSS
    if not (math.isfinite(policy + value) and is_sane):
        raise FloatingPointError(
            f"the loss diverged, to {policy:.3g} for the policy and {value:.3g} for the value; "
            "lower the learning rate, or look for bad values in the data"
        )
    return Losses(policy, value)
