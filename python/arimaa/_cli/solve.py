"""`arimaa solve`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arimaa._cli import player_names
from arimaa._puzzles.files import read_puzzles
from arimaa._puzzles.solving import solve
from arimaa._searchers.asking import closing

NAME = "solve"
ABOUT = "test a player on a file of puzzles"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("player", metavar="PLAYER")
    add("file", metavar="FILE", help="a table that `arimaa puzzles` wrote, or one like it")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    timed = "for an AEI engine (default: 1)"
    add("--move-time", type=float, default=1.0, metavar="SECONDS", help=timed)


def run(args: Namespace) -> None:
    load, puzzles = player_names.loader(args.player, args.move_time), read_puzzles(args.file)
    with closing(load()) as player:
        print(solve(player, puzzles, seed=args.seed))
