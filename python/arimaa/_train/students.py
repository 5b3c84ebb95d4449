"""What the loop needs of the network that it trains, and a Network or a Learner in that role."""

from __future__ import annotations

import copy
import io
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from arimaa import _core
from arimaa._base.resuming import RELEASE, Fingerprint
from arimaa._base.types import Array
from arimaa._core import BoardBatch
from arimaa._evaluators.evaluators import AnyEvaluator, called, predictions, weights_of
from arimaa._evaluators.inputs import takes_boards
from arimaa._mcts.fingerprints import evaluator_fingerprint, probes
from arimaa._mcts.options import DEFAULT
from arimaa._network.network import Network, network_with
from arimaa._train.config import LOSS_SETTINGS, OPTIMISER_SETTINGS, Device, TrainConfig
from arimaa._train.learner import Learner, RoundBatches, checked_fields, input_field, named_losses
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
    """A learner's outputs, under any release. A user's own loss or optimiser counts as unknown."""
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
        """Does nothing, as a Network runs no code of the user's."""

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


class _Evaluator:
    """A learner's `evaluate`, with few sizes of batch, as a compiler needs."""

    def __init__(self, learner: Learner, lock: AbstractContextManager[object] | None = None):
        self._learner, self._lock = learner, lock or nullcontext()
        self.inputs = "boards" if takes_boards(learner) else "observations"

    def __call__(self, inputs: Any) -> tuple[Array, Array]:
        rows = len(inputs)
        padded = inputs[np.arange(1 << (rows - 1).bit_length()) % rows]
        if self.inputs == "observations":
            padded = padded.astype(np.float32, copy=False)
        with self._lock:
            outputs = called(self._learner.evaluate, padded)
        logits, values = _core.checked_outputs(*outputs, len(padded), rows)
        return logits, values


def _outputs(learner: Learner) -> Array:
    """A learner's values and legal logits on the probe positions."""
    boards = BoardBatch(probes())
    ((logits, values),) = predictions(_Evaluator(learner), boards, DEFAULT, {})
    return np.concatenate([values, np.maximum(logits[boards.action_mask()], -1e4)])


def _saved(learner: Learner) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        learner.save(path := Path(folder, "learner"))
        written = sorted(each.name for each in Path(folder).iterdir())
        if written != [path.name] or not path.is_file():
            raise ValueError(
                f"save must write one file, at exactly the path that it is given ({path.name}), "
                f"but it wrote {', '.join(written) or 'nothing'}"
            )
        return path.read_bytes()


def _load(learner: Learner, data: bytes) -> Learner:
    """The learner gets a file of its own, so it cannot change or hold one of the run's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        (path := Path(folder, "learner")).write_bytes(data)
        learner.load(path)
    return learner


class OwnStudent:
    """Trains a copy of the learner. Its one file serves as the network's and as the learner's."""

    suffixes = ".bin", ".bin"
    architecture = "learner of your own"
    device: Device = "unknown"
    unused_settings = dict.fromkeys(
        (*LOSS_SETTINGS, *OPTIMISER_SETTINGS, "average_span"), "your learner fits in its own way"
    )

    def __init__(self, learner: Learner) -> None:
        self._fields = input_field(learner), *checked_fields(learner.fields)
        self._given, self._given_outputs = learner, _outputs(learner)
        self._learner, self.samples_trained = copy.deepcopy(learner), 0
        self._file: bytes | None = None
        self._has_fitted = False

    def try_out(self, batches: RoundBatches) -> None:
        trial = copy.deepcopy(self._learner)
        named_losses(trial.fit(replace(batches, fields=self._fields)))
        _load(trial, _saved(trial))

    def checksum(self) -> None:
        """None, as a script that resumes a run makes its learner anew, with other weights."""

    def fingerprint(self) -> Fingerprint:
        return outputs_fingerprint(self.evaluator(), is_own_training=True)

    def evaluator(self) -> _Evaluator:
        return _Evaluator(self._learner)

    def _copy_from(self, file: bytes) -> Learner:
        """A learner loaded from this file, as `copy.deepcopy` may refuse one that was fitted."""
        return _load(copy.deepcopy(self._given), file)

    def teacher(self, lock: AbstractContextManager[object]) -> _Evaluator:
        return _Evaluator(self._copy_from(self.network_file()), lock)

    def fit(self, batches: RoundBatches) -> dict[str, float]:
        before = None if self._has_fitted else _outputs(self._learner)
        batches, self._file = replace(batches, fields=self._fields), None
        losses = named_losses(self._learner.fit(batches))
        if before is not None:
            self._check_contract(before)
        self.samples_trained += len(batches) * batches.config.batch_size
        self._has_fitted = True
        return losses

    def _check_contract(self, before: Array) -> None:
        """Raises unless the first fit changed the copy alone, and its file holds that change."""

        def distance(outputs: Array, learner: Learner) -> float:
            return float(np.linalg.norm(outputs - _outputs(learner)))

        after = _outputs(self._learner)
        moved, noise = float(np.linalg.norm(after - before)), distance(after, self._learner)
        allowed = max(moved / 2, 3 * noise)
        if distance(self._given_outputs, self._given) > allowed:
            raise ValueError(
                "fitting a copy of the learner changed the original. Keep its weights in its "
                "attributes, and not in a closure or a global"
            )
        # Later on, a schedule may have run out.
        if not moved and not self.samples_trained:
            raise ValueError("the learner's fit changed nothing that its evaluate computes")
        if distance(after, self._copy_from(self.network_file())) > allowed:
            raise ValueError("the learner's load does not bring back what it computed when saved")

    def learning_rate(self, config: TrainConfig) -> None:
        """None, as only the user's learner knows its rate."""

    def network_file(self) -> bytes:
        self._file = self._file or _saved(self._learner)
        return self._file

    learner_file = network_file

    def read_network(self, path: Path) -> _Evaluator:
        return _Evaluator(self._copy_from(path.read_bytes()))

    def load(self, path: Path, samples_trained: int) -> None:
        self.restore(path)
        self.samples_trained = samples_trained

    def restore(self, path: Path) -> None:
        self._file = path.read_bytes()
        _load(self._learner, self._file)

    def result(self) -> Learner:
        return self._learner
