"""PyTorch networks as evaluators, and datasets for its DataLoader. Needs the `torch` extra."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from arimaa._base import checks
from arimaa._base.extras import needing
from arimaa._base.pickles import Versioned
from arimaa._base.types import Array, Batch, Seed
from arimaa._data.dataset import WINDOW_ROWS, Dataset

with needing("torch", "arimaa.torch"):
    import torch

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["Batches", "Evaluator"]


class Evaluator(Versioned):
    """Wraps a module as the `evaluate` of `self_play`, `search` and `SearchPlayer`.

    The module maps (N, 24, 8, 8) to logits (N, 273) and values (N,) or (N, 1). It is moved to
    `device`, or runs where it is. Each call uses its current weights, in evaluation and inference
    mode, and restores its mode afterwards. `half` autocasts, to bfloat16 on a CPU and float16
    elsewhere. Observations may have any dtype; uint8 is the least to copy to a GPU.
    """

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
        self._device, self._half = torch.device(device or "cpu"), half

    def __call__(self, observations: Array) -> tuple[Array, Array]:
        weight = next(self.module.parameters(), None)
        device = self._device if weight is None else weight.device
        dtype = weight.dtype if weight is not None and weight.is_floating_point() else torch.float32
        halves = torch.bfloat16 if device.type == "cpu" else torch.float16
        modes = [(part, part.training) for part in self.module.modules()]
        try:
            self.module.eval()
            with torch.inference_mode(), torch.autocast(device.type, halves, enabled=self._half):
                logits, values = self.module(torch.from_numpy(observations).to(device).to(dtype))
                return logits.float().cpu().numpy(), values.float().flatten().cpu().numpy()
        finally:
            for part, training in modes:
                part.training = training


class Batches(Versioned, torch.utils.data.IterableDataset[Batch]):
    """A Dataset's batches for `DataLoader(batches, batch_size=None, num_workers=...)`.

    An epoch gives each row exactly once across all workers and ranks, and every rank gets the same
    number of batches. `rank` and `world_size` default to those of `torch.distributed`. All ranks
    must open the same shards and pass the same `seed`. Call `set_epoch` for a new order. The other
    arguments are as for `Dataset.batches`, and each worker has a `window` of its own.
    """

    def __init__(
        self,
        data: Dataset,
        batch_size: int,
        *,
        shuffle: bool = True,
        mirror: bool = True,
        seed: Seed = 0,
        dtype: DTypeLike = np.float32,
        channels_last: bool = False,
        window: int = WINDOW_ROWS,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            rank = torch.distributed.get_rank() if rank is None else rank
            world_size = torch.distributed.get_world_size() if world_size is None else world_size
        self._ranks = checks.count("world_size", 1 if world_size is None else world_size, 1)
        self._rank = checks.count("rank", rank or 0, 0, self._ranks - 1)
        if seed is None and self._ranks > 1:
            raise ValueError("ranks must share a seed, so it cannot be None")
        self._data, self._seed = data, checks.plain_seed(seed)
        self._batch_size = checks.count("batch_size", batch_size, 1)
        self._options = shuffle, mirror, dtype, channels_last, window
        # Shared, so that persistent workers see it change.
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # type: ignore[no-untyped-call]
        self._read((0, 1))

    def set_epoch(self, epoch: int) -> None:
        """Choose the order and the mirroring of the next pass."""
        self._epoch.fill_(checks.count("epoch", epoch, 0))

    def _read(self, share: tuple[int, int]) -> Iterator[Batch]:
        shuffle, mirror, dtype, channels_last, window = self._options
        seed = (self._seed, int(self._epoch))
        return self._data._batches(
            self._batch_size, shuffle, mirror, seed, dtype, channels_last, False, window, share
        )

    def __iter__(self) -> Iterator[Batch]:
        worker = torch.utils.data.get_worker_info()
        number, workers = (0, 1) if worker is None else (worker.id, worker.num_workers)
        index, readers, total = (
            number * self._ranks + self._rank,
            workers * self._ranks,
            len(self._data),
        )
        batches = self._read((index, readers))
        rows, most = total * (index + 1) // readers - total * index // readers, -(-total // readers)
        # One row fewer than the others can mean one batch fewer, which they would wait for.
        if 0 < rows < most and rows % self._batch_size == 0 and self._batch_size > 1:
            first, half = next(batches), self._batch_size // 2
            halves = (
                Batch(*(field[:half] for field in first)),
                Batch(*(field[half:] for field in first)),
            )
            return itertools.chain(halves, batches)
        return batches
