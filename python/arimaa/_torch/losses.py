"""AlphaZero's loss, masked and weighted."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from arimaa._base.types import NUM_ACTIONS, Batch


def weighted_losses(
    logits: Tensor, values: Tensor, batch: Batch | Mapping[str, Any]
) -> tuple[Tensor, Tensor]:
    """Each row's policy cross-entropy and squared value error, times their weights."""
    fields = batch._asdict() if isinstance(batch, Batch) else batch
    target = "td_value" if "td_value" in fields else "value"
    names = "action_mask", "policy", "policy_weight", target, "value_weight"
    if missing := [name for name in names if name not in fields]:
        raise ValueError(f"the loss needs the field {missing[0]!r}, which the batch lacks")
    mask, policy, policy_weight, value, value_weight = (
        torch.as_tensor(fields[name], device=logits.device) for name in names
    )
    rows = tuple(value.shape)
    if logits.shape != (*rows, NUM_ACTIONS):
        raise ValueError(
            f"logits must have shape {(*rows, NUM_ACTIONS)}, not {tuple(logits.shape)}"
        )
    if values.shape not in (rows, (*rows, 1)):
        raise ValueError(
            f"values must have shape {rows} or {(*rows, 1)}, not {tuple(values.shape)}"
        )
    # Not -inf: an unroll's padding has no legal action, and 0 * -inf is NaN.
    log_policy = logits.float().masked_fill(~mask, -1e9).log_softmax(-1)
    cross_entropy = -(policy * log_policy.masked_fill(policy == 0, 0)).sum(-1)
    squared_error = (values.float().reshape(rows) - value) ** 2
    return policy_weight * cross_entropy, value_weight * squared_error


def loss(
    logits: Tensor,
    values: Tensor,
    batch: Batch | Mapping[str, Any],
    *,
    value_loss_weight: float = 1.0,
) -> Tensor:
    """The mean over a batch of the policy's cross-entropy plus the value's squared error.

    Illegal actions are masked, and each row counts by its `policy_weight` and `value_weight`.

    Args:
        logits: The module's logits, of shape (N, 273).
        values: The module's values, of shape (N,) or (N, 1).
        batch: A `Batch` or a dict of fields, as arrays or as tensors on any device. The value
            target is its `td_value` if it has one, and otherwise `value`, the game's result.
        value_loss_weight: The factor on the value's squared error. `train` uses 6, and at 0 you get
            the policy's loss alone.
    """
    policy, value = weighted_losses(logits, values, batch)
    return (policy + value_loss_weight * value).mean()


loss.__module__ = "arimaa.torch"
