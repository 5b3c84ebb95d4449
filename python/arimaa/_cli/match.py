"""`arimaa match`."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from arimaa._cli import common, player_names
from arimaa._cli.player_names import make_player
from arimaa._matches.config import MatchConfig
from arimaa._matches.match import describe_seconds, run_match
from arimaa._searchers.players import name_of

NAME = "match"
ABOUT = "play two players against each other"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("first", metavar="PLAYER")
    add("second", metavar="PLAYER")
    common.add_match_arguments(parser)
    add("--names", nargs=2, metavar="NAME", help="what to call the players")
    test = "stop once the first player's lead is clearly nearer one of these"
    add("--sprt", type=float, nargs=2, metavar=("ELO0", "ELO1"), help=test)


def run(args: Namespace) -> None:
    common.check_target(args.out)
    config = MatchConfig(
        args.games,
        args.seed,
        common.starts(args),
        args.max_turns,
        args.time_control,
        args.concurrency,
    )
    specs = args.first, args.second
    with ExitStack() as stack:
        players = [stack.enter_context(closing(make_player(s, args.move_time))) for s in specs]
        shown = [name_of(player) for player in players]
        names = args.names or (specs if shown[0] == shown[1] and specs[0] != specs[1] else None)
        result, resumed = run_match(players, names, config, args.sprt, args.out, None)
    print(result)
    common.print_endings(result.games)
    if not math.isnan(sum(result.seconds)):
        print(f"processor time: {describe_seconds(result)}")
    if resumed:
        print(f"{resumed:,} of the games were in {args.out} already")
