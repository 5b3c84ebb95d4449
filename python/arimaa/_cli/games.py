"""`arimaa games`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arimaa._base import checks
from arimaa._base.files import check_ending
from arimaa._cli import common
from arimaa._core import Board
from arimaa._data.storage import SUFFIX
from arimaa._drawing.tables import counted
from arimaa._explorer.explorer import Explorer, save_table
from arimaa._explorer.findings import SHOWN, as_text, table_of_games
from arimaa._records.inputs import read_games_or_positions
from arimaa._records.plies import parse_ply

NAME = "games"
ABOUT = "find games by position, pieces or player, or the moves played in a position"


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
    items = [] if args.position is None else read_games_or_positions(args.position)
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


def run(args: Namespace) -> None:
    limit, board = checks.count("--limit", args.limit, 0), _board(args)
    if args.moves and (args.pieces is not None or args.out):
        raise ValueError("--moves lists moves, and --pieces and --out are for games")
    common.check_target(args.out)
    if args.out:
        check_ending(args.out, "games", ".pgn", ".txt", SUFFIX)
    # An empty explorer refuses a bad question before any file is read.
    Explorer([]).games(board, pieces=args.pieces)
    explorer = Explorer(args.files)
    if args.moves:
        print(as_text(explorer.moves(board or Board(), player=args.player), limit))
        return
    found = explorer.games(board, pieces=args.pieces, player=args.player)
    if not args.out:
        print(as_text(found, limit))
        return
    if args.out.lower().endswith(SUFFIX):
        save_table(table_of_games(found), args.out, overwrite=args.overwrite)
    else:
        is_pgn = args.out.lower().endswith(".pgn")
        games = (game for game, _ in found)
        common.write_games(games, args.out, pgn=is_pgn, overwrite=args.overwrite)
    if not common.is_standard_output(args.out):
        print(f"{args.out} holds {counted(len(found), 'game')}")
