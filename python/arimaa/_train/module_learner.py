"""`arimaa.torch.Learner`: a PyTorch module as it is fitted and as it plays. It imports PyTorch."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from arimaa import _core
from arimaa._base import checks
from arimaa._base.types import Array, Path
from arimaa._evaluators.torch_module import Evaluator, Outputs, as_arrays, forward, on_device
from arimaa._network.network import checked_losses
from arimaa._torch import modules
from arimaa._torch.losses import weighted_losses
from arimaa._torch.modules import seeded
from arimaa._torch.resnet import ResNet
from arimaa._train import muon
from arimaa._train.config import Device, TrainConfig, resolved
from arimaa._train.learner import RoundBatches, checked_fields, input_field, named_losses

# A padded batch's size has this many significant bits, so there are eight sizes to each doubling.
_SIZE_BITS = 4
Loss: TypeAlias = Callable[[Any, dict[str, Any]], Tensor | Mapping[str, Tensor]]

# The decay of both built-in optimisers' averages of gradients.
_MOMENTUM = 0.9


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device) >= (8, 0)
    # Older releases of PyTorch do not tell.
    processor: Any = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(processor.get("avx512_bf16"))


def _is_mixed(module: torch.nn.Module, precision: str | None, device: torch.device) -> bool:
    if precision is None:
        # Only of our own module is it known that it does as well in bfloat16.
        return type(module) is ResNet and has_fast_bfloat16(device)
    return precision == "bfloat16"


def autocast(module: torch.nn.Module, precision: str | None, device: torch.device) -> Any:
    """Autocast to bfloat16, if that applies. Activations fitted so may overflow in float16."""
    is_mixed = _is_mixed(module, precision, device)
    return torch.autocast(device.type, torch.bfloat16) if is_mixed else nullcontext()


class ModuleEvaluator(Evaluator):
    """An evaluator in the learner's precision, on whichever device the module is moved to."""

    def __init__(self, module: torch.nn.Module, precision: str | None) -> None:
        super().__init__(module)
        self._chosen_precision = precision

    def _precision(self, device: torch.device) -> Any:
        return autocast(self.module, self._chosen_precision, device)

    def _launch(self, observations: Array, fields: dict[str, Array]) -> Outputs:
        """Pads the batch, as cuDNN and oneDNN in bfloat16 plan anew for each size of batch."""
        device, rows = next(self.module.parameters()).device, len(observations)
        plans = device.type != "cpu" or _is_mixed(self.module, self._chosen_precision, device)
        missing = -rows % (1 << max(rows.bit_length() - _SIZE_BITS, 0))
        if not (plans and missing and isinstance(observations, np.ndarray)) or fields:
            return super()._launch(observations, fields)
        tensors, ready = super()._launch(np.concatenate([observations, observations[:missing]]), {})
        return Outputs([each[:-missing] for each in tensors], ready)


class Teacher:
    """An evaluator for other threads. It gives up the lock while it waits for a GPU."""

    def __init__(self, evaluator: Evaluator, lock: AbstractContextManager[object]) -> None:
        self._evaluator, self._lock = evaluator, lock
        self.module, self.inputs = evaluator.module.eval(), evaluator.inputs
        # Each thread has a default device and a current GPU of its own.
        self._has_default_device = not torch.empty(0).is_cpu

    def __call__(self, inputs: Any) -> tuple[Array, Array]:
        device = next(self.module.parameters()).device
        as_default = device if self._has_default_device else nullcontext()
        as_current = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
        with self._lock, as_default, as_current:
            outputs = self._evaluator._launch(inputs, {})
        return as_arrays(outputs)


def _tensors(module: nn.Module) -> list[Tensor]:
    return [*module.parameters(), *module.buffers()]


