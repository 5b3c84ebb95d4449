"""AlphaZero in miniature, with a head start: a PyTorch network learns from the built-in network's
games, then goes on by self-play.

    python examples/train.py --out runs/zero --minutes 15

Run it again with more minutes to resume. `--from-scratch` does without the head start, and
`--warm-start DIR` takes it from a dataset, such as one made by `arimaa import`. The result plays as
`examples/train.py:player:runs/zero` in `arimaa match` and `arimaa aei`.
It needs torch and matplotlib.
"""

from __future__ import annotations

import argparse
import itertools
import time
from pathlib import Path

import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

import arimaa
import arimaa.torch

DEVICE = (
    "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
)
FIELDS = ["observation", "action_mask", "policy", "policy_weight", "td_value", "value_weight"]
BATCH = 256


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
) -> dict[str, float]:
    """Returns the mean losses."""
    epochs = (data.arrays(BATCH, FIELDS, seed=(seed, epoch)) for epoch in range(steps))
    totals = torch.zeros(2, device=DEVICE)
    for arrays in itertools.islice(itertools.chain.from_iterable(epochs), steps):
        batch = {name: torch.from_numpy(array).to(DEVICE) for name, array in arrays.items()}
        logits, value = network(batch["observation"])
        log_policy = logits.masked_fill(~batch["action_mask"], -1e4).log_softmax(1)
        policy_loss = (batch["policy_weight"] * -(batch["policy"] * log_policy).sum(1)).mean()
        # Game results alone would be overfitted. TD(lambda) mixes in the searches' values.
        value_loss = (batch["value_weight"] * (value - batch["td_value"]) ** 2).mean()
        optimizer.zero_grad()
        (policy_loss + 2 * value_loss).backward()
        optimizer.step()
        totals += torch.stack([policy_loss, value_loss]).detach() / steps
    return {"policy": totals[0].item(), "value": totals[1].item()}


def teacher_games(args: argparse.Namespace, generation: int) -> arimaa.Dataset:
    """Games of the built-in network, about as many rows as a generation learns from."""
    if args.warm_start:
        return arimaa.Dataset(args.warm_start)
    games, folder = max(2, 2 * args.steps), args.out / "lessons"
    arimaa.self_play(None, games, folder, simulations=16, seed=(args.seed, generation))
    return arimaa.Dataset(folder, newest=4 * games)


def replay_buffer(args: argparse.Namespace, network: Network, generation: int) -> arimaa.Dataset:
    """The network's own newest games, mixed with the teacher's for as long as they are few."""
    taught = args.warm_start or args.out / "lessons"
    earlier = arimaa.Dataset(taught if Path(taught).exists() else [])
    own = arimaa.self_play(
        arimaa.torch.Evaluator(network, DEVICE),
        args.games,
        args.out / "games",
        simulations=args.simulations,
        start=earlier.sample_boards(args.games, seed=generation) if len(earlier) else None,
        max_turns=120,
        resign=-0.95,
        dtype="uint8",
        seed=(args.seed, generation),
    )
    recent = arimaa.Dataset(args.out / "games", newest=4 * args.games)
    return arimaa.Dataset.mix([(recent, len(own)), (earlier, len(earlier) / 4)])


def measure(player: arimaa.Player, games: int, seed: int) -> dict[str, arimaa.Match]:
    opponents = {"greedy": arimaa.GreedyPlayer(), "engine": arimaa.Engine(nodes=64)}
    return {
        name: arimaa.play_match(player, opponent, games, seed=seed, progress=False)
        for name, opponent in opponents.items()
    }


def plot(curve: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    panels = {
        "Score without search": ["greedy", "engine"],
        "Policy loss": ["policy"],
        "Value loss": ["value"],
    }
    for axes, (title, names) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for name in names:
            points = [point for point in curve if name in point]
            axes.plot([p["minutes"] for p in points], [p[name] for p in points], ".-", label=name)
        axes.set(title=title, xlabel="minutes")
        axes.grid(alpha=0.3)
    figure.axes[0].legend(title="against")
    figure.savefig(path)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--out", type=Path, required=True, help="for games, checkpoint and curve")
    add("--minutes", type=float, default=15, help="in all, earlier runs included")
    add("--games", type=int, default=128, help="in each generation of self-play")
    add("--simulations", type=int, default=16)
    add("--steps", type=int, default=300, help="of learning in each generation")
    add("--match-games", type=int, default=100, help="at the end, and a fifth in each generation")
    add("--from-scratch", action="store_true", help="self-play from the first minute")
    add("--warm-start", metavar="DIR", help="a dataset to learn from first")
    add("--warm-steps", type=int, help="how long the head start is (default: 70%% of the minutes)")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.manual_seed(args.seed)
    network = Network().to(DEVICE)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    checkpoint, began = args.out / "checkpoint.pt", time.monotonic()
    if not checkpoint.exists() and (args.out / "curve.png").exists():
        raise SystemExit(f"{args.out / 'curve.png'} is not from this script; choose another folder")
    args.out.mkdir(parents=True, exist_ok=True)

    curve: list[dict[str, float]] = [{"minutes": 0}]
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        curve = saved["curve"]
        began -= 60 * curve[-1]["minutes"]

    while curve[-1]["minutes"] < args.minutes:
        generation, steps, used = len(curve), args.steps, curve[-1]["minutes"] / args.minutes
        if args.from_scratch or (args.out / "games").exists():
            is_taught = False
        elif args.warm_steps is None:
            is_taught = used < 0.7
        else:
            is_taught = (generation - 1) * steps < args.warm_steps
        if is_taught:
            data = teacher_games(args, generation)
        else:
            data, steps = replay_buffer(args, network, generation), max(1, steps // 2)
        for group in optimizer.param_groups:
            group["lr"] = 4e-3 * max(1 - used, 0.05)
        losses = learn(network, optimizer, data, steps, generation)
        matches = measure(searcher(network, 0), max(2, args.match_games // 5), generation)
        scores = {name: match.score for name, match in matches.items()}
        curve.append({"minutes": (time.monotonic() - began) / 60, **scores, **losses})
        figures = (f"{name} {number:.3f}" for name, number in curve[-1].items())
        print(
            f"generation {generation}:",
            "lessons" if is_taught else "self-play",
            *figures,
            flush=True,
        )

        state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
        unfinished = args.out / ".arimaa-checkpoint.tmp"
        torch.save({**state, "curve": curve}, unfinished)
        unfinished.replace(checkpoint)
        plot(curve, args.out / "curve.png")

    for match in measure(searcher(network, 64), args.match_games, args.seed).values():
        print(match)


if __name__ == "__main__":
    main()
