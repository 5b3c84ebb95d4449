"""`Network`: the native network's files, evaluation and fitting."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, overload

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.files import replacing
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.types import Array, Losses, Path, Seed, ValidatedLosses
from arimaa._core import Board
from arimaa._data.dataset import Dataset, selection_of
from arimaa._data.epochs import Span
from arimaa._data.streaming import TD_LAMBDA, SamplerConfig
from arimaa._play.validation import check_has_rows, validate
from arimaa._searchers.weights import NativeNetwork, builtin_weights, read_weights

# A fit has diverged if its mean squared error reaches this. An untrained network's is at most 1.
_DIVERGED_VALUE_LOSS = 3


def _holds_something_else(path: str) -> bool:
    """Whether a file is there that is no network. A damaged network still has our header."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        head = file.read(4096)
    return bool(head) and b'"__metadata__":{"arimaa"' not in head


@public
class Network(NativeNetwork):
    """A small network for policy and value, which runs and learns natively on a CPU.

    `Network(seed)` is untrained, and `Network.builtin()` is the one that comes with the package.
    Pass one wherever `evaluate` is taken. A search or a run of self-play keeps the weights that
    it began with. `width` is the size of the accumulator: a multiple of 32, up to 2,048.
    """

    # The optimiser's state, kept from one fit to the next. It is neither saved nor pickled.
    _learner: _core.Learner | None = None

    def __init__(self, seed: Seed = None, *, width: int = _core.Weights.DEFAULT_WIDTH) -> None:
        self._weights = _core.Weights(_core.seed_key(seed), width)

    @property
    def width(self) -> int:
        """The number of units in the accumulator."""
        return self._weights.width

    @staticmethod
    def builtin() -> Network:
        """A copy of the trained network that `evaluate=None` means."""
        return network_with(builtin_weights())

    @staticmethod
    def load(path: Path) -> Network:
        """Read a file that `save` or `train` wrote. Raises ValueError for any other."""
        return network_with(read_weights(path))

    def save(self, path: Path) -> None:
        """Write a safetensors file. An earlier Network's is replaced once the new one is whole, and
        any other file is a FileExistsError."""
        (name,) = checks.paths([path])
        if _holds_something_else(name):
            raise FileExistsError(f"{name} is not an arimaa.Network; remove it, or save elsewhere")
        with replacing(name) as file:
            file.write(self._weights.to_bytes())

    def evaluate(self, boards: Board | Iterable[Board]) -> tuple[Array, Array]:
        """Logits (N, 273), which are -inf for illegal actions, and values (N,) for the mover.

        The result has a batch axis even for a single Board. A finished game is a ValueError.
        """
        logits, values = self._weights.evaluate(boards)
        return logits, values

    @overload
    def fit(
        self,
        data: Dataset,
        epochs: int = ...,
        seed: Seed = ...,
        *,
        learning_rate: float | None = ...,
        td_lambda: float = ...,
        validation: None = ...,
        threads: int | None = ...,
        progress: bool | None = ...,
    ) -> list[Losses]: ...
    @overload
    def fit(
        self,
        data: Dataset,
        epochs: int = ...,
        seed: Seed = ...,
        *,
        learning_rate: float | None = ...,
        td_lambda: float = ...,
        validation: Dataset,
        threads: int | None = ...,
        progress: bool | None = ...,
    ) -> list[ValidatedLosses]: ...
    def fit(
        self,
        data: Dataset,
        epochs: int = 1,
        seed: Seed = 0,
        *,
        learning_rate: float | None = None,
        td_lambda: float = TD_LAMBDA,
        validation: Dataset | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> list[Losses] | list[ValidatedLosses]:
        """Learn from a dataset's rows, in random order, and return the Losses of each epoch.

        learning_rate: by default it falls with the rows that the network has learnt from in its
            life.
        td_lambda: the value target is the `td_value` of `Dataset.arrays`. At 1 it is the game's
            result, and at 0 the search's value.
        validation: held-out data to `validate` on after each epoch, which changes no weight. Each
            epoch then gives ValidatedLosses.
        threads: by default one for each core. The same seed and threads give the same weights.

        If the loss diverges, FloatingPointError is raised. After any exception, Ctrl-C included,
        the network is as it was.
        """
        check_has_rows("data", data)
        if validation is not None:
            check_has_rows("validation", validation)
        epochs = checks.count("epochs", epochs, 1)
        fitting = Fitting(self, _core.seed_key(seed), learning_rate, td_lambda, threads)
        losses, validated = [], []
        with progress_bar(progress, epochs * len(data), "fit", "rows") as bar:
            for _ in range(epochs):
                losses.append(fitting.learn(data, len(data), bar.update))
                if validation is not None:
                    fitted = fitting.so_far()
                    metrics = validate(fitted, validation, threads=threads, progress=False)
                    validated.append(ValidatedLosses(*losses[-1], metrics))
        fitting.commit()
        return losses if validation is None else validated

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network):
            return NotImplemented
        return self._weights.checksum() == other._weights.checksum()

    def __repr__(self) -> str:
        weights = self._weights
        return f"<Network {weights.checksum()[:8]}: fitted to {weights.samples_trained:,} rows>"

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_learner", None)
        return state | {"_weights": self._weights.to_bytes()}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        try:
            self._weights = _core.Weights.from_bytes(state["_weights"])
        except ValueError as error:
            raise ValueError(f"cannot load this pickled Network: {error}") from None


