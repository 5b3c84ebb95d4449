"""`arimaa aei`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from arimaa._aei.server import serve
from arimaa._cli import player_names
from arimaa._players.asking import closing


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("player", nargs="?", default="engine", metavar="PLAYER", help="default: engine")
    add("--name", default="arimaa", help="what the engine calls itself")
    add("--seed", type=int, metavar="N", help="default: a fresh one")


def run(args: Namespace) -> int:
    """Run a player as an AEI engine."""
    load = player_names.loader(args.player)
    with ExitStack() as loaded:
        return serve(lambda: loaded.enter_context(closing(load())), args.name, args.seed)
