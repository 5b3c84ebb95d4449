"""`arimaa aei`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, redirect_stdout

from arimaa._aei.server import serve_aei
from arimaa._cli import player_names
from arimaa._cli.player_names import make_player

NAME = "aei"
ABOUT = "run a player as an AEI engine"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("player", nargs="?", default="search:2048", metavar="PLAYER", help="default: search:2048")
    add("--name", default="arimaa", help="what the engine calls itself")
    add("--seed", type=int, metavar="N", help="default: a fresh one")


def run(args: Namespace) -> int:
    with redirect_stdout(sys.stderr):
        player = make_player(args.player)
    with closing(player):
        return serve_aei(player, name=args.name, seed=args.seed)
