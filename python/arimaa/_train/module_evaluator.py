"""A learner's module as it plays in a run. Importing this file imports PyTorch."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch

from arimaa._base.types import Array
from arimaa._evaluators.torch_module import Evaluator, Outputs, as_arrays
from arimaa._torch.resnet import ResNet

# A padded batch's size has this many significant bits, so there are eight sizes to each doubling.
_SIZE_BITS = 4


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
    """Never to float16, for which activations fitted in bfloat16 may be too large."""
    is_mixed = _is_mixed(module, precision, device)
    return torch.autocast(device.type, torch.bfloat16) if is_mixed else nullcontext()


class ModuleEvaluator(Evaluator):
    """It computes in the learner's precision, on whichever device the module has been moved to."""

    def __init__(self, module: torch.nn.Module, precision: str | None) -> None:
        super().__init__(module)
        self._chosen_precision = precision

    def _precision(self, device: torch.device) -> Any:
        return autocast(self.module, self._chosen_precision, device)

    def _launch(self, observations: Array, fields: dict[str, Array]) -> Outputs:
        """cuDNN, and oneDNN in bfloat16, take milliseconds to plan for each new size of batch."""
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
