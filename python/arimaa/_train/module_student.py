"""A PyTorch learner as the loop's student. Importing this file imports PyTorch."""

from __future__ import annotations

import copy
import io
import pickle
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy

from arimaa import _core
from arimaa._base.resuming import WHILE_FITTED, Fingerprint
from arimaa._core import Board, BoardBatch
from arimaa._evaluators.inputs import takes_boards
from arimaa._evaluators.torch_module import Evaluator, forward
from arimaa._mcts.fingerprints import probes
from arimaa._mcts.search import search
from arimaa._torch import modules
from arimaa._torch.modules import seeded
from arimaa._train.config import LOSS_SETTINGS, OPTIMISER_SETTINGS, SCHEDULE_SETTINGS, TrainConfig
from arimaa._train.learner import RoundBatches, input_field
from arimaa._train.module_learner import Learner, Teacher, device_of, evaluator_of, fitting_of
from arimaa._train.students import outputs_fingerprint

# Enough for batch normalisation and any loss.
_TRIAL_ROWS = 8


def _check_is_independent(twin: torch.nn.Module, module: torch.nn.Module, inputs: Any) -> None:
    """Raises if a deep copy still calls the original, whose buffers are then put back."""
    buffers = [(each, each.clone()) for each in module.buffers()]
    weights = [each for each in module.parameters() if each.requires_grad and not is_lazy(each)]
    try:
        logits, values, *_ = forward(twin, inputs)
        is_shared = not all(torch.allclose(now, was, 0, 0, equal_nan=True) for now, was in buffers)
        if weights and (total := logits.sum() + values.sum()).requires_grad:
            gradients = torch.autograd.grad(total, weights, allow_unused=True)
            is_shared |= any(each is not None for each in gradients)
    finally:
        for now, was in buffers:
            now.detach().copy_(was)
    if is_shared:
        raise ValueError(
            "a copy of the module still calls the original, so it cannot be trained. That happens "
            "if `forward` was replaced by a wrapped one: give torch.compile(module) instead, or "
            "decorate `forward` in its class"
        )


def _checked_copy(module: torch.nn.Module) -> torch.nn.Module:
    """Raises unless a copy of the module can be trained, and a search can use its outputs."""
    # `trial` is a further copy, as batch normalisation would remember these boards.
    boards, trial = [Board(), Board.standard()], copy.deepcopy(module).train()
    inputs = boards if takes_boards(module) else _core.to_numpy(boards)
    with torch.enable_grad():
        _check_is_independent(trial, module, inputs)
        outputs = forward(trial, inputs)
    search(boards, Evaluator(twin := copy.deepcopy(module)), simulations=0)
    for name, output in zip(("logits", "values"), outputs, strict=False):
        if not output.requires_grad:
            raise ValueError(f"the module's {name} have no gradient, so they cannot be trained")
    return twin


def _weights_behind(results: Iterable[Any]) -> set[torch.Tensor]:
    """The trainable tensors on which these results depend."""
    nodes, seen = [getattr(each, "grad_fn", None) for each in results], set()
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            nodes += (earlier for earlier, _ in node.next_functions)
    return {node.variable for node in seen if hasattr(node, "variable")}


def _anew(learner: Learner, module: torch.nn.Module) -> Learner:
    """A learner like this one, for another module and with a new optimiser."""
    twin = copy.copy(learner)
    twin.module, twin._fitting = module, None
    return twin


