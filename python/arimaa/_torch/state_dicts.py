"""A module's weights under the keys of its plain class, whether or not it was compiled."""

from __future__ import annotations

from typing import Any

import torch


def _plain_key(key: str) -> str:
    """A key of a `state_dict`, without what `torch.compile` adds to it."""
    return key.replace("_orig_mod.", "")


def plain(module: torch.nn.Module) -> dict[str, Any]:
    """The `state_dict` as the plain class loads it, and on the CPU so that it loads anywhere."""
    state = module.state_dict()
    for key in list(state):
        value = state.pop(key)
        state[_plain_key(key)] = value.cpu() if isinstance(value, torch.Tensor) else value
    return state


def load(module: torch.nn.Module, state: dict[str, Any]) -> None:
    keys = {_plain_key(key): key for key in module.state_dict()}
    for key in list(state):
        state[keys.get(_plain_key(key), key)] = state.pop(key)
    module.load_state_dict(state)
