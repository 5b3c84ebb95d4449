"""Arguments and output that several commands share."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Sequence

from arimaa._base.files import replacing
from arimaa._core import Board
from arimaa._data.dataset import Dataset
from arimaa._play.options import MAX_TURNS
from arimaa._records.game import Game
from arimaa._records.positions import read_positions


def add_game_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="default: a fresh one")
    add("--start", metavar="FILE", help="positions to begin from: diagrams or short forms")
    limit = "then score decides (default: %(default)s)"
    add("--max-turns", type=int, default=MAX_TURNS, metavar="N", help=limit)


def add_match_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--games", type=int, default=100, metavar="N", help="for each two players (default: 100)")
    add_game_arguments(parser)
    timed = "for AEI engines (default: 1)"
    add("--move-time", type=float, default=1.0, metavar="SECONDS", help=timed)
    add("--time-control", metavar="TC", help="a clock for all players, such as 2s/10s")
    add("--concurrency", type=int, metavar="N", help="games at once, each with its own engines")
    add("--out", metavar="FILE", help="add each game to this PGN file, and resume from it")


def print_endings(games: Sequence[Game]) -> None:
    endings = Counter(str(game.outcome.termination) for game in games if game.outcome)
    print(f"endings: {shares(endings)}")
    forfeits = (game for game in games if game.outcome and game.outcome.termination == "forfeit")
    for reason, count in Counter(game.tags.get("Reason") for game in forfeits).items():
        print(f"{count} forfeited: {reason}")


def add_dataset_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR")
    add("--skip-damaged", action="store_true", help="leave out shards that cannot be read")


def holds(folder: str, data: Dataset) -> str:
    return f"{folder} holds {data.num_games:,} games in {len(data):,} rows"


def shares(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {n:,} ({n / sum(counts.values()):.1%})" for name, n in counts.items())


def open_datasets(args: Namespace) -> Dataset:
    return Dataset(args.folders, errors="skip" if args.skip_damaged else "raise")


def starts(args: Namespace) -> list[Board] | None:
    return None if args.start is None else read_positions(args.start)


def check_target(path: str | None) -> None:
    if path is not None and os.path.isdir(path):
        raise IsADirectoryError(f"{path} is a folder; name a file to write")
    if path is not None and not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(f"there is no folder for {path}")


def write_games(games: Iterable[Game], path: str | None, *, pgn: bool) -> None:
    """A file is replaced only once the new one is whole."""
    texts = ((game.pgn() if pgn else str(game)) + "\n" for game in games)
    encoded = (text.encode(errors="backslashreplace") for text in texts)
    if path is None:
        sys.stdout.buffer.writelines(encoded)
        return
    with replacing(path) as file:
        file.writelines(encoded)
