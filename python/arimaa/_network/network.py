"""`Network`: the native network's files, evaluation and fitting."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.files import check_ending, write_whole
from arimaa._base.pickles import public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Array, Losses, Metrics, Path, Seed, ValidatedLosses
from arimaa._core import Board
from arimaa._data.dataset import Dataset, check_has_rows, selection_of
from arimaa._data.epochs import Span
from arimaa._data.streaming import TD_LAMBDA, SamplerConfig
from arimaa._evaluators.evaluators import NativeNetwork, builtin_weights, read_weights
from arimaa._network.validation import validate

# A fit has diverged if its mean squared error reaches this. An untrained network's is at most 1.
_DIVERGED_VALUE_LOSS = 3


class Fitting:
    """The core's learner, fed from stored rows. `constants` has the keys of `fit_defaults`."""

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
        """Changes the number of threads, which may be done between two batches."""
        if threads != self._threads:
            self._learner.configure(self._constants, threads)
            self._threads = threads

    def learn(self, spans: Iterable[Span], seed: Seed, report: Callable[[int], object]) -> Losses:
        """Learns from each row once. `report` gets the size of each batch."""
        # The value target is `td_value`, which a window derives only if it is among its fields.
        window = self._sampler.open_window(["td_value"], [], seed)
        reads = self._sampler.chunk_reads(window, spans)
        for _ in self._sampler.refill(window, (read.run() for read in reads)):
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
    Pass one wherever `evaluate` is taken. A search or a run of self-play keeps the weights that it
    began with.

    Args:
        seed: An integer, or a tuple of integers, that decides the first weights. `None` draws one.
        width: The size of the accumulator: a multiple of 32, up to 2,048.
        activation: The accumulator's activation: "crelu", the clipped ReLU, or "screlu", its
            square.
        features: Its optional groups of inputs, among "captures", "goals", "blockades", "hostages"
            and "support". `None` is all.
    """

    _TRANSIENT = "_learner", "_run_html"
    # The optimiser's state, kept from one fit to the next.
    _learner: _core.Learner | None = None
    # What a notebook shows of the run that has just trained these weights.
    _run_html = ""

    def __init__(
        self,
        seed: Seed = None,
        *,
        width: int = _core.Weights.DEFAULT_WIDTH,
        activation: str = _core.Weights.DEFAULT_ACTIVATION,
        features: Iterable[str] | None = None,
    ) -> None:
        if isinstance(features, str):
            raise TypeError(f"features must be a list of names, such as [{features!r}]")
        names = None if features is None else list(features)
        self._weights = _core.Weights(_core.seed_key(seed), width, activation, names)

    @property
    def width(self) -> int:
        """The number of units in the accumulator."""
        return self._weights.width

    @property
    def activation(self) -> str:
        """The name of the accumulator's activation function."""
        return self._weights.activation

    @property
    def features(self) -> tuple[str, ...]:
        """The names of its optional groups of inputs."""
        return tuple(self._weights.features)

    @staticmethod
    def builtin() -> Network:
        """A copy of the trained network that `evaluate=None` means."""
        return network_with(builtin_weights())

    @staticmethod
    def load(path: Path) -> Network:
        """Read a network from a file.

        Args:
            path: A file that `save` or `train` wrote.

        Raises:
            ValueError: The file holds no network, or is damaged.
        """
        return network_with(read_weights(path))

    def widened(self, width: int, seed: Seed = 0) -> Network:
        """A copy with a wider accumulator and the same outputs, until it is fitted.

        Args:
            width: The new size of the accumulator: a multiple of 32, up to 2,048.
            seed: An integer, or a tuple of integers, that decides the new units' weights.
        """
        return network_with(self._weights.widened(width, _core.seed_key(seed)))

    def save(self, path: Path) -> None:
        """Write the network as a safetensors file.

        Args:
            path: The file. An earlier network's is replaced once the new one is whole.

        Raises:
            FileExistsError: The file holds anything else.
        """
        name = checks.path(path)
        if _holds_something_else(name):
            raise FileExistsError(f"{name} is not an arimaa.Network; remove it, or save elsewhere")
        check_ending(name, "a network", ".safetensors")
        write_whole(name, self._weights.to_bytes())

    def evaluate(
        self, boards: Board | Iterable[Board], *, threads: int | None = None
    ) -> tuple[Array, Array]:
        """The network's policy and value for each board.

        Args:
            boards: A `Board`, a `BoardBatch`, or an iterable of `Board`s.
            threads: The most threads that share a large batch. `None` is one for each core.

        Returns:
            Logits (N, 273), which are -inf for illegal actions, and values (N,) for the mover. They
                have a batch axis even for a single `Board`.

        Raises:
            ValueError: A game is over.
        """
        logits, values = self._weights.evaluate(boards, threads)
        return logits, values

    def values(self, boards: Board | Iterable[Board], *, threads: int | None = None) -> Array:
        """The values of `evaluate` alone, which is faster. A finished game has 1 or -1.

        Each is for its board's side to move, so of `board.successors()` the lowest is the best.

        Args:
            boards: A `Board`, a `BoardBatch`, or an iterable of `Board`s.
            threads: The most threads that share a large batch. `None` is one for each core.
        """
        return self._weights.values(boards, threads)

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
    ) -> list[Any]:
        """Learn from a dataset's rows, in random order.

        After any exception, Ctrl-C included, the network is as it was.

        Args:
            data: The rows to learn from.
            epochs: How often to go through them.
            seed: An integer, or a tuple of integers, that decides their order. `None` draws one.
            learning_rate: A constant learning rate. With `None` it falls with the rows that the
                network has learnt from in its life.
            td_lambda: How the value target is blended: at 0 it is the search's value, and at 1 the
                game's result.
            validation: Held-out data to `validate` on after each epoch, which changes no weight.
            threads: How many threads to use. `None` is one for each core. The results do not depend
                on it.
            progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

        Returns:
            The `Losses` of each epoch, or with `validation` its `ValidatedLosses`.

        Raises:
            FloatingPointError: The loss diverged.
        """
        check_has_rows("data", data)
        if validation is not None:
            check_has_rows("validation", validation)
        epochs = checks.count("epochs", epochs, 1)
        constants = _core.fit_defaults()
        if learning_rate is not None:
            constants["learning_rate"] = checks.real("learning_rate", learning_rate, 1e-9, 1e3)
            constants["sqrt_decay_rows"] = constants["linear_decay_rows"] = math.inf
        key, learner = _core.seed_key(seed), self._learner or _core.Learner(self._weights)
        fitting = Fitting(learner, constants, checks.real("td_lambda", td_lambda, 0, 1), threads)
        self._learner = None  # a failed fit must not leave its optimiser behind
        losses, validated = [], []
        with progress_bar(progress, epochs * len(data), "fit", "rows") as bar:
            for epoch in range(epochs):
                spans = selection_of(data).epoch(_core.seed_key((key, epoch)), shuffle=True)
                losses.append(fitting.learn(spans, (key, epoch), bar.update))
                if validation is not None:
                    fitted = network_with(learner.weights())
                    metrics = validate(fitted, validation, threads=threads, progress=False)
                    validated.append(ValidatedLosses(*losses[-1], Metrics(*metrics[:3])))
        self._weights, self._learner, self._run_html = learner.weights(), learner, ""
        return losses if validation is None else validated

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Network):
            return NotImplemented
        return self._weights.checksum() == other._weights.checksum()

    def __repr__(self) -> str:
        weights = self._weights
        return f"<Network {weights.checksum()[:8]}: fitted to {weights.samples_trained:,} rows>"

    def _repr_html_(self) -> str | None:
        return self._run_html or None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_weights": self._weights.to_bytes()}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        try:
            self._weights = _core.Weights.from_bytes(state["_weights"])
        except ValueError as error:
            raise ValueError(f"cannot load this pickled Network: {error}") from None


def network_with(weights: _core.Weights, run_html: str = "") -> Network:
    """A Network with these weights and a fresh optimiser."""
    network = Network.__new__(Network)
    network._weights, network._run_html = weights, run_html
    return network
