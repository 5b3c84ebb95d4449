"""`arimaa match`."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from arimaa._cli import common, player_names
from arimaa._cli.player_names import make_player, without_arguments
from arimaa._matches.match import describe_seconds, run_match
from arimaa._players.asking import closing, name_of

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
    config = common.match_config(args)
    specs = args.first, args.second
    with ExitStack() as stack:
        players = [stack.enter_context(closing(make_player(s, args.move_time))) for s in specs]
        shown, typed = set(map(name_of, players)), list(map(without_arguments, specs, players))
        names = args.names or (typed if len(shown) < len(set(typed)) else None)
        result, resumed = run_match(players, names, config, args.sprt, args.out, None)
    print(result)
    common.print_endings(result.games)
    if not math.isnan(sum(result.seconds)):
        print(f"processor time: {describe_seconds(result)}")
    if resumed:
        print(f"{resumed:,} of the games were in {args.out} already")
