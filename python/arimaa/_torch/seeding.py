"""Random numbers for PyTorch that follow from a seed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from arimaa import _core
from arimaa._base.types import Seed


@contextmanager
def seeded(seed: Seed, module: torch.nn.Module) -> Iterator[None]:
    """Seeds the CPU and the module's GPUs for the block, and leaves the user's streams alone."""
    # A new tensor shows the default device, on which a module's first weights are drawn.
    gpus = {each.device.index for each in (torch.empty(0), *module.parameters()) if each.is_cuda}
    generators = torch.default_generator, *(torch.cuda.default_generators[i] for i in gpus)
    with torch.random.fork_rng(devices=gpus):
        for generator in generators:
            generator.manual_seed(_core.seed_key(seed))
        yield
