"""`arimaa export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arimaa._cli import common

NAME = "export"
ABOUT = "write a dataset's games as text"


def configure(parser: ArgumentParser) -> None:
    common.add_dataset_arguments(parser)
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--format", choices=["moves", "pgn"], help="default: pgn for FILE.pgn, or else moves"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace FILE even if it holds something else"
    )


def run(args: Namespace) -> None:
    common.check_target(args.out)
    games = common.open_datasets(args).games()
    pgn = args.format == "pgn" if args.format else str(args.out).lower().endswith(".pgn")
    common.write_games(games, args.out, pgn=pgn, overwrite=args.overwrite)
