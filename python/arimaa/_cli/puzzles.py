"""`arimaa puzzles` and `arimaa solve`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from itertools import chain

from arimaa._cli import common, player_names
from arimaa._drawing.tables import counted, shares
from arimaa._games.reading import read_games
from arimaa._players.asking import closing
from arimaa._players.players import Player
from arimaa._puzzles.files import kind_named, read_puzzles
from arimaa._puzzles.finding import collect_puzzles, stream_puzzles
from arimaa._puzzles.puzzle import TASKS, solve

_ENGINE_WITHOUT_LIMIT = re.compile(r"^engine(?=$|:(?![\d.]+s?(:|$)|level\d))")


def configure_puzzles(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="GAMES", help="files or folders; - is standard input")
    target = "add each game's puzzles to this table, and resume from it (default: standard output)"
    add("--out", default="-", metavar="FILE", help=target)
    only = "only this kind; it may be repeated"
    add("--kind", action="append", type=kind_named, choices=list(TASKS), help=only)


def puzzles_command(args: Namespace) -> None:
    """Find the puzzles in recorded games."""
    common.check_target(args.out)
    games = chain.from_iterable([read_games(name) for name in args.files])
    kinds = set(args.kind or TASKS)
    if common.is_stream(args.out):
        with common.new_file(args.out) as write:
            stream_puzzles(games, kinds, write)
    else:
        found = collect_puzzles(games, kinds, args.out)
        total = counted(found.total(), "puzzle")
        print(f"{args.out} has {total}: {shares(found)}" if found else f"{args.out} has {total}")


def configure_solve(parser: ArgumentParser) -> None:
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


def solve_command(args: Namespace) -> None:
    """Test a player on a file of puzzles."""
    load, puzzles = _loader(args), read_puzzles(args.file)
    with closing(load()) as player:
        print(solve(player, puzzles, seed=args.seed))
