"""A PyTorch module as the loop's student. Importing this file imports PyTorch."""

from __future__ import annotations

import copy
import io
import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.parameter import is_lazy

from arimaa import _core
from arimaa._base.resuming import RELEASE, Fingerprint
from arimaa._base.types import END_TURN, Array, Losses, Seed
from arimaa._core import Board
from arimaa._data.epochs import Span
from arimaa._data.streaming import SamplerConfig
from arimaa._play.fitting import checked_losses
from arimaa._searchers.evaluators import takes_boards
from arimaa._searchers.fingerprints import evaluator_fingerprint
from arimaa._searchers.options import DEFAULT
from arimaa._searchers.search import search
from arimaa._torch.evaluator import Evaluator, forward
from arimaa._torch.losses import weighted_losses
from arimaa._torch.seeding import seeded
from arimaa._train import muon
from arimaa._train.config import TrainConfig

_TARGETS = "action_mask", "policy", "policy_weight", "td_value", "value_weight"
_PLACEMENTS = slice(256, END_TURN)
# The decay of both optimisers' averages of gradients.
_MOMENTUM = 0.9


def _check_is_independent(twin: torch.nn.Module, module: torch.nn.Module, inputs: Any) -> None:
    """Raises if a deep copy still calls the original, whose buffers are then put back."""
    buffers = [(each, each.clone()) for each in module.buffers()]
    weights = [each for each in module.parameters() if each.requires_grad and not is_lazy(each)]
    try:
        logits, values = forward(twin, inputs)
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
    if any(each.dtype == torch.float16 for each in module.parameters()):
        raise TypeError("float16 weights are too coarse to train; give the module in float32")
    # `trial` is a further copy, as batch normalisation would remember these boards.
    boards, trial = [Board(), Board.standard()], copy.deepcopy(module).train()
    inputs = boards if takes_boards(module) else _core.to_numpy(boards)
    with torch.enable_grad():
        _check_is_independent(trial, module, inputs)
        outputs = forward(trial, inputs)
    search(boards, Evaluator(twin := copy.deepcopy(module)), simulations=0)
    for name, output in zip(("logits", "values"), outputs, strict=True):
        if not output.requires_grad:
            raise ValueError(f"the module's {name} have no gradient, so they cannot be trained")
    return twin


def _plain(key: str) -> str:
    """A key of a `state_dict`, without what `torch.compile` adds to it."""
    return key.replace("_orig_mod.", "")


def _state_of(module: torch.nn.Module) -> dict[str, Any]:
    """The `state_dict` as the plain class loads it, and on the CPU so that it loads anywhere."""
    state = module.state_dict()
    for key in list(state):
        value = state.pop(key)
        state[_plain(key)] = value.cpu() if isinstance(value, torch.Tensor) else value
    return state


def _load_state(module: torch.nn.Module, state: dict[str, Any]) -> None:
    keys = {_plain(key): key for key in module.state_dict()}
    for key in list(state):
        state[keys.get(_plain(key), key)] = state.pop(key)
    module.load_state_dict(state)


def _saved(value: Any) -> bytes:
    torch.save(value, file := io.BytesIO())
    return file.getvalue()


def _flatten_setups(batch: dict[str, Array], power: float) -> None:
    """Raises the policy targets of set-ups to this power, as the native network's fit does."""
    is_setup = batch["action_mask"][:, _PLACEMENTS].any(axis=1)
    flattened = batch["policy"][is_setup] ** power
    batch["policy"][is_setup] = flattened / flattened.sum(axis=1, keepdims=True)


