"""`arimaa analyse`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from arimaa._base.errors import ParseError
from arimaa._cli import common
from arimaa._cli.player_names import load_evaluator
from arimaa._core import Board
from arimaa._play.engine import DEFAULT_TIME, Engine
from arimaa._records.game import Game
from arimaa._records.positions import NO_POSITION, read_positions
from arimaa._records.reading import read_games

NAME = "analyse"
ABOUT = "print the best lines of a position, or annotate a game"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help='positions or games, or a short form such as "g [...]"')
    add("--time", type=float, metavar="SECONDS", help="for each position (default: 1)")
    add("--nodes", type=int, metavar="N", help="a limit in place of that default")
    add("--lines", type=int, default=3, metavar="N", help="default: 3")
    add("--ply", type=int, metavar="N", help="of a game, the position after so many moves")
    add("--out", metavar="FILE", help="annotate the games, and write them here as PGN")
    add("--network", metavar="FILE", help="default: builtin")
    add("--threads", type=int, default=1, metavar="N", help="default: 1")


def _read(name: str) -> list[Board] | list[Game]:
    if "[" in name and not os.path.exists(name):
        return [Board.parse(name)]
    try:
        games = list(read_games(name, errors="raise"))
        if any(game.moves for game in games):
            return games
    except ParseError as as_games:
        try:
            return read_positions(name)
        except ParseError as error:
            raise as_games if error.message == NO_POSITION else error from None
    return read_positions(name)


def _board(item: Board | Game, ply: int | None) -> Board:
    try:
        return item if isinstance(item, Board) else item.board(-1 if ply is None else ply)
    except IndexError:
        raise ValueError(f"--ply {ply} is beyond the game's {len(item.moves)} moves") from None


def _annotate(engine: Engine, games: list[Game], out: str) -> None:
    """If it is stopped, the games that it has not reached are written as they were."""
    done: list[Game] = []
    try:
        for game in games:
            done.append(engine.annotate(game))
    finally:
        if done:
            common.write_games([*done, *games[len(done) :]], out, pgn=True)
    marks = sum("?" in note.mark for game in done for note in game.annotations)
    print(f"{out} has {len(done):,} annotated games, with {marks:,} moves marked as mistakes")


def run(args: Namespace) -> None:
    common.check_target(args.out)
    time = DEFAULT_TIME if args.time is None else args.time
    engine = Engine(load_evaluator(args.network), time, args.nodes, args.threads)
    items = _read(args.file)
    if args.out is not None:
        if args.ply is not None or not (
            games := [item for item in items if isinstance(item, Game)]
        ):
            raise ValueError("--out annotates whole games, not positions")
        _annotate(engine, games, args.out)
        return
    for item in items:
        if isinstance(item, Game) and item.outcome and args.ply is None:
            print(engine.annotate(item).pgn(), flush=True)
            continue
        board = _board(item, args.ply)
        print(board)
        print(board.outcome() or engine.analyse(board, lines=args.lines), end="\n\n", flush=True)
