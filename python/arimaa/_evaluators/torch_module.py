"""A PyTorch module as an evaluator. Importing this file imports PyTorch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch

from arimaa._base import checks
from arimaa._base.pickles import Versioned
from arimaa._base.types import Array
from arimaa._core import Board, BoardBatch
from arimaa._evaluators.inputs import takes_boards


class Outputs(NamedTuple):
    """Logits and values in the host's memory. A GPU's are there after the event `ready`."""

    tensors: list[torch.Tensor]
    ready: Any


def _device_of(module: torch.nn.Module, default: torch.device) -> torch.device:
    weight = next(module.parameters(), None)
    return default if weight is None else weight.device


def _dtype_of(module: torch.nn.Module) -> torch.dtype:
    weight = next(module.parameters(), None)
    return weight.dtype if weight is not None and weight.is_floating_point() else torch.float32


def on_device(array: Array, device: torch.device) -> torch.Tensor | BoardBatch:
    """A copy to a GPU goes through pinned memory, so that it does not wait for the GPU."""
    if array.dtype == object:
        return BoardBatch(array)
    tensor, is_cuda = torch.from_numpy(array), device.type == "cuda"
    return (tensor.pin_memory() if is_cuda else tensor).to(device, non_blocking=is_cuda)


def _field(values: Any, device: torch.device, dtype: torch.dtype) -> torch.Tensor | BoardBatch:
    # Some devices have no float64. The copy is for arrays that are read-only or reversed.
    array = np.asarray(values)
    is_narrowed = array.dtype == np.float64 and dtype != torch.float64
    moved = on_device(array.astype(np.float32 if is_narrowed else array.dtype), device)
    if isinstance(moved, torch.Tensor) and moved.is_floating_point():
        return moved.to(dtype)
    return moved


def forward(
    module: torch.nn.Module,
    inputs: Array | torch.Tensor | Iterable[Board],
    device: torch.device | None = None,
    /,
    **fields: Any,
) -> Sequence[Any]:
    """The module's outputs. Observations and fields of floats get its device and its type first.

    Other fields get its device. `device` is for a module that has no parameters.
    """
    device, dtype = _device_of(module, device or torch.device("cpu")), _dtype_of(module)
    given: Any = on_device(inputs, device) if isinstance(inputs, np.ndarray) else inputs
    given = given.to(dtype) if isinstance(given, torch.Tensor) else BoardBatch(given)
    outputs = module(given, **{name: _field(x, device, dtype) for name, x in fields.items()})
    if not isinstance(outputs, tuple | list) or len(outputs) < 2:
        raise TypeError(f"the module must return (logits, values), not a {type(outputs).__name__}")
    for name, output in zip(("logits", "values"), outputs, strict=False):
        if not isinstance(output, torch.Tensor):
            raise TypeError(f"the module's {name} must be a Tensor, not a {type(output).__name__}")
    return outputs


class Evaluator(Versioned):
    """A module as a function of NumPy arrays. A bare module given as `evaluate` is run by one.

    Each call uses the module's current weights, in evaluation mode and without gradients, and
    restores its mode afterwards. Observations may have any dtype, and uint8 is the least to copy to
    a GPU.

    Args:
        module: It maps observations (N, 24, 8, 8) to logits (N, 273) and values (N,) or (N, 1). Any
            further outputs are ignored.
        device: The device to move the module to. With `None` it runs where it is.
        half: Whether to autocast, to bfloat16 on a CPU and to float16 elsewhere.
    """

    __module__ = "arimaa.torch"

    def __init__(
        self,
        module: torch.nn.Module,
        device: torch.device | str | None = None,
        *,
        half: bool = False,
    ) -> None:
        checks.instance("module", module, torch.nn.Module)
        self.module = module if device is None else module.to(device)
        self._device = torch.device(device or "cpu")
        self._half = half

    @property
    def inputs(self) -> str:
        """The module's own attribute `inputs`. With "boards" it is given a BoardBatch."""
        return "boards" if takes_boards(self.module) else "observations"

    def _precision(self, device: torch.device) -> Any:
        half_dtype = torch.bfloat16 if device.type == "cpu" else torch.float16
        return torch.autocast(device.type, half_dtype) if self._half else nullcontext()

    def __call__(self, observations: Array, **fields: Array) -> tuple[Array, Array]:
        """The logits (N, 273) and the values (N,).

        Args:
            observations: An array of shape (N, 24, 8, 8).
            **fields: Arrays that the module gets by name, as from `validate`. They become tensors
                on its device, with floats in its dtype, and "board" becomes a `BoardBatch`.
        """
        return as_arrays(self._launch(observations, fields))

    def _launch(self, observations: Array, fields: dict[str, Array]) -> Outputs:
        device = _device_of(self.module, self._device)
        parts = self.module.named_modules(remove_duplicate=False)
        modes = [(part, part.training) for _, part in parts]
        try:
            self.module.eval()
            # Not `inference_mode`: a parameter or cached tensor made there could never be trained.
            with torch.no_grad(), self._precision(device):
                logits, values, *_ = forward(self.module, observations, device, **fields)
                return _to_host(logits, values.flatten())
        finally:
            # A module may override `train`, so it is called rather than only setting the flag.
            # It also sets the submodules, which come later in this list and are put right then.
            for part, training in modes:
                if part.training != training:
                    part.train(training)
                    part.training = training


def _to_host(*tensors: torch.Tensor) -> Outputs:
    """Copies from a GPU go to pinned memory, so that they need not be waited for at once."""
    if not all(each.is_cuda for each in tensors):
        return Outputs([each.detach().float().cpu() for each in tensors], None)
    options: Any = {"dtype": torch.float32, "device": "cpu", "pin_memory": True}
    copies = [torch.empty(x.shape, **options).copy_(x, non_blocking=True) for x in tensors]
    # Waiting for a blocking event leaves the core to the search.
    ready = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
    return Outputs(copies, torch.cuda.current_stream(tensors[0].device).record_event(ready))


def as_arrays(outputs: Outputs) -> tuple[Array, Array]:
    if outputs.ready is not None:
        outputs.ready.synchronize()
    logits, values = outputs.tensors
    return logits.numpy(), values.numpy()
