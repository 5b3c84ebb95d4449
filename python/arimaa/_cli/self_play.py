"""`arimaa self-play`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from arimaa._cli import common, player_names
from arimaa._mcts.options import SELF_PLAY, Options
from arimaa._players.asking import closing
from arimaa._selfplay.run import Run
from arimaa._selfplay.self_play import record_games


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("--games", type=int, required=True, metavar="N")
    add("--out", required=True, metavar="DIR", help="the dataset to make, add to or resume")
    teacher = parser.add_mutually_exclusive_group()
    teacher.add_argument(
        "--network",
        default="builtin",
        metavar="FILE",
        help="a network's file, or a run's folder (default: builtin)",
    )
    teacher.add_argument("--player", metavar="PLAYER", help="who plays, in place of a network")
    each = "for each step (default: %(default)s)"
    add("--simulations", type=int, default=SELF_PLAY.simulations, metavar="N", help=each)
    common.add_game_arguments(parser)
    add("--resign", type=float, metavar="VALUE", help="resign below this, such as -0.95")
    add("--threads", type=int, metavar="N", help="default: one for each core")
    common.add_resume_argument(parser)


def run(args: Namespace) -> None:
    """Record a network's or a player's games against itself."""
    plan = Run(
        options=Options(simulations=args.simulations, threads=args.threads),
        seed=args.seed,
        start=common.starts(args),
        max_turns=args.max_turns,
        resign=args.resign,
    )
    with ExitStack() as stack:
        teacher = (
            player_names.load_evaluator(args.network)
            if args.player is None
            else stack.enter_context(closing(player_names.make_player(args.player)))
        )
        if args.seed is None:
            print(f"arimaa: to resume this run, add --seed {plan.seed}", file=sys.stderr)
        data, played = record_games(plan, teacher, args.games, args.out, None, resume=args.resume)
    print(f"played {played:,} games; {common.holds(args.out, data)}")
