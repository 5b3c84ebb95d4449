"""What the loop needs of the network that it trains, and the native network in that role."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from arimaa import _core
from arimaa._base.resuming import Fingerprint
from arimaa._base.types import Losses, Seed
from arimaa._data.epochs import Span
from arimaa._play.fitting import Fitting
from arimaa._play.network import Network, network_with
from arimaa._searchers.evaluators import AnyEvaluator
from arimaa._searchers.weights import weights_of
from arimaa._train.config import TrainConfig

# The `architecture` of every Network. Its width is in its file.
NATIVE = "Network"


class Student(Protocol):
    """A network with its optimiser."""

    # The suffixes of the network's file and of the learner's.
    suffixes: tuple[str, str]
    # NATIVE, or else a description for messages.
    architecture: str

    @property
    def samples_trained(self) -> int:
        """The rows that it has been fitted to, counting repeats."""

    def checksum(self) -> str | None:
        """Identifies the network that a run was begun from. None if any may resume it."""

    def fingerprint(self) -> Fingerprint:
        """What the user's code computes from the current weights. It is empty for a Network."""

    def evaluator(self) -> AnyEvaluator:
        """The network that plays. It is valid until the next change."""

    def learn(
        self, spans: Iterable[Span], config: TrainConfig, seed: Seed, report: Callable[[], object]
    ) -> Losses:
        """Learns from each row once, and calls `report` after each batch."""

    def network_file(self) -> bytes: ...

    def learner_file(self) -> bytes:
        """All that `restore` needs to go on exactly from here."""

    def read_network(self, path: Path) -> AnyEvaluator:
        """The evaluator of a network file."""

    def load(self, path: Path, samples_trained: int) -> None:
        """Takes a network's file, and the count if that has none. The optimiser is new."""

    def restore(self, path: Path) -> None:
        """After `load`, takes a learner's file. Raises ValueError if it is damaged."""

    def result(self) -> Any:
        """What `train` returns."""


class NativeStudent:
    suffixes = ".safetensors", ".npz"
    architecture = NATIVE

    def __init__(self, network: Network, threads: int) -> None:
        self._threads = threads
        self._begin(weights_of(network))

    def _begin(self, weights: _core.Weights) -> None:
        self._weights, self._learner = weights, _core.Learner(weights)

    @property
    def samples_trained(self) -> int:
        return self._weights.samples_trained

    def checksum(self) -> str:
        return self._weights.checksum()

    def fingerprint(self) -> Fingerprint:
        return {}

    def evaluator(self) -> Network:
        return network_with(self._weights)

    def learn(
        self, spans: Iterable[Span], config: TrainConfig, seed: Seed, report: Callable[[], object]
    ) -> Losses:
        fitting = Fitting(self._learner, vars(config), config.td_lambda, self._threads)
        losses = fitting.learn(spans, seed, lambda _: report())
        self._weights = self._learner.weights()
        return losses

    def network_file(self) -> bytes:
        return self._weights.to_bytes()

    def learner_file(self) -> bytes:
        network = np.frombuffer(self.network_file(), np.uint8)
        np.savez(file := io.BytesIO(), network=network, **self._learner.state())
        return file.getvalue()

    def read_network(self, path: Path) -> Network:
        return Network.load(path)

    def load(self, path: Path, samples_trained: int) -> None:
        self._begin(weights_of(Network.load(path)))

    def restore(self, path: Path) -> None:
        try:
            with np.load(io.BytesIO(path.read_bytes())) as arrays:
                self._begin(_core.Weights.from_bytes(arrays["network"].tobytes()))
                self._learner.restore(arrays)
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError) as error:
            raise ValueError(str(error)) from None

    def result(self) -> Network:
        return self.evaluator()