def network_with(weights: _core.Weights) -> Network:
    """A Network with these weights and a fresh optimiser."""
    network = Network.__new__(Network)
    network._weights = weights
    return network


class Fitting:
    """A fit in progress. The network is unchanged until `commit`."""

    def __init__(
        self,
        network: Network,
        seed: Seed,
        rate: float | None,
        td_lambda: float,
        threads: int | None,
    ) -> None:
        rate = None if rate is None else checks.real("learning_rate", rate, 1e-9, 1e3)
        td_lambda = checks.real("td_lambda", td_lambda, 0, 1)
        self._network = network
        self._learner = network._learner or _core.Learner(network._weights)
        self._learner.configure(rate, threads)
        network._learner = None  # a failed fit must not leave its optimiser behind
        self._rng = np.random.default_rng(_core.seed_key(seed))
        self._sampler = SamplerConfig(
            batch_size=self._learner.BATCH, td_lambda=td_lambda, mirror=False
        )

    def learn(self, data: Dataset, rows: int, report: Callable[[int], object]) -> Losses:
        """Learns from about this many rows, repeating the data if that has fewer.

        `report` gets the size of each batch.
        """
        # The value target is `td_value`, which a window derives only if it is among its fields.
        window = self._sampler.open_window(["td_value"], [], int(self._rng.integers(2**63)))
        jobs = self._sampler.chunk_jobs(window, _sample(data, rows, self._rng))
        for _ in self._sampler.refill(window, (job.run() for job in jobs)):
            report(self._learner.step(window))
        return _checked(*self._learner.take_losses())

    def so_far(self) -> Network:
        """A new Network with the weights that `commit` would give now."""
        return network_with(self._learner.weights())

    def commit(self) -> None:
        """Gives the network its new weights, and the optimiser for its next fit."""
        self._network._weights, self._network._learner = self._learner.weights(), self._learner


def _sample(data: Dataset, rows: int, rng: np.random.Generator) -> Iterator[Span]:
    """Runs of rows from one shuffled epoch after another, until there have been this many rows."""
    while len(data):
        for run in selection_of(data).epoch(int(rng.integers(2**63)), shuffle=True):
            if rows <= 0:
                return
            rows -= run.rows
            yield run


def _checked(policy: float, uniform_policy: float, value: float) -> Losses:
    """The losses, unless they are far worse than those of a uniform policy and a value of 0."""
    is_sane = policy <= 2 * uniform_policy + 1 and value < _DIVERGED_VALUE_LOSS
    if not (math.isfinite(policy + value) and is_sane):
        raise FloatingPointError(
            f"the loss diverged, to {policy:.3g} for the policy and {value:.3g} for the value; "
            "lower the learning rate, or look for bad values in the data"
        )
    return Losses(policy, value)
