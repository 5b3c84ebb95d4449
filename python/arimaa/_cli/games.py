"""`arimaa games`."""

from __future__ import annotations

import itertools
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from arimaa._base import checks
from arimaa._base.files import check_ending
from arimaa._cli import common
from arimaa._core import Board
from arimaa._drawing.tables import counted
from arimaa._explorer import explorer
from arimaa._explorer.explorer import Explorer, save_table
from arimaa._explorer.findings import SHOWN, as_text, game_numbers, table_of_games
from arimaa._formats.plies import parse_ply
from arimaa._games.game import Game
from arimaa._games.reading import GameReader
from arimaa._shards.storage import SUFFIX

_BATCH_GAMES = 2**10


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="recorded games, datasets or saved explorers")
    add("--player", metavar="NAME", help="this player's games or moves")
    add("--pieces", help='games in which these stand on the board, such as "ma3 Eb3"')
    position = "games that reach this position, or this game's last; - is standard input"
    add("--position", metavar="FILE", help=position)
    add("--ply", type=parse_ply, help="of that game, the position before a move such as 12g")
    moves = "list the moves played in the position instead, or without one gold's set-ups"
    add("--moves", action="store_true", help=moves)
    add("--limit", type=int, default=SHOWN, metavar="N", help="lines (default: %(default)s)")
    out = "write all the games found: FILE.pgn, FILE.txt, or FILE.parquet to search again quickly"
    add("--out", metavar="FILE", help=out)
    add("--overwrite", action="store_true", help="replace FILE even if it holds something else")


def _board(args: Namespace) -> Board | None:
    """The board of `--position` and `--ply`."""
    items = [] if args.position is None else common.read_input(args.position)
    if len(items) > 1:
        raise ValueError(f"--position takes one game or position; {args.position} has {len(items)}")
    if not items or isinstance(items[0], Board):
        if args.ply is not None:
            raise ValueError("--ply needs a game as the --position")
        return items[0] if items else None  # type: ignore[return-value]
    try:
        return items[0].board(-1 if args.ply is None else args.ply)
    except IndexError as error:
        raise ValueError(f"{args.position}: {error}") from None


def _whole_games(source: Any, question: dict[str, Any]) -> Iterator[Game]:
    """The games found in one source. Recorded games keep the tag that an explorer leaves out."""
    if not isinstance(source, GameReader):
        yield from (game for game, _ in Explorer([source]).games(**question))
        return
    while batch := list(itertools.islice(source, _BATCH_GAMES)):
        found = Explorer(batch, progress=False).games(**question)
        yield from (batch[number] for number in game_numbers(found))


def _write_text(args: Namespace, question: dict[str, Any]) -> None:
    common.check_not_input(args.out, args.files)
    opened, count = [*map(explorer.opened, args.files)], itertools.count()
    found = (game for source in opened for game in _whole_games(source, question))
    games = (game for game, _ in zip(found, count, strict=False))
    is_pgn = args.out.lower().endswith(".pgn")
    common.write_games(games, args.out, pgn=is_pgn, overwrite=args.overwrite)
    if not common.is_standard_output(args.out):
        print(f"{args.out} holds {counted(next(count), 'game')}")


def run(args: Namespace) -> None:
    """Find games by position, pieces or player, or the moves played in a position."""
    limit, board = checks.count("--limit", args.limit, 0), _board(args)
    if args.moves and (args.pieces is not None or args.out):
        raise ValueError("--moves lists moves, and --pieces and --out are for games")
    common.check_target(args.out)
    if args.out:
        check_ending(args.out, "games", ".pgn", ".txt", SUFFIX)
    # An empty explorer refuses a bad question before any file is read.
    Explorer([]).games(board, pieces=args.pieces)
    question = {"board": board, "pieces": args.pieces, "player": args.player}
    if args.moves:
        print(as_text(Explorer(args.files).moves(board or Board(), player=args.player), limit))
    elif not args.out:
        print(as_text(Explorer(args.files).games(**question), limit))
    elif args.out.lower().endswith(SUFFIX):
        table = table_of_games(Explorer(args.files).games(**question))
        save_table(table, args.out, overwrite=args.overwrite)
        print(f"{args.out} holds {counted(len(table), 'game')}, without an archive's `events` tags")
    else:
        _write_text(args, question)
