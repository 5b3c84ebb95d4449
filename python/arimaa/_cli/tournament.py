"""`arimaa tournament`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from arimaa._cli import common, player_names
from arimaa._matches.tournament import tournament

NAME = "tournament"
ABOUT = "play several players against each other, and rate them"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("players", nargs="+", metavar="[NAME=]PLAYER")
    common.add_match_arguments(parser)
    add("--gauntlet", metavar="NAME", help="only this player meets the others")
    add("--anchor", metavar="NAME", help="whose rating is 0 (default: greedy, or else the last)")


def run(args: Namespace) -> None:
    common.check_target(args.out)
    loaders = {}
    for given in args.players:
        named = re.fullmatch(r"([^=:/\\]+)=(.+)", given)
        name, spec = named.groups() if named else (given, given)
        if name in loaders:
            raise ValueError(f"two players are called {name}; name one with NAME={spec}")
        loaders[name] = player_names.loader(spec, args.move_time)
    with ExitStack() as stack:
        table = tournament(
            {name: stack.enter_context(closing(load())) for name, load in loaders.items()},
            args.games,
            gauntlet=args.gauntlet,
            anchor=args.anchor,
            seed=args.seed,
            start=common.starts(args),
            max_turns=args.max_turns,
            time_control=args.time_control,
            out=args.out,
            concurrency=args.concurrency,
        )
    print(table)
    common.print_endings(table.games)
