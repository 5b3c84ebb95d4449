"""`arimaa puzzles`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import chain

from arimaa._cli import common
from arimaa._drawing.tables import counted, shares
from arimaa._games.reading import read_games
from arimaa._puzzles.collecting import collect_puzzles, stream_puzzles
from arimaa._puzzles.files import kind_named
from arimaa._puzzles.puzzle import TASKS

NAME = "puzzles"
ABOUT = "find the puzzles in recorded games"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="GAMES", help="files or folders; - is standard input")
    target = "add each game's puzzles to this table, and resume from it (default: standard output)"
    add("--out", default="-", metavar="FILE", help=target)
    only = "only this kind; it may be repeated"
    add("--kind", action="append", type=kind_named, choices=list(TASKS), help=only)


def run(args: Namespace) -> None:
    common.check_target(args.out)
    games = chain.from_iterable([read_games(name) for name in args.files])
    kinds = set(args.kind or TASKS)
    if common.is_standard_output(args.out):
        stream_puzzles(games, kinds, common.write_out)
    elif common.is_stream(args.out):
        with open(args.out, "wb") as stream:
            stream_puzzles(games, kinds, stream.write)
    else:
        found = collect_puzzles(games, kinds, args.out)
        total = counted(found.total(), "puzzle")
        print(f"{args.out} has {total}: {shares(found)}" if found else f"{args.out} has {total}")
