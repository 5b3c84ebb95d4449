"""`arimaa export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arimaa._cli import common

NAME = "export"
ABOUT = "write a dataset's games as text"


def configure(parser: ArgumentParser) -> None:
    common.add_dataset_arguments(parser)
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    parser.add_argument("--format", choices=["moves", "pgn"], default="moves")


def run(args: Namespace) -> None:
    common.check_target(args.out)
    common.write_games(common.open_datasets(args).games(), args.out, pgn=args.format == "pgn")
