"""AlphaZero in miniature: play, learn from the games, measure, repeat.

    python examples/train.py --out runs/zero --minutes 15

Run it again to resume. `--warm-start DIR` first learns from a dataset made by `arimaa import`.
The result plays as `examples/train.py:player:runs/zero` in `arimaa match` and `arimaa aei`.
It needs torch and matplotlib.
"""

from __future__ import annotations

import argparse
import copy
import itertools
import time
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import arimaa
import arimaa.torch

DEVICE = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs)
    )


class Network(nn.Module):
    def __init__(self, blocks: int = 4, width: int = 32) -> None:
        super().__init__()
        self.stem = convolution(24, width)
        # Convolutions cannot tell the ranks apart, and a rabbit's worth depends on its rank.
        self.ranks = nn.Parameter(torch.randn(width, 8, 1) / 2)
        self.blocks = nn.ModuleList(
            nn.Sequential(convolution(width, width), nn.ReLU(), convolution(width, width))
            for _ in range(blocks)
        )
        self.by_square = nn.Conv2d(width, 5, 1)  # four directions, and placing a piece
        self.overall = nn.Sequential(nn.Linear(2 * width, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        x = planes.contiguous(memory_format=torch.channels_last)
        x = (self.stem(x) + self.ranks).relu()
        for block in self.blocks:
            x = (x + block(x)).relu()
        end_turn, value = self.overall(torch.cat([x.mean((2, 3)), x.amax((2, 3))], 1)).unbind(1)
        # Flattened, the planes are in the order of the actions: 256 steps, then 16 placements.
        return torch.cat(
            [self.by_square(x).flatten(1)[:, :272], end_turn[:, None]], 1
        ), value.tanh()


def searcher(network: Network, simulations: int) -> arimaa.SearchPlayer:
    return arimaa.SearchPlayer(arimaa.torch.Evaluator(network, DEVICE), simulations)


def player(folder: str) -> arimaa.SearchPlayer:
    """The latest network of a run."""
    network = Network()
    network.load_state_dict(torch.load(Path(folder, "checkpoint.pt"), DEVICE)["network"])
    return searcher(network, 64)


def learn(
    network: Network, optimizer: torch.optim.Optimizer, data: arimaa.Dataset, steps: int, seed: int
) -> tuple[float, float]:
    """Returns the mean policy and value losses."""
    epochs = (data.batches(256, seed=(seed, epoch)) for epoch in range(steps))
    totals = torch.zeros(2)
    for arrays in itertools.islice(itertools.chain.from_iterable(epochs), steps):
        batch = arimaa.Batch(*(torch.from_numpy(array).to(DEVICE) for array in arrays))
        logits, value = network(batch.observation)
        log_policy = logits.masked_fill(~batch.action_mask, -1e4).log_softmax(1)
        policy_loss = (batch.policy_weight * -(batch.policy * log_policy).sum(1)).mean()
        # A few thousand results alone would be learnt by heart, so the search's value is mixed in.
        target = (batch.value + batch.search_value) / 2
        value_loss = (batch.value_weight * (value - target) ** 2).mean()
        optimizer.zero_grad()
        (policy_loss + value_loss).backward()
        optimizer.step()
        totals += torch.stack([policy_loss, value_loss]).detach().cpu() / steps
    return totals[0].item(), totals[1].item()


def plot(curve: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    titles = {
        "score": "Score against random, no search",
        "policy": "Policy loss",
        "value": "Value loss",
    }
    for axes, (name, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        points = [point for point in curve if name in point]
        axes.plot([point["minutes"] for point in points], [point[name] for point in points], ".-")
        axes.set(title=title, xlabel="minutes")
        axes.grid(alpha=0.3)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True, help="for games, checkpoint and curve")
    parser.add_argument("--minutes", type=float, default=15, help="in all, earlier runs included")
    parser.add_argument("--games", type=int, default=128, help="in each generation")
    parser.add_argument("--simulations", type=int, default=8)
    parser.add_argument("--steps", type=int, default=150, help="of learning in each generation")
    parser.add_argument("--match-games", type=int, default=200)
    parser.add_argument("--warm-start", metavar="DIR", help="a dataset to learn from first")
    parser.add_argument("--warm-steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    network = Network().to(DEVICE)
    untrained = copy.deepcopy(network)
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=0.05)
    checkpoint, began = args.out / "checkpoint.pt", time.monotonic()

    def against_random() -> arimaa.Match:
        opponents = searcher(network, 0), arimaa.RandomPlayer()
        return arimaa.play_match(*opponents, args.match_games, seed=len(curve), progress=False)

    curve: list[dict[str, float]] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        network.load_state_dict(saved["network"])
        untrained.load_state_dict(saved["untrained"])
        optimizer.load_state_dict(saved["optimizer"])
        curve = saved["curve"]
        began -= 60 * curve[-1]["minutes"]
    else:
        if args.warm_start:
            learn(network, optimizer, arimaa.Dataset(args.warm_start), args.warm_steps, args.seed)
        curve.append({"minutes": 0, "score": against_random().score})

    while curve[-1]["minutes"] < args.minutes:
        generation, games = len(curve), args.out / "games"
        arimaa.self_play(
            arimaa.torch.Evaluator(network, DEVICE),
            args.games,
            games,
            simulations=args.simulations,
            max_turns=120,
            seed=(args.seed, generation),
        )
        recent = arimaa.Dataset(games, newest=4 * args.games)
        policy, value = learn(network, optimizer, recent, args.steps, generation)
        point = {"score": against_random().score, "policy": policy, "value": value}
        curve.append({"minutes": (time.monotonic() - began) / 60, **point})
        print(f"generation {generation}:", *(f"{name} {n:.3f}" for name, n in curve[-1].items()))

        parts = {"network": network, "untrained": untrained, "optimizer": optimizer}
        state = {name: part.state_dict() for name, part in parts.items()}
        torch.save({**state, "curve": curve}, checkpoint.with_suffix(".tmp"))
        checkpoint.with_suffix(".tmp").replace(checkpoint)
        plot(curve, args.out / "curve.png")

    print("Without search:", against_random())
    equals = searcher(network, args.simulations), searcher(untrained, args.simulations)
    print(
        "Against its untrained self:", arimaa.play_match(*equals, args.match_games, seed=args.seed)
    )


if __name__ == "__main__":
    main()
