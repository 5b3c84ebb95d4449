"""`arimaa train`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from arimaa._cli.player_names import load_network
from arimaa._train.loop import train

NAME = "train"
ABOUT = "train a network by self-play, or go on with a run"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the run's folder")
    add("--minutes", type=float, default=10, metavar="N", help="how much longer (default: 10)")
    origin = "a network to begin from, or builtin (default: an untrained one)"
    add("--from", dest="network", metavar="FILE", help=origin)
    add("--threads", type=int, metavar="N", help="default: one for each core")
    add("--seed", type=int, metavar="N", help="default: a fresh one")


def run(args: Namespace) -> None:
    start = None if args.network is None else load_network(args.network)
    network = train(args.out, args.minutes, start, args.threads, args.seed, progress=True)
    print(f"{os.path.join(args.out, 'network.safetensors')} holds {network}")
