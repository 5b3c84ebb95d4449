"""`arimaa solve`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from arimaa._cli import common, player_names
from arimaa._players.asking import closing
from arimaa._players.players import Player
from arimaa._puzzles.files import read_puzzles
from arimaa._puzzles.solving import solve

NAME = "solve"
ABOUT = "test a player on a file of puzzles"

_ENGINE_WITHOUT_LIMIT = re.compile(r"^engine(?=$|:(?![\d.]+s?(:|$)|level\d))")


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("player", metavar="PLAYER")
    add("file", metavar="FILE", help="a table that `arimaa puzzles` wrote, or one like it")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--time", type=common.seconds, metavar="TIME", help="for `engine` or an AEI engine")
    timed = "for an AEI engine (default: 1s)"
    add("--move-time", type=common.seconds, default=1.0, metavar="TIME", help=timed)


def _loader(args: Namespace) -> Callable[[], Player]:
    if args.time is None:
        return player_names.loader(args.player, args.move_time)
    name, is_timed = _ENGINE_WITHOUT_LIMIT.subn(f"engine:{args.time:f}s", args.player)
    if not is_timed and not name.startswith("aei:"):
        raise ValueError(f"--time is for `engine` or an AEI engine, not for {name}")
    return player_names.loader(name, args.time)


def run(args: Namespace) -> None:
    load, puzzles = _loader(args), read_puzzles(args.file)
    with closing(load()) as player:
        print(solve(player, puzzles, seed=args.seed))