class ModuleStudent:
    """Trains a copy of a learner, or of a bare module. Its average plays and is saved."""

    suffixes = ".pt", ".pt"

    def __init__(self, given: Learner | torch.nn.Module) -> None:
        """Raises if the module cannot be trained, or its outputs are wrong."""
        learner = given if isinstance(given, Learner) else Learner(given)
        self._is_bare = learner is not given
        with seeded(0, learner.module):
            self._learner = _anew(learner, _checked_copy(learner.module))
        self.device = device_of(learner)
        self._fields = input_field(learner), *learner.fields
        count = sum(each.numel() for each in self._learner.module.parameters())
        self.architecture = f"module of {count:,} parameters"
        self.unused_settings = {
            "auxiliary_loss_weight": "a module has no auxiliary outputs",
            "policy_optimism": "a module's loss weighs all rows alike",
        }
        for part, names in [
            ("loss", LOSS_SETTINGS),
            ("schedule", SCHEDULE_SETTINGS),
            ("optimizer", OPTIMISER_SETTINGS),
        ]:
            if getattr(learner, part) is not None:
                self.unused_settings |= dict.fromkeys(names, f"the learner has its own {part}")

    def try_out(self, batches: RoundBatches) -> None:
        trial = _anew(self._learner, copy.deepcopy(self._learner.module))
        rows = min(batches.config.batch_size, _TRIAL_ROWS)
        trial.compile, config = False, replace(batches.config, batch_size=rows)
        batch = next(iter(replace(batches, config=config, fields=self._fields)))
        with seeded(0, trial.module), torch.enable_grad():
            module = fitting_of(trial).module.train()
            outputs, total, _ = fitting_of(trial).losses(module, batch, config)
            trained, used = _weights_behind([total]), _weights_behind(outputs)
            if trained - used - set(module.parameters()):
                raise ValueError(
                    "the loss uses weights that are not fitted, as a run fits the module's copy. "
                    "Return what it needs from `forward`, and run a teacher under torch.no_grad()"
                )
            named = module.named_parameters()
            if untrained := [name for name, each in named if each in used and each not in trained]:
                raise ValueError(
                    f"the loss would never train {', '.join(untrained[:4])}. Give a loss that uses "
                    "every output, by arimaa.torch.Learner(module, loss=...), or freeze that part"
                )
            if trial.optimizer or trial.schedule:
                trial.fit([batch])
                trial.save(file := io.BytesIO())
                trial.load(io.BytesIO(file.getvalue()))

    @property
    def samples_trained(self) -> int:
        return fitting_of(self._learner).rows_fitted

    def checksum(self) -> None:
        """None, as a script that resumes a run makes its module anew, with other weights."""

    def evaluator(self) -> Evaluator:
        return evaluator_of(self._learner)

    def teacher(self, lock: AbstractContextManager[object]) -> Teacher:
        return Teacher(evaluator_of(self._learner, copy.deepcopy(self._learner.module)), lock)

    def fingerprint(self) -> Fingerprint:
        learner = self._learner
        is_own = any([learner.loss, learner.optimizer, learner.schedule])
        with seeded(0, learner.module):
            found = outputs_fingerprint(Evaluator(learner.module), is_own_training=is_own)
        # Dropout shows only in training mode, and a frozen layer in no output.
        module, boards = copy.deepcopy(learner.module).train(), BoardBatch(probes())
        with seeded(0, module), torch.no_grad():
            logits = forward(module, boards if takes_boards(module) else boards.to_numpy())[0]
        frozen = sum(each.numel() for each in module.parameters() if not each.requires_grad)
        return found | {
            f"{WHILE_FITTED} outputs": [round(x, 4) for x in logits.float().diagonal().tolist()],
            f"{WHILE_FITTED} frozen weights": str(frozen),
        }

    def fit(self, batches: RoundBatches) -> dict[str, float]:
        # Bytes are the least to copy to a device. A loss of the user's may read the observations.
        dtype = np.uint8 if self._learner.loss is None else np.float32
        return self._learner.fit(replace(batches, fields=self._fields, dtype=dtype))

    def learning_rate(self, config: TrainConfig) -> float:
        return fitting_of(self._learner).learning_rates(config)[0]

    def network_file(self) -> bytes:
        torch.save(modules.plain_state(self._learner.module), file := io.BytesIO())
        return file.getvalue()

    def learner_file(self) -> bytes:
        self._learner.save(file := io.BytesIO())
        return file.getvalue()

    def read_network(self, path: Path) -> Evaluator:
        module = copy.deepcopy(self._learner.module)
        modules.load_state(module, torch.load(path, "cpu", weights_only=True))
        return evaluator_of(self._learner, module)

    def load(self, path: Path, samples_trained: int) -> None:
        self._learner = _anew(self._learner, self.read_network(path).module)
        fitting_of(self._learner).rows_fitted = samples_trained

    def restore(self, path: Path) -> None:
        try:
            self._learner.load(io.BytesIO(path.read_bytes()))
        except (RuntimeError, KeyError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError(str(error)) from None

    def result(self) -> Learner | torch.nn.Module:
        return self._learner.module if self._is_bare else self._learner


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Keeps PyTorch to this many threads for the block. None leaves its own number."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
