"""A residual network, as in AlphaZero."""

from __future__ import annotations

from contextlib import nullcontext

import torch
from torch import Tensor, nn

from arimaa._base import checks
from arimaa._base.types import END_TURN, OBSERVATION_SHAPE, Seed
from arimaa._torch.modules import seeded

_HEAD_UNITS = 64
_PIECE_PLANES = 12
# A residual block that begins near the identity learns sooner (Goyal et al., 2017).
_BRANCH_SCALE = 0.2


def _convolution(inputs: int, outputs: int, scale: float = 1.0) -> nn.Module:
    norm = nn.BatchNorm2d(outputs)
    nn.init.constant_(norm.weight, scale)
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), norm)


class ResNet(nn.Module):
    """A residual network that maps observations (N, 24, 8, 8) to logits (N, 273) and values (N,).

    Args:
        blocks: The number of residual blocks, each with two 3 by 3 convolutions.
        channels: The channels of each convolution.
        seed: An integer, or a tuple of integers, that decides the first weights. `None` draws one.
    """

    __module__ = "arimaa.torch"

    def __init__(self, blocks: int = 4, channels: int = 32, *, seed: Seed = 0) -> None:
        super().__init__()
        blocks = checks.count("blocks", blocks, 0, 256)
        channels = checks.count("channels", channels, 1, 4096)
        with seeded(seed, self):
            self.stem = _convolution(OBSERVATION_SHAPE[0], channels)
            # Convolutions cannot tell the ranks apart, and a rabbit's worth depends on its rank.
            self.ranks = nn.Parameter(torch.randn(channels, 8, 1) / 2)
            self.blocks = nn.ModuleList(
                nn.Sequential(
                    _convolution(channels, channels),
                    nn.ReLU(inplace=True),
                    _convolution(channels, channels, _BRANCH_SCALE),
                )
                for _ in range(blocks)
            )
            # For each square, the logits of a step in four directions and of a placement.
            self.by_square = nn.Conv2d(channels, 5, 1)
            # The logit of ending the turn, and the value. One piece is a small part of a mean over
            # the board, so without the normalisation the value is slow to learn.
            pooled = 2 * channels + _PIECE_PLANES
            self.overall = nn.Sequential(
                nn.BatchNorm1d(pooled),
                nn.Linear(pooled, _HEAD_UNITS),
                nn.ReLU(),
                nn.Linear(_HEAD_UNITS, 2),
            )

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """The logits (N, 273), and the values (N,) from -1 to 1.

        Args:
            planes: The observations, of shape (N, 24, 8, 8).
        """
        material = planes[:, :_PIECE_PLANES].sum((2, 3))
        # Channels last is faster, but gives batch normalisation wrong gradients on Apple's MPS.
        is_safe = planes.device.type in ("cpu", "cuda")
        planes = planes.contiguous(
            memory_format=torch.channels_last if is_safe else torch.contiguous_format
        )
        x = self.stem(planes)
        # Under autocast, one term in float32 would turn every later sum into float32.
        x = (x + self.ranks.to(x.dtype)).relu_()
        for block in self.blocks:
            x = (x + block(x)).relu_()
        pooled = torch.cat([x.mean((2, 3)), x.amax((2, 3)), material], 1)
        # In bfloat16 the values of two good moves would often be equal.
        with torch.autocast(planes.device.type, enabled=False) if is_safe else nullcontext():
            end_turn, value = self.overall(pooled).unbind(1)
        # Flattened, the planes are in the order of the actions: 256 steps, then 16 placements.
        by_square = self.by_square(x).flatten(1)[:, :END_TURN]
        return torch.cat([by_square, end_turn[:, None]], 1), value.tanh()
