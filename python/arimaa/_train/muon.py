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


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values near 1, by the Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x: Tensor = matrix / (matrix.norm() + 1e-20)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        higher_terms = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        x = torch.addmm(x, higher_terms, x, beta=_LINEAR)
    return x


@torch.no_grad()
def step(weight: Tensor, momentum: Tensor, beta: float, rate: float, weight_decay: float) -> None:
    """Updates a weight and its Nesterov momentum by its gradient, which is then cleared."""
    if (gradient := weight.grad) is None:
        return
    momentum.lerp_(gradient, 1 - beta)
    direction = orthogonalised(gradient.lerp(momentum, beta).flatten(1))
    size = rate * _ADAMW_STEP * max(direction.shape) ** 0.5
    weight.mul_(1 - rate * weight_decay).sub_(direction.reshape(weight.shape), alpha=size)
    weight.grad = None
