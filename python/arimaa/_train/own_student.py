"""A user's own `Learner` as the loop's student."""

from __future__ import annotations

import copy
import tempfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base.resuming import Fingerprint
from arimaa._base.types import Array
from arimaa._core import BoardBatch
from arimaa._evaluators.evaluators import called
from arimaa._evaluators.inputs import takes_boards
from arimaa._evaluators.predictions import predictions
from arimaa._mcts.fingerprints import probes
from arimaa._mcts.options import DEFAULT
from arimaa._train.config import LOSS_SETTINGS, OPTIMISER_SETTINGS, Device, TrainConfig
from arimaa._train.learner import Learner, RoundBatches, checked_fields, input_field, named_losses
from arimaa._train.students import outputs_fingerprint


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
    """Its values and legal logits on the probes."""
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
        """A script makes its learner anew each time, with other random weights."""

    def fingerprint(self) -> Fingerprint:
        return outputs_fingerprint(self.evaluator(), is_own_training=True)

    def evaluator(self) -> _Evaluator:
        return _Evaluator(self._learner)

    def _copy_from(self, file: bytes) -> Learner:
        """A learner that has been fitted may hold what `copy.deepcopy` refuses."""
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
        """It is the learner's secret."""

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
