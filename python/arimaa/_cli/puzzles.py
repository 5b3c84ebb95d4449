"""`arimaa puzzles`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import chain

from arimaa._cli import common
from arimaa._drawing.tables import shares
from arimaa._puzzles.files import puzzles_text, write_puzzles
from arimaa._puzzles.finding import find_puzzles
from arimaa._puzzles.puzzle import TASKS
from arimaa._records.reading import read_games

NAME = "puzzles"
ABOUT = "find the puzzles in recorded games"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="GAMES", help="files or folders; - is standard input")
    add("--out", default="-", metavar="FILE", help="a new table (default: standard output)")
    add("--kind", action="append", choices=list(TASKS), help="only this kind; it may be repeated")


def run(args: Namespace) -> None:
    common.check_new_file(args.out)
    games = chain.from_iterable([read_games(name) for name in args.files])
    puzzles = find_puzzles(games, args.kind)
    if common.is_standard_output(args.out):
        sys.stdout.buffer.write(puzzles_text(puzzles))
        return
    write_puzzles(puzzles, args.out)
    kinds = shares(Counter(puzzle.kind for puzzle in puzzles))
    print(f"{args.out} has {len(puzzles):,} puzzles{kinds and ': '}{kinds}")