class ModuleStudent:
    """Trains a copy of the module. A moving average of that plays and is saved."""

    suffixes = ".pt", ".pt"

    def __init__(self, module: torch.nn.Module) -> None:
        """Raises if the module cannot be trained, or its outputs are wrong."""
        with seeded(0, module):
            try:
                self._network = _checked_copy(module)
            except (TypeError, ValueError, RuntimeError) as error:
                error.add_note(f"This {type(module).__name__} was tried before training began.")
                raise
        # Small updates vanish in bfloat16, so such weights are trained and averaged in float32.
        self._is_bfloat16 = any(each.dtype == torch.bfloat16 for each in module.parameters())
        self._begin()
        count = sum(each.numel() for each in self._network.parameters())
        self.architecture = f"module of {count:,} parameters"

    def _begin(self) -> None:
        self._average = copy.deepcopy(self._network).float() if self._is_bfloat16 else self._network
        self._module = copy.deepcopy(self._average)
        # Frozen parameters too, so that a run can go on with others frozen. AdamW skips them.
        self._optimiser = torch.optim.AdamW(self._module.parameters())
        hidden = muon.hidden_weights(self._module)
        self._momenta = {
            weight: torch.zeros_like(weight)
            for weight in self._module.parameters()
            if weight in hidden
        }
        self.samples_trained = self._steps = 0

    @staticmethod
    def _tensors(module: torch.nn.Module) -> dict[str, torch.Tensor]:
        return dict(module.named_parameters()) | dict(module.named_buffers())

    def checksum(self) -> None:
        """A script makes its module anew each time, with other random weights."""

    def evaluator(self) -> Evaluator:
        return Evaluator(self._network)

    def fingerprint(self) -> Fingerprint:
        with seeded(0, self._network):
            # A run goes on under a later release, which its history records.
            return {RELEASE: "any", **evaluator_fingerprint(self.evaluator(), DEFAULT)}

    def _publish(self) -> None:
        """Gives the average to the network that plays."""
        if self._is_bfloat16:
            self._network.load_state_dict(self._average.state_dict())

    def learn(
        self, spans: Iterable[Span], config: TrainConfig, seed: Seed, report: Callable[[], object]
    ) -> Losses:
        inputs = "board" if takes_boards(self._module) else "observation"
        sampler = SamplerConfig(
            batch_size=config.batch_size,
            fields=(inputs, *_TARGETS),
            td_lambda=config.td_lambda,
            dtype=np.uint8,
        )
        # The weighted sums of the policy's and the value's losses stay on the device until the end.
        sums = torch.zeros(2, device=(device := next(self._module.parameters()).device))
        uniform = policy_weight = value_weight = 0.0
        self._module.train()
        with seeded(seed, self._module), torch.enable_grad():
            for batch in sampler.batches(spans, [], seed):
                # Batch normalisation cannot learn from one row.
                if len(batch["policy"]) == 1:
                    continue
                _flatten_setups(batch, config.setup_policy_power)
                with (
                    torch.autocast(device.type, torch.bfloat16)
                    if self._is_bfloat16
                    else nullcontext()
                ):
                    outputs = forward(self._module, batch[inputs])
                policy, value = weighted_losses(*outputs, batch)
                self._step((policy + config.value_loss_weight * value).mean(), len(value), config)
                self._update_average(config.average_span)
                sums += torch.stack([policy.sum(), value.sum()]).detach()
                uniform += batch["policy_weight"] @ np.log(batch["action_mask"].sum(axis=1))
                policy_weight += float(batch["policy_weight"].sum())
                value_weight += float(batch["value_weight"].sum())
                report()
        self._publish()
        policy_sum, value_sum = sums.tolist()
        if any(each.isnan().any() for each in self._tensors(self._average).values()):
            policy_sum = math.nan
        policy_weight, value_weight = policy_weight or 1, value_weight or 1
        return checked_losses(
            policy_sum / policy_weight, uniform / policy_weight, value_sum / value_weight
        )

    def _step(self, loss: torch.Tensor, rows: int, config: TrainConfig) -> None:
        rate = _core.learning_rate_after(vars(config), self.samples_trained)
        self._optimiser.param_groups[0].update(
            lr=rate,
            betas=(_MOMENTUM, config.beta),
            eps=config.epsilon,
            weight_decay=config.weight_decay,
        )
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if config.module_optimiser == "muon":
            for weight, momentum in self._momenta.items():
                muon.step(weight, momentum, _MOMENTUM, rate, config.weight_decay)
        # It takes the weights that still have a gradient.
        self._optimiser.step()
        self.samples_trained += rows
        self._steps += 1

    def _update_average(self, span: float) -> None:
        share = 1 / max(1, span * self._steps)
        pairs = zip(
            *(self._tensors(m).values() for m in (self._average, self._module)), strict=True
        )
        with torch.no_grad():
            for average, current in pairs:
                if average.is_floating_point():
                    # A constant may be infinite, as in an attention mask, and must not become NaN.
                    average.copy_(
                        torch.where(average == current, current, average.lerp(current, share))
                    )
                else:
                    average.copy_(current)

    def network_file(self) -> bytes:
        return _saved(_state_of(self._network))

    def learner_file(self) -> bytes:
        return _saved(
            {
                "weights": _state_of(self._module),
                "average": _state_of(self._average),
                "optimiser": self._optimiser.state_dict(),
                "momenta": list(self._momenta.values()),
                "samples_trained": self.samples_trained,
                "steps": self._steps,
            }
        )

    def read_network(self, path: Path) -> Evaluator:
        module = copy.deepcopy(self._network)
        _load_state(module, torch.load(path, "cpu", weights_only=True))
        return Evaluator(module)

    def load(self, path: Path, samples_trained: int) -> None:
        self._network = self.read_network(path).module
        self._begin()
        self.samples_trained = samples_trained

    def restore(self, path: Path) -> None:
        file = io.BytesIO(path.read_bytes())
        try:
            saved = torch.load(file, "cpu", weights_only=True)
            _load_state(self._module, saved["weights"])
            _load_state(self._average, saved["average"])
            self._publish()
            self._optimiser.load_state_dict(saved["optimiser"])
            for momentum, stored in zip(self._momenta.values(), saved["momenta"], strict=True):
                momentum.copy_(stored)
            self.samples_trained, self._steps = saved["samples_trained"], saved["steps"]
        except (RuntimeError, KeyError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError(str(error)) from None

    def result(self) -> torch.nn.Module:
        return self._network


@contextmanager
def torch_threads(threads: int | None) -> Iterator[None]:
    """Keeps PyTorch to this many threads for the block. None leaves its own number."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
