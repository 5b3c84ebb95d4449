"""`arimaa import`, `arimaa export` and `arimaa info`."""

from __future__ import annotations

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

from arimaa._base import checks
from arimaa._base.types import Termination
from arimaa._cli import common
from arimaa._data import importing
from arimaa._data.dataset import Dataset, collecting, selection_of, written_by
from arimaa._drawing.tables import one_line
from arimaa._explorer import explorer, game_table
from arimaa._explorer.explorer import summary_rows
from arimaa._formats import tagging
from arimaa._games.game import Game
from arimaa._games.reading import GameReader, read_games
from arimaa._shards.shard_writer import ShardWriter


def _open_datasets(args: Namespace) -> Dataset:
    return Dataset(args.folders, errors="skip" if args.skip_damaged else "raise")


def _endings(text: str) -> list[Termination]:
    try:
        return [Termination(name.strip()) for name in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"choose from {', '.join(Termination)}") from None


def _failed_filter(game: Game, args: Namespace) -> str | None:
    """The flag of the first filter that rejects the game. A missing tag fails its filter."""
    players = [
        tagging.Participant.of(game.tags, side)
        for side in (0, 1)
        if args.min_rating is not None or args.players
    ]
    if args.min_rating is not None:
        lowest = min(player.rating or -math.inf for player in players)
        if lowest < args.min_rating:
            return "--min-rating"
    if args.rated and tagging.find(game.tags, "rated").lower() not in ("1", "1.0", "true", "yes"):
        return "--rated"
    kinds = {"humans": {"human"}, "bots": {"bot"}, "mixed": {"human", "bot"}}
    if args.players and {player.kind for player in players} != kinds[args.players]:
        return "--players"
    if args.ending and not (game.outcome and game.outcome.termination in args.ending):
        return "--ending"
    return None


def configure_import(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="archives, move lists or PGN, or folders of them")
    add("--out", required=True, metavar="DIR", help="the dataset to make or add to")
    add("--min-rating", type=int, metavar="N", help="both players are rated at least this")
    add("--rated", action="store_true", help="rated games only")
    add("--players", choices=["humans", "bots", "mixed"], help="who played")
    add("--ending", type=_endings, action="extend", metavar="LIST", help="such as goal,resignation")
    add("--strict", action="store_true", help="stop at a game that does not replay")


def import_command(args: Namespace) -> None:
    """Turn recorded games into a dataset."""
    reader = read_games(args.files, errors="raise" if args.strict else "skip")
    filtered = Counter[str]()
    writer = ShardWriter(args.out)

    def wanted() -> Iterator[Game]:
        for game in reader:
            if failed := _failed_filter(game, args):
                filtered[failed] += 1
            else:
                yield game

    with reader, collecting(writer):
        stored = selection_of(written_by(writer)).parts
        added, empty, again = importing.add_games(wanted(), writer, stored, None)
    print(f"imported {added:,} games; {common.holds(args.out, written_by(writer))}")
    print(f"skipped {reader.skipped:,} that do not read or replay, and {empty:,} without moves")
    if again:
        print(f"left out {again:,} that {args.out} already holds")
    for name, count in filtered.items():
        print(f"left out {count:,} by {name}")


def configure_export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="DIR")
    add("--skip-damaged", action="store_true", help="leave out shards that cannot be read")
    add("--out", metavar="FILE", help="default: standard output")
    add("--format", choices=["moves", "pgn"], help="default: pgn for FILE.pgn, or else moves")
    add("--overwrite", action="store_true", help="replace FILE even if it holds something else")


def export_command(args: Namespace) -> None:
    """Write a dataset's games as text."""
    common.check_target(args.out)
    games = _open_datasets(args).games()
    pgn = args.format == "pgn" if args.format else str(args.out).lower().endswith(".pgn")
    common.write_games(games, args.out, pgn=pgn, overwrite=args.overwrite)


def configure_info(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="PATH", help="recorded games, datasets or saved explorers")
    add("--skip-damaged", action="store_true", help="leave out shards that cannot be read")


def _about(args: Namespace) -> dict[str, Any]:
    paths = checks.paths(args.folders)
    if not all(map(explorer.is_dataset, paths)):
        opened = [explorer.opened(p, "skip" if args.skip_damaged else "raise") for p in paths]
        about = game_table.describe(explorer.table_of(opened, None))
        if skipped := sum(each.skipped for each in opened if isinstance(each, GameReader)):
            about["skipped"] = skipped
        # An empty folder may be a dataset that has none yet.
        if about["games"] or skipped or not all(map(os.path.isdir, paths)):
            return about
    return _open_datasets(args).info()


def info_command(args: Namespace) -> None:
    """Describe recorded games or a dataset."""
    about = _about(args)
    names = (name for name in ("games", "skipped", "rows", "shards") if name in about)
    for name, text in ({name: f"{about[name]:,}" for name in names} | summary_rows(about)).items():
        print(f"{name:9}{one_line(text)}")
    if resigned := about.get("resignations"):
        counts = "{false:,} of {played_out:,} games played out ({false_rate:.1%})"
        print("resigning would have been wrong in", counts.format(**resigned))
