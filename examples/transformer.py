"""Trains a transformer with two further heads, by SGD on a cosine schedule. `--resume` goes on."""

import math
import sys

import torch
from torch import Tensor, nn
from torch.nn import functional

import arimaa
import arimaa.torch


class Transformer(nn.Module):
    def __init__(self, width: int = 64, layers: int = 2) -> None:
        super().__init__()
        self.embed, self.places = nn.Linear(24, width), nn.Parameter(torch.randn(64, width) / 2)
        layer = nn.TransformerEncoderLayer(width, 4, 2 * width, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.by_square, self.end_turn = nn.Linear(width, 5), nn.Linear(width, 1)
        self.win_loss, self.moves_left = nn.Linear(width, 2), nn.Linear(width, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        x = self.encoder(self.embed(planes.flatten(2).mT) + self.places)
        win_loss = self.win_loss(pooled := x.mean(1))
        logits = torch.cat([self.by_square(x).mT.flatten(1)[:, :272], self.end_turn(pooled)], 1)
        return logits, 2 * win_loss.softmax(1)[:, 0] - 1, win_loss, self.moves_left(pooled)[:, 0]


def loss(outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> dict[str, Tensor]:
    logits, values, win_loss, moves_left = outputs
    chances = torch.stack([1 + batch["td_value"], 1 - batch["td_value"]], 1) / 2
    by_row = functional.cross_entropy(win_loss, chances, reduction="none")
    return {
        "policy": arimaa.torch.loss(logits, values, batch, value_loss_weight=0),
        "win_loss": (batch["value_weight"] * by_row).mean(),
        "moves_left": 0.2 * functional.huber_loss(moves_left, batch["moves_left"].log1p()),
    }


learner = arimaa.torch.Learner(
    Transformer(),
    loss=loss,
    fields=["moves_left"],
    optimizer=lambda module: torch.optim.SGD(module.parameters(), 0.03, momentum=0.9),
    schedule=lambda rows: 0.55 + 0.45 * math.cos(math.pi * min(rows / 2e6, 1)),
)
if __name__ == "__main__":
    arimaa.train("runs/transformer", minutes=15, network=learner, resume="--resume" in sys.argv)
