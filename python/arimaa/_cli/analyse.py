"""`arimaa analyse`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from arimaa._base.files import write_whole
from arimaa._cli import common
from arimaa._cli.player_names import load_evaluator
from arimaa._core import Board
from arimaa._drawing.tables import counted
from arimaa._records import comments
from arimaa._records.game import Game
from arimaa._records.inputs import read_games_or_positions
from arimaa._records.positions import is_piece_list
from arimaa._searchers.engine import DEFAULT_TIME, Engine
from arimaa._searchers.reviewing import annotate_into

NAME = "analyse"
ABOUT = "print the best lines of a position, or annotate a game"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    source = 'positions or games, - for standard input, or a position such as "g [...]"'
    add("file", metavar="FILE", help=source)
    add("--time", type=float, metavar="SECONDS", help="for each position (default: 1)")
    add("--nodes", type=int, metavar="N", help="a limit in place of that default")
    add("--lines", type=int, default=3, metavar="N", help="default: 3")
    add("--ply", type=int, metavar="N", help="of a game, the position after so many moves")
    target = "annotate the games into this PGN file, and resume from it; or one into FILE.html"
    add("--out", metavar="FILE", help=target)
    add("--network", metavar="FILE", help="default: builtin")
    add("--threads", type=int, default=1, metavar="N", help="default: 1")
    common.add_resume_argument(parser)


def _read(name: str) -> list[Board] | list[Game]:
    if ("[" in name or is_piece_list(name)) and not os.path.exists(name):
        return [Board.parse(name)]
    return read_games_or_positions(name)


def _board(item: Board | Game, ply: int | None) -> Board:
    try:
        return item if isinstance(item, Board) else item.board(-1 if ply is None else ply)
    except IndexError:
        raise ValueError(f"--ply {ply} is beyond the game's {len(item.moves)} moves") from None


def _annotate(engine: Engine, games: list[Game], out: str, *, resume: bool) -> None:
    done, earlier = annotate_into(engine, games, out, resume=resume)
    mistakes = sum("?" in note.mark for game in done for note in game.annotations)
    marked = counted(mistakes, "marked mistake")
    print(f"{out} has {counted(len(games), 'annotated game')}, with {marked}")
    if earlier:
        print(f"{earlier:,} of the games were in {out} already")


def _write_page(engine: Engine, games: list[Game], out: str) -> None:
    if len(games) > 1:
        raise ValueError(f"a page holds one game, and the input has {len(games):,}; write PGN")
    common.check_new_file(out)
    annotated = engine.annotate(games[0])
    common.check_new_file(out)
    write_whole(out, annotated.html().encode())
    print(f"{out} has the review", comments.prose(annotated.comment), sep="\n")


def run(args: Namespace) -> None:
    common.check_target(args.out)
    time = DEFAULT_TIME if args.time is None else args.time
    engine = Engine(load_evaluator(args.network), time, args.nodes, args.threads)
    items = _read(args.file)
    if args.out is not None:
        games = [item for item in items if isinstance(item, Game)]
        if args.ply is not None or not games:
            raise ValueError("--out annotates whole games, not positions")
        if args.out.lower().endswith((".html", ".htm")):
            _write_page(engine, games, args.out)
        elif common.is_stream(args.out):
            common.write_games(map(engine.annotate, games), args.out, pgn=True)
        elif Path(args.out).resolve().is_relative_to(Path(args.file).resolve()):
            raise ValueError(f"{args.out} is part of the input; choose another file")
        else:
            _annotate(engine, games, args.out, resume=args.resume)
        return
    for item in items:
        if isinstance(item, Game) and item.outcome and args.ply is None:
            common.write_games([engine.annotate(item)], None, pgn=True)
            continue
        board = _board(item, args.ply)
        print(board)
        print(board.outcome() or engine.analyse(board, lines=args.lines), end="\n\n", flush=True)
