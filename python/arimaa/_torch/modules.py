"""Seeding a PyTorch module, and its weights under plain keys whether or not it was compiled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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


def _plain_key(key: str) -> str:
    """A key of a `state_dict`, without what `torch.compile` adds to it."""
    return key.replace("_orig_mod.", "")


def plain_state(module: torch.nn.Module) -> dict[str, Any]:
    """The `state_dict` as the plain class loads it, and on the CPU so that it loads anywhere."""
    state = module.state_dict()
    for key in list(state):
        value = state.pop(key)
        state[_plain_key(key)] = value.cpu() if isinstance(value, torch.Tensor) else value
    return state


def load_state(module: torch.nn.Module, state: dict[str, Any]) -> None:
    keys = {_plain_key(key): key for key in module.state_dict()}
    for key in list(state):
        state[keys.get(_plain_key(key), key)] = state.pop(key)
    module.load_state_dict(state)