class Learner:
    """A PyTorch module with your own loss, optimiser or schedule, for `train(network=...)`.

    What you leave out follows the run's config. A new run begins with a new optimiser, and counts
    its rows from 0.

    Args:
        module: It returns logits, values and any further outputs. A copy of it is fitted, and the
            attribute `module` gets a moving average of that copy's weights.
        loss: A function of all the outputs and of the batch, which is a dict of tensors on the
            module's device. It returns a scalar, or a dict of named scalars to add up.
        fields: The fields of `Dataset.arrays` that the batch has beyond the usual ones.
        optimizer: A function of the module to fit, which returns a `torch.optim.Optimizer` for its
            parameters.
        schedule: A function of the number of rows fitted so far, which returns a factor on the
            learning rate.
        precision: "float32", or "bfloat16" for mixed precision. `None` is that of the weights, but
            our `ResNet` gets bfloat16 on a device that has instructions for it.
        compile: Whether to fit through `torch.compile`.
    """

    __module__ = "arimaa.torch"

    def __init__(
        self,
        module: nn.Module,
        *,
        loss: Loss | None = None,
        fields: Sequence[str] = (),
        optimizer: Callable[[nn.Module], torch.optim.Optimizer] | None = None,
        schedule: Callable[[int], float] | None = None,
        precision: str | None = None,
        compile: bool = False,
    ) -> None:
        self.inputs = Evaluator(module).inputs
        for name, function in ("loss", loss), ("optimizer", optimizer), ("schedule", schedule):
            checks.instance(name, function, Callable | None, "a function or None")
        dtypes = {each.dtype for each in module.parameters()}
        if torch.float16 in dtypes:
            raise TypeError("float16 weights are too coarse to train; give the module in float32")
        self.module, self.fields = module, checked_fields(fields)
        if self.fields and loss is None:
            raise ValueError("fields are for a loss of your own, which is missing")
        self.loss, self.optimizer, self.schedule = loss, optimizer, schedule
        self.precision = precision or ("bfloat16" if torch.bfloat16 in dtypes else None)
        checks.choice("precision", self.precision or "float32", "float32", "bfloat16")
        self.compile = compile
        self._fitting: Fitting | None = None

    def evaluate(self, observations: Any, /) -> tuple[Array, Array]:
        """The logits (N, 273) and the values (N,) of `module`.

        Args:
            observations: An array of shape (N, 24, 8, 8).
        """
        return evaluator_of(self)(observations)

    def fit(self, batches: Iterable[dict[str, Array]], /) -> dict[str, float]:
        """Take a step of the optimiser for each batch, and return the mean losses by name.

        Args:
            batches: Dicts of arrays, as from `Dataset.arrays`.
        """
        fitting = fitting_of(self)
        if not isinstance(batches, RoundBatches):
            return fitting.fit(batches, resolved(TrainConfig(), device_of(self)))
        with seeded(batches.round_seed, self.module):
            return fitting.fit(batches, batches.config)

    def save(self, path: Path | IO[bytes], /) -> None:
        """Write the weights, their average and the optimiser's state to a file.

        Args:
            path: A path, or an open binary file.
        """
        torch.save(fitting_of(self).state(), path)

    def load(self, path: Path | IO[bytes], /) -> None:
        """Go on from what `save` wrote. The optimiser keeps the settings that it has now.

        Args:
            path: A path, or an open binary file.
        """
        fitting_of(self).restore(torch.load(path, "cpu", weights_only=True))


def device_of(learner: Learner) -> Device:
    return "cpu" if all(each.is_cpu for each in learner.module.parameters()) else "gpu"


def evaluator_of(learner: Learner, module: nn.Module | None = None) -> Evaluator:
    """An evaluator in the learner's precision, of its own module or of another like it."""
    return ModuleEvaluator(learner.module if module is None else module, learner.precision)


def fitting_of(learner: Learner) -> Fitting:
    """The learner's Fitting, which is made at first use, as a lazy module has no weights before."""
    learner._fitting = learner._fitting or Fitting(learner)
    return learner._fitting


