"""`arimaa import`."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from collections.abc import Iterator

from arimaa._base.types import Termination
from arimaa._cli import common
from arimaa._data import importing
from arimaa._data.dataset import collecting, selection_of, written_by
from arimaa._formats import tagging
from arimaa._games.game import Game
from arimaa._games.reading import read_games
from arimaa._shards.shard_writer import ShardWriter

NAME = "import"
ABOUT = "turn recorded games into a dataset"


def _endings(text: str) -> list[Termination]:
    try:
        return [Termination(name.strip()) for name in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"choose from {', '.join(Termination)}") from None


def _failed_filter(game: Game, args: Namespace) -> str | None:
    """The flag of the first filter that rejects the game. A missing tag fails its filter."""
    players = [
        tagging.Seat.of(game.tags, side)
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


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="archives, move lists or PGN, or folders of them")
    add("--out", required=True, metavar="DIR", help="the dataset to make or add to")
    add("--min-rating", type=int, metavar="N", help="both players are rated at least this")
    add("--rated", action="store_true", help="rated games only")
    add("--players", choices=["humans", "bots", "mixed"], help="who played")
    add("--ending", type=_endings, action="extend", metavar="LIST", help="such as goal,resignation")
    add("--strict", action="store_true", help="stop at a game that does not replay")


def run(args: Namespace) -> None:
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
