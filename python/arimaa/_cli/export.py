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
    parser.add_argument(
        "--overwrite", action="store_true", help="replace FILE even if it holds something else"
    )


def run(args: Namespace) -> None:
    common.check_target(args.out)
    games = common.open_datasets(args).games()
    common.write_games(games, args.out, pgn=args.format == "pgn", overwrite=args.overwrite)
