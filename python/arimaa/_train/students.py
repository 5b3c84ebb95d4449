"""What the loop needs of the network that it trains, and the native network in that role."""

from __future__ import annotations

import io
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from arimaa import _core
from arimaa._base.resuming import RELEASE, Fingerprint
from arimaa._evaluators.evaluators import AnyEvaluator, weights_of
from arimaa._mcts.fingerprints import evaluator_fingerprint
from arimaa._mcts.options import DEFAULT
from arimaa._network.network import Network, network_with
from arimaa._train.config import Device, TrainConfig
from arimaa._train.learner import RoundBatches
from arimaa._train.native_learner import NativeLearner

# The `architecture` of every Network. Its width is in its file.
NATIVE = "Network"


class Student(Protocol):
    """A `Learner` as a run keeps it: its files, its age, and how it is known again."""

    # The suffixes of the network's file and of the learner's.
    suffixes: tuple[str, str]
    # NATIVE, or else a description for messages, whose first word is its kind.
    architecture: str
    device: Device

    @property
    def unused_settings(self) -> Mapping[str, str]:
        """The settings of the config that it has no use for, each with the reason."""

    @property
    def samples_trained(self) -> int:
        """The rows that it has been fitted to, counting repeats."""

    def checksum(self) -> str | None:
        """Identifies the network that a run was begun from. None if any may resume it."""

    def fingerprint(self) -> Fingerprint:
        """What the user's code computes from the current weights. It is empty for a Network."""

    def evaluator(self) -> AnyEvaluator:
        """The network that plays. It is valid until the next change."""

    def teacher(self, lock: AbstractContextManager[object]) -> AnyEvaluator:
        """A copy of that for other threads, which holds the lock while it runs the user's code."""

    def try_out(self, batches: RoundBatches) -> None:
        """Raises whatever the user's code would in a fit of these rows, and changes nothing."""

    def fit(self, batches: RoundBatches) -> dict[str, float]:
        """Learns from each row once, and returns the named losses."""

    def learning_rate(self, config: TrainConfig) -> float | None: ...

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


def outputs_fingerprint(evaluate: AnyEvaluator, *, is_own_training: bool) -> Fingerprint:
    """Nothing identifies a user's loss or optimiser. A run goes on under a later release."""
    found: Fingerprint = {RELEASE: "any", **evaluator_fingerprint(evaluate, DEFAULT)}
    return found | {"own training": None} if is_own_training else found


class NativeStudent:
    suffixes = ".safetensors", ".npz"
    architecture = NATIVE
    device: Device = "core"

    def __init__(self, network: Network) -> None:
        self.unused_settings = {"module_optimiser": "a Network is no module"}
        self._learner = NativeLearner(weights_of(network))

    @property
    def samples_trained(self) -> int:
        return self._learner.weights.samples_trained

    def checksum(self) -> str:
        return self._learner.weights.checksum()

    def fingerprint(self) -> Fingerprint:
        return {}

    def evaluator(self) -> Network:
        return network_with(self._learner.weights)

    def teacher(self, lock: AbstractContextManager[object]) -> Network:
        return self.evaluator()

    def try_out(self, batches: RoundBatches) -> None:
        """It has no code of the user's."""

    def fit(self, batches: RoundBatches) -> dict[str, float]:
        return self._learner.fit(batches)

    def learning_rate(self, config: TrainConfig) -> float:
        return _core.learning_rate_after(vars(config), self.samples_trained)

    def network_file(self) -> bytes:
        return self._learner.weights.to_bytes()

    def learner_file(self) -> bytes:
        self._learner.write(file := io.BytesIO())
        return file.getvalue()

    def read_network(self, path: Path) -> Network:
        return Network.load(path)

    def load(self, path: Path, samples_trained: int) -> None:
        self._learner = NativeLearner(weights_of(Network.load(path)))

    def restore(self, path: Path) -> None:
        self._learner.load(path)

    def result(self) -> Network:
        return self.evaluator()
