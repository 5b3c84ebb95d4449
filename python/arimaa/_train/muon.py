"""Muon (Jordan et al., 2024): momentum that is orthogonalised before each step.

A step then moves a layer's weights equally far in all directions, and not only in the few with the
largest gradients. It is scaled to the size of an AdamW step (Liu et al., 2025), so that both can
share a learning rate and a weight decay. Importing this file imports PyTorch.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

# The odd polynomial which, applied a few times, takes every singular value near to 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 5
# The root mean square of a typical AdamW step, for a learning rate of 1.
_ADAMW_STEP = 0.2
# A layer with fewer inputs or outputs is taken for a head, whose outputs have no common scale.
_MIN_UNITS = 16


def hidden_weights(module: nn.Module) -> set[Tensor]:
    """The weight matrices of the module's wide linear and convolutional layers."""
    layers = (each for each in module.modules() if isinstance(each, nn.Linear | nn.Conv2d))
    weights = {layer.weight for layer in layers} & set(module.parameters())
    return {each for each in weights if min(each.flatten(1).shape) >= _MIN_UNITS}


def orthogonalised(matrices: Tensor) -> Tensor:
    """A stack of matrices with their singular values near 1, by the Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    x: Tensor = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-20)
    for _ in range(_ITERATIONS):
        gram = x.bmm(x.mT)
        higher_terms = torch.baddbmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        x = torch.baddbmm(x, higher_terms, x, beta=_LINEAR)
    return x


@torch.no_grad()
def step(momenta: dict[Tensor, Tensor], beta: float, rate: float, weight_decay: float) -> None:
    """Updates weights and their Nesterov momenta by their gradients, which are then cleared.

    Weights of one shape are updated together, as a GPU waits for each call.
    """
    groups: dict[tuple[object, ...], list[tuple[Tensor, Tensor, Tensor]]] = {}
    for weight, momentum in momenta.items():
        if weight.grad is not None:
            kind = weight.shape, weight.dtype, weight.device
            groups.setdefault(kind, []).append((weight, momentum, weight.grad))
            weight.grad = None
    for group in groups.values():
        weights, averages, gradients = map(list, zip(*group, strict=True))
        torch._foreach_lerp_(averages, gradients, 1 - beta)
        stacked = torch.stack(torch._foreach_lerp(gradients, averages, beta))
        directions = orthogonalised(stacked.flatten(2))
        size = rate * _ADAMW_STEP * max(directions.shape[1:]) ** 0.5
        torch._foreach_mul_(weights, 1 - rate * weight_decay)
        torch._foreach_sub_(weights, directions.reshape(stacked.shape).unbind(), alpha=size)
