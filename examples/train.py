"""Trains a PyTorch network by self-play, on a GPU if there is one.

    python examples/train.py --out runs/zero --minutes 15

Run it again to go on. The result plays as `runs/zero@examples/train.py:make_network` in
`arimaa match` and `arimaa aei`, or through `examples/train.py:player:runs/zero`. Change
`make_network` and `CONFIG` to try your own ideas.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch

import arimaa
import arimaa.torch

DEVICE = (
    "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
)
# It first learns from the built-in network's games. With `warm_up_rows=0` it has only its own.
CONFIG = arimaa.TrainConfig()


def make_network() -> torch.nn.Module:
    """Any module that maps (N, 24, 8, 8) to logits (N, 273) and values (N,) will do."""
    return arimaa.torch.ResNet(blocks=4, channels=32).to(DEVICE)


def player(folder: str) -> arimaa.SearchPlayer:
    """The latest network of a run."""
    network = make_network()
    network.load_state_dict(torch.load(Path(folder, "network.pt"), weights_only=True))
    return arimaa.SearchPlayer(arimaa.torch.Evaluator(network), simulations=64)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a PyTorch network by self-play.")
    parser.add_argument("--out", required=True, help="the run's folder")
    parser.add_argument("--minutes", type=float, default=15, help="how much longer")
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    arimaa.train(args.out, args.minutes, make_network(), seed=args.seed, config=CONFIG)