class Fitting:
    """The copy of a learner's module that is fitted, with its optimiser and its moving average."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        # Small updates vanish in bfloat16, so such weights are trained and averaged in float32.
        is_coarse = any(each.dtype == torch.bfloat16 for each in learner.module.parameters())
        self._average = copy.deepcopy(learner.module).float() if is_coarse else learner.module
        self.module = copy.deepcopy(self._average)
        weights = list(self.module.parameters())
        self._momenta: dict[Tensor, Tensor] = {}
        self._optimiser: torch.optim.Optimizer
        if learner.optimizer is None:
            # Frozen parameters too, so that a run can go on with others frozen. AdamW skips them.
            # An Intel Mac's last PyTorch has the fused kernel only for CUDA.
            self._optimiser = torch.optim.AdamW(weights, fused=torch.__version__ >= "2.4" or None)
            hidden = muon.hidden_weights(self.module)
            self._momenta = {each: torch.zeros_like(each) for each in weights if each in hidden}
        else:
            self._optimiser = _checked_optimiser(learner.optimizer(self.module), self.module)
        # Each group's settings as the optimiser was made.
        groups = self._optimiser.state_dict()["param_groups"]
        self._first = [{k: copy.copy(x) for k, x in it.items() if k != "params"} for it in groups]
        self.rows_fitted = self._steps = 0

    def learning_rates(self, config: TrainConfig) -> list[float]:
        """The present rate of each group of parameters."""
        schedule, is_own = self._learner.schedule, self._learner.optimizer is not None
        if schedule is None and not is_own:
            return [_core.learning_rate_after(vars(config), self.rows_fitted)]
        factor = 1.0 if schedule is None else schedule(self.rows_fitted)
        factor = checks.real(f"schedule({self.rows_fitted})", factor, 0, math.inf)
        rates = [float(group["lr"]) for group in self._first] if is_own else [config.learning_rate]
        return [factor * rate for rate in rates]

    def losses(
        self, module: Any, batch: dict[str, Array], config: TrainConfig
    ) -> tuple[Sequence[Any], Tensor, dict[str, Tensor]]:
        """A batch's outputs, the loss to minimise, and the named losses to report."""
        learner, device = self._learner, next(self.module.parameters()).device
        tensors = {name: on_device(array, device) for name, array in batch.items()}
        with autocast(learner.module, learner.precision, device):
            outputs = forward(module, tensors[input_field(learner)])
        if learner.loss is None:
            policy, value = (x.mean() for x in weighted_losses(outputs[0], outputs[1], tensors))
            named = {"policy": policy, "value": value}
            return outputs, policy.add(value, alpha=config.value_loss_weight), named
        # A loss needs more digits than bfloat16 has.
        fine = [x.float() if getattr(x, "dtype", None) == torch.bfloat16 else x for x in outputs]
        given = learner.loss(tuple(fine), tensors)
        named = dict(given) if isinstance(given, Mapping) else {"total": given}
        if not named or not all(isinstance(x, Tensor) and x.ndim == 0 for x in named.values()):
            raise TypeError("loss must return a tensor of one number, or a dict of such by name")
        return outputs, torch.stack(list(named.values())).sum(), named

    def fit(self, batches: Iterable[dict[str, Array]], config: TrainConfig) -> dict[str, float]:
        module = torch.compile(self.module) if self._learner.compile else self.module
        update_average = self._averaging()
        # The sums of the losses stay on the device until the end.
        sums: dict[str, Tensor] = {}
        counts: dict[str, int] = {}
        uniform = policy_weight = value_weight = 0.0
        self.module.train()
        with torch.enable_grad():
            for batch in batches:
                _, total, named = self.losses(module, batch, config)
                self._step(total, config)
                self.rows_fitted += (rows := len(batch[input_field(self._learner)]))
                self._steps += 1
                update_average(1 / max(1, config.average_span * self._steps))
                for name, loss in named.items():
                    sums[name] = torch.add(sums.get(name, 0), loss.detach(), alpha=rows)
                    counts[name] = counts.get(name, 0) + rows
                if self._learner.loss is None:
                    uniform += batch["policy_weight"] @ np.log(batch["action_mask"].sum(axis=1))
                    policy_weight += float(batch["policy_weight"].sum())
                    value_weight += float(batch["value_weight"].sum())
        self._publish()
        if any(each.isnan().any() for each in _tensors(self._average)):
            raise FloatingPointError("the weights diverged, to NaN; lower the learning rate")
        if self._learner.loss is not None or not sums:
            return named_losses({name: float(sums[name]) / counts[name] for name in sums})
        policy_weight, value_weight = policy_weight or 1, value_weight or 1
        return checked_losses(
            float(sums["policy"]) / policy_weight,
            uniform / policy_weight,
            float(sums["value"]) / value_weight,
        )._asdict()

    def _step(self, loss: Tensor, config: TrainConfig) -> None:
        rates = self.learning_rates(config)
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
        self.module.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if self._learner.optimizer is None:
            self._optimiser.param_groups[0].update(
                betas=(_MOMENTUM, config.beta), eps=config.epsilon, weight_decay=config.weight_decay
            )
            if config.module_optimiser == "muon":
                muon.step(self._momenta, _MOMENTUM, rates[0], config.weight_decay)
        # The optimiser updates the weights that still have a gradient, which Muon clears.
        self._optimiser.step()

    def _averaging(self) -> Callable[[float], None]:
        """A function that moves the average by a share of the way to the weights, in two calls."""
        # A constant may be infinite, as in an attention mask, and must not become NaN.
        is_smooth = [
            each.is_floating_point() and bool(each.isfinite().all())
            for each in _tensors(self.module)
        ]

        @torch.no_grad()
        def update(share: float) -> None:
            # A module may replace a buffer in its forward pass, so they are looked up anew.
            pairs = list(zip(_tensors(self._average), _tensors(self.module), strict=True))
            for wanted in True, False:
                chosen = [pair for pair, it in zip(pairs, is_smooth, strict=True) if it == wanted]
                averages, weights = [a for a, _ in chosen], [w for _, w in chosen]
                if chosen and wanted:
                    torch._foreach_lerp_(averages, weights, share)
                elif chosen:
                    torch._foreach_copy_(averages, weights)

        return update

    def _publish(self) -> None:
        if self._average is not self._learner.module:
            self._learner.module.load_state_dict(self._average.state_dict())

    def state(self) -> dict[str, Any]:
        return {
            "weights": modules.plain_state(self.module),
            "average": modules.plain_state(self._average),
            "optimiser": self._optimiser.state_dict(),
            "optimiser_class": type(self._optimiser).__name__,
            "first_settings": self._first,
            "momenta": list(self._momenta.values()),
            "samples_trained": self.rows_fitted,
            "steps": self._steps,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        stored, kind = saved.get("optimiser_class", "AdamW"), type(self._optimiser).__name__
        if stored != kind or len(saved["momenta"]) != len(self._momenta):
            raise ValueError(f"its optimiser is not this {kind}")
        modules.load_state(self.module, saved["weights"])
        modules.load_state(self._average, saved["average"])
        self._publish()
        # A group holds settings, which the user may have changed, and in some optimisers state.
        groups, before = saved["optimiser"]["param_groups"], saved.get("first_settings", [{}])
        for group, old, new in zip(groups, before, self._first, strict=True):
            group.update({name: x for name, x in new.items() if old.get(name) != x})
        self._optimiser.load_state_dict(saved["optimiser"])
        for momentum, kept in zip(self._momenta.values(), saved["momenta"], strict=True):
            momentum.copy_(kept)
        self.rows_fitted, self._steps = saved["samples_trained"], saved["steps"]


def _checked_optimiser(optimiser: object, module: nn.Module) -> torch.optim.Optimizer:
    if not isinstance(optimiser, torch.optim.Optimizer):
        raise TypeError(f"optimizer must return an Optimizer, not a {type(optimiser).__name__}")
    given = {each for group in optimiser.param_groups for each in group["params"]}
    if given - set(module.parameters()):
        raise ValueError(
            "optimizer must take its parameters from the module that it is given, which is a copy"
        )
    for name, weight in module.named_parameters():
        if weight.requires_grad and weight not in given:
            raise ValueError(f"the optimizer would never train {name}; include it, or freeze it")
    # A file with NumPy's numbers could only be loaded by running its code.
    for settings in optimiser.defaults, *optimiser.param_groups:
        for name, value in settings.items():
            if isinstance(value, np.generic):
                settings[name] = value.item()
            elif isinstance(value, tuple):
                settings[name] = tuple(x.item() if isinstance(x, np.generic) else x for x in value)
    return optimiser
