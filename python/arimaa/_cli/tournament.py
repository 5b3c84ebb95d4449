"""`arimaa tournament`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from arimaa._cli import common, player_names
from arimaa._matches.tournament import run_tournament
from arimaa._players.asking import closing
from arimaa._players.players import Player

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
    config, entries = common.match_config(args), {}
    for given in args.players:
        named = re.fullmatch(r"([^=:/\\]+)=(.+)", given)
        name, spec = named.groups() if named else (given, given)
        if name in entries:
            raise ValueError(f"two players are called {name}; name one with NAME={spec}")
        entries[name] = named, player_names.loader(spec, args.move_time)
    with ExitStack() as stack:
        players, names = dict[str, Player](), dict[str, str]()
        for typed, (named, load) in entries.items():
            player = stack.enter_context(closing(load()))
            name = typed if named else player_names.without_arguments(typed, player)
            if name in players or (name != typed and name in entries):
                name = f"{name} ({len(players) + 1})"
            players[name], names[typed] = player, name
        gauntlet, anchor = (names.get(typed, typed) for typed in (args.gauntlet, args.anchor))
        table = run_tournament(players, gauntlet, anchor, config, args.out, None)
    print(table)
    common.print_endings(table.games)
