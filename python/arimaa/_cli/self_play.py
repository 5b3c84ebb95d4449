"""`arimaa self-play`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from arimaa._cli import common
from arimaa._cli.player_names import load_evaluator
from arimaa._play.run import Run
from arimaa._play.self_play import record_games
from arimaa._searchers.options import SELF_PLAY

NAME = "self-play"
ABOUT = "record a network's games against itself"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--games", type=int, required=True, metavar="N")
    add("--out", required=True, metavar="DIR", help="the dataset to make, add to or resume")
    add(
        "--network",
        default="builtin",
        metavar="FILE",
        help=".safetensors or .onnx (default: builtin)",
    )
    each = "for each step (default: %(default)s)"
    add("--simulations", type=int, default=SELF_PLAY.simulations, metavar="N", help=each)
    common.add_game_arguments(parser)
    add("--resign", type=float, metavar="VALUE", help="resign below this, such as -0.95")
    add("--threads", type=int, metavar="N", help="default: one for each core")
    common.add_resume_argument(parser)


def run(args: Namespace) -> None:
    evaluate = load_evaluator(args.network)
    job = Run.of(
        simulations=args.simulations,
        seed=args.seed,
        start=common.starts(args),
        max_turns=args.max_turns,
        resign=args.resign,
        threads=args.threads,
    )
    if args.seed is None:
        print(f"arimaa: to resume this run, add --seed {job.seed}", file=sys.stderr)
    data, played = record_games(job, evaluate, args.games, args.out, None, resume=args.resume)
    print(f"played {played:,} games; {common.holds(args.out, data)}")
