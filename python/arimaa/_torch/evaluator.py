"""A PyTorch module as an evaluator."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch

from arimaa._base.pickles import Versioned
from arimaa._base.types import Array
from arimaa._core import Board, BoardBatch
from arimaa._searchers.evaluators import takes_boards


def _device_of(module: torch.nn.Module, default: torch.device) -> torch.device:
    weight = next(module.parameters(), None)
    return default if weight is None else weight.device


def forward(
    module: torch.nn.Module, inputs: Array | Iterable[Board], device: torch.device | None = None
) -> tuple[torch.Tensor, torch.Tensor]:
    """The module's logits and values. Observations are given its device and its type first.

    `device` is for a module that has no parameters.
    """
    given: Any
    if isinstance(inputs, np.ndarray) and inputs.dtype != object:
        weight = next(module.parameters(), None)
        dtype = weight.dtype if weight is not None and weight.is_floating_point() else torch.float32
        device = (device or torch.device("cpu")) if weight is None else weight.device
        is_cuda, planes = device.type == "cuda", torch.from_numpy(inputs)
        given = (
            (planes.pin_memory() if is_cuda else planes).to(device, non_blocking=is_cuda).to(dtype)
        )
    else:
        given = BoardBatch(inputs)
    outputs = module(given)
    if not isinstance(outputs, tuple | list) or len(outputs) < 2:
        raise TypeError(f"the module must return (logits, values), not a {type(outputs).__name__}")
    for name, output in zip(("logits", "values"), outputs, strict=False):
        if not isinstance(output, torch.Tensor):
            raise TypeError(f"the module's {name} must be a Tensor, not a {type(output).__name__}")
    return outputs[0], outputs[1]


class Evaluator(Versioned):
    """Wraps a module as the `evaluate` of `self_play`, `search` and `SearchPlayer`.

    The module maps (N, 24, 8, 8) to logits (N, 273) and values (N,) or (N, 1); any further outputs
    are ignored. It is moved to `device`, or runs where it is. Each call uses its current weights,
    in evaluation mode and without gradients, and restores its mode afterwards. `half` autocasts, to
    bfloat16 on a CPU and float16 elsewhere. Observations may have any dtype; uint8 is the least to
    copy to a GPU.
    """

    __module__ = "arimaa.torch"

    def __init__(
        self,
        module: torch.nn.Module,
        device: torch.device | str | None = None,
        *,
        half: bool = False,
    ) -> None:
        if not isinstance(module, torch.nn.Module):
            raise TypeError(f"module must be a torch.nn.Module, not {type(module).__name__}")
        self.module = module if device is None else module.to(device)
        self._device = torch.device(device or "cpu")
        self._half = half

    @property
    def inputs(self) -> str:
        """The module's own attribute `inputs`. With "boards" it is given a BoardBatch."""
        return "boards" if takes_boards(self.module) else "observations"

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        device = _device_of(self.module, self._device)
        half_dtype = torch.bfloat16 if device.type == "cpu" else torch.float16
        precision = torch.autocast(device.type, half_dtype) if self._half else nullcontext()
        parts = self.module.named_modules(remove_duplicate=False)
        modes = [(part, part.training) for _, part in parts]
        try:
            self.module.eval()
            # Not `inference_mode`: a parameter or cached tensor made there could never be trained.
            with torch.no_grad(), precision:
                logits, values = forward(self.module, observations, device)
                return _to_numpy(logits), _to_numpy(values.flatten())
        finally:
            # A module may override `train`, so it is called rather than only setting the flag.
            # It also sets the submodules, which come later in this list and are put right then.
            for part, training in modes:
                if part.training != training:
                    part.train(training)
                    part.training = training


def _to_numpy(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach().float()
    if tensor.is_cuda:
        pinned = torch.empty(tensor.shape, dtype=torch.float32, device="cpu", pin_memory=True)
        tensor = pinned.copy_(tensor)
    return tensor.cpu().numpy()
