"""`arimaa match`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import closing

from arimaa._cli import common, player_names
from arimaa._cli.player_names import make_player
from arimaa._play.match import play_match

NAME = "match"
ABOUT = "play two players against each other"


def configure(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("first", metavar="PLAYER")
    add("second", metavar="PLAYER")
    add("--games", type=int, default=100, metavar="N", help="default: 100")
    common.add_game_arguments(parser)
    timed = "for AEI engines (default: 1)"
    add("--move-time", type=float, default=1.0, metavar="SECONDS", help=timed)
    add("--pgn", metavar="FILE", help="write the games here")


def run(args: Namespace) -> None:
    common.check_target(args.pgn)
    with (
        closing(make_player(args.first, args.move_time)) as first,
        closing(make_player(args.second, args.move_time)) as second,
    ):
        try:
            result = play_match(
                first,
                second,
                args.games,
                seed=args.seed,
                start=common.starts(args),
                max_turns=args.max_turns,
            )
        except BaseException as error:
            if args.pgn and (finished := getattr(error, "games", None)):
                common.write_games(finished, args.pgn, pgn=True)
            raise
    print(result)
    endings = Counter(str(game.outcome.termination) for game in result.games if game.outcome)
    print(f"endings: {common.shares(endings)}")
    for reason, count in Counter(game.tags.get("Reason") for game in result.games).items():
        if reason:
            print(f"{count} forfeited: {reason}")
    if args.pgn:
        common.write_games(result.games, args.pgn, pgn=True)
