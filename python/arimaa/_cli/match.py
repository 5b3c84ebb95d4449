"""`arimaa match`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from typing import IO

from arimaa._cli import common, player_names
from arimaa._cli.player_names import make_player
from arimaa._matches.match import run_match
from arimaa._matches.terms import Terms
from arimaa._play.players import name_of
from arimaa._records.game import Game

NAME = "match"
ABOUT = "play two players against each other"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("first", metavar="PLAYER")
    add("second", metavar="PLAYER")
    common.add_match_arguments(parser)
    add("--names", nargs=2, metavar="NAME", help="what to call the players")
    test = "stop once the first player's lead is clearly nearer one of these"
    add("--sprt", type=float, nargs=2, metavar=("ELO0", "ELO1"), help=test)
    add("--pgn", metavar="FILE", help="write the games here, in place of what it holds")


def run(args: Namespace) -> None:
    for path in (args.pgn, args.out):
        common.check_target(path)
    if args.pgn and args.out:
        raise ValueError("give --out or --pgn, not both")
    terms = Terms(
        args.games,
        args.seed,
        common.starts(args),
        args.max_turns,
        args.time_control,
        args.concurrency,
    )
    played = list[Game]()
    specs, opened = (args.first, args.second), list[IO[bytes]]()
    is_file = args.pgn and (os.path.isfile(args.pgn) or not os.path.exists(args.pgn))
    try:
        with ExitStack() as stack:

            def save(game: Game) -> None:
                """Until the file is written in order, at the end. The old one stays till now."""
                played.append(game)
                if not is_file:
                    return
                if not opened:
                    opened.append(stack.enter_context(open(args.pgn, "wb")))
                opened[0].write(f"{game.pgn()}\n".encode(errors="backslashreplace"))
                opened[0].flush()

            players = [stack.enter_context(closing(make_player(s, args.move_time))) for s in specs]
            shown = [name_of(player) for player in players]
            names = args.names or (specs if shown[0] == shown[1] and specs[0] != specs[1] else None)
            result = run_match(players, names, terms, args.sprt, args.out, None, save)
    except BaseException as error:
        if args.pgn and not is_file and (finished := getattr(error, "games", None)):
            common.write_games(finished, args.pgn, pgn=True)
        raise
    print(result)
    common.print_endings(result.games)
    if earlier := len(result.games) - len(played):
        print(f"{earlier:,} of the games were in {args.out} already")
    if args.pgn:
        common.write_games(result.games, args.pgn, pgn=True)
