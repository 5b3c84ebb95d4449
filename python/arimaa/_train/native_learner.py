"""The native network behind the `Learner` protocol."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np

from arimaa import _core
from arimaa._base.types import Array
from arimaa._network.network import Fitting, network_with
from arimaa._train.learner import RoundBatches


class NativeLearner:
    """A `Network` with its optimiser. It reads a round's rows in Rust, and never as arrays."""

    fields = ()
    inputs = "boards"

    def __init__(self, weights: _core.Weights) -> None:
        self.weights, self._learner = weights, _core.Learner(weights)

    def __deepcopy__(self, memo: object) -> NativeLearner:
        twin = NativeLearner(self.weights)
        twin._learner.restore(self._learner.state())
        return twin

    def evaluate(self, boards: Any, /) -> tuple[Array, Array]:
        return network_with(self.weights).evaluate(boards)

    def fit(self, batches: Iterable[dict[str, Array]], /) -> dict[str, float]:
        if not isinstance(batches, RoundBatches):
            raise TypeError("a Network learns from stored rows; use Network.fit")
        config = batches.config
        fitting = Fitting(self._learner, vars(config), config.td_lambda, batches.threads())

        def after_batch(rows: int) -> None:
            batches.report()
            fitting.use_threads(batches.threads())

        losses = fitting.learn(batches.spans, batches.round_seed, after_batch)
        self.weights = self._learner.weights()
        return losses._asdict()

    def save(self, path: Path, /) -> None:
        with path.open("wb") as file:
            self.write(file)

    def write(self, file: IO[bytes]) -> None:
        network = np.frombuffer(self.weights.to_bytes(), np.uint8)
        np.savez(file, network=network, **self._learner.state())

    def load(self, path: Path, /) -> None:
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                weights = _core.Weights.from_bytes(arrays["network"].tobytes())
                (learner := _core.Learner(weights)).restore(arrays)
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError) as error:
            raise ValueError(str(error)) from None
        self.weights, self._learner = weights, learner
