"""`arimaa match` and `arimaa tournament`."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

from arimaa._cli import common, player_names
from arimaa._drawing.tables import shares
from arimaa._games.game import Game
from arimaa._matches.config import MatchConfig
from arimaa._matches.match import run_match
from arimaa._matches.tournament import run_tournament
from arimaa._players.asking import closing, name_of
from arimaa._players.players import Player


def _add_match_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--games", type=int, default=100, metavar="N", help="for each two players (default: 100)")
    common.add_game_arguments(parser)
    timed = "for AEI engines (default: 1)"
    add("--move-time", type=common.seconds, default=1.0, metavar="SECONDS", help=timed)
    add("--time-control", metavar="TC", help="a clock for all players, such as 2s/10s")
    add("--concurrency", type=int, metavar="N", help="games at once, each with its own engines")
    add("--out", metavar="FILE", help="add each game to this PGN file, and resume from it")
    common.add_resume_argument(parser)


def _match_config(args: Namespace) -> MatchConfig:
    common.check_target(args.out)
    return MatchConfig(
        games=args.games,
        seed=args.seed,
        start=common.starts(args),
        max_turns=args.max_turns,
        time_control=args.time_control,
        concurrency=args.concurrency,
        resume=args.resume,
        errors_forfeit=True,
    )


def _print_endings(games: Sequence[Game]) -> None:
    endings = Counter(str(game.outcome.termination) for game in games if game.outcome)
    print(f"endings: {shares(endings)}")
    forfeits = (game for game in games if game.outcome and game.outcome.termination == "forfeit")
    for reason, count in Counter(game.tags.get("Reason") for game in forfeits).items():
        print(f"{count} forfeited: {reason}")


def configure_match(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("first", metavar="PLAYER")
    add("second", metavar="PLAYER")
    _add_match_arguments(parser)
    add("--names", nargs=2, metavar="NAME", help="what to call the players")
    test = "stop once the first player's lead is clearly nearer one of these"
    add("--sprt", type=float, nargs=2, metavar=("ELO0", "ELO1"), help=test)


def match_command(args: Namespace) -> None:
    """Play two players against each other."""
    config = _match_config(args)
    specs = args.first, args.second
    with ExitStack() as stack:
        players = [
            stack.enter_context(closing(player_names.make_player(s, args.move_time))) for s in specs
        ]
        shown = set(map(name_of, players))
        typed = list(map(player_names.without_arguments, specs, players))
        names = args.names or (typed if len(shown) < len(set(typed)) else None)
        result, resumed = run_match(players, names, config, args.sprt, args.out, None)
    print(result)
    _print_endings(result.games)
    if not math.isnan(sum(result.seconds)):
        print("processor time:", " to ".join(f"{seconds:,.1f} s" for seconds in result.seconds))
    if resumed:
        print(f"{resumed:,} of the games were in {args.out} already")


def configure_tournament(parser: ArgumentParser) -> None:
    parser.epilog = player_names.HELP
    add = parser.add_argument
    add("players", nargs="+", metavar="[NAME=]PLAYER")
    _add_match_arguments(parser)
    add("--gauntlet", metavar="NAME", help="only this player meets the others")
    add("--anchor", metavar="NAME", help="whose rating is 0 (default: greedy, or else the last)")


def tournament_command(args: Namespace) -> None:
    """Play several players against each other, and rate them."""
    config, entries = _match_config(args), {}
    for given in args.players:
        named = re.fullmatch(r"([^=:/\\]+)=(.+)", given)
        name, spec = named.groups() if named else (given, given)
        if name in entries:
            raise ValueError(f"two players are called {name}; name one with NAME={spec}")
        entries[name] = named, player_names.loader(spec, args.move_time)
    with ExitStack() as stack:
        players, names = dict[str, Player](), dict[str, str]()
        for typed, (named, load) in entries.items():
            player = stack.enter_context(closing(load()))
            name = typed if named else player_names.without_arguments(typed, player)
            if name in players or (name != typed and name in entries):
                name = f"{name} ({len(players) + 1})"
            players[name], names[typed] = player, name
        gauntlet, anchor = (names.get(typed, typed) for typed in (args.gauntlet, args.anchor))
        table = run_tournament(players, gauntlet, anchor, config, args.out, None)
    print(table)
    _print_endings(table.games)
