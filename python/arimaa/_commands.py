"""What each subcommand of `arimaa` does."""

from __future__ import annotations

import math
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, redirect_stdout, suppress

import arimaa
from arimaa import Dataset, Game, _importing, _tags
from arimaa._dataset import collecting
from arimaa._player_specs import make_player
from arimaa._positions import read_positions
from arimaa._writer import Writer


def _holds(folder: str, data: Dataset) -> str:
    return f"{folder} holds {data.num_games:,} games in {len(data):,} rows"


def _shares(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {n:,} ({n / sum(counts.values()):.1%})" for name, n in counts.items())


def _open(args: Namespace) -> Dataset:
    return Dataset(args.folders, errors="skip" if args.skip_damaged else "raise")


def _starts(args: Namespace) -> list[arimaa.Board] | None:
    return None if args.start is None else read_positions(args.start)


def _check_target(path: str | None) -> None:
    if path is not None and os.path.isdir(path):
        raise IsADirectoryError(f"{path} is a folder; name a file to write")
    if path is not None and not os.path.isdir(os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(f"there is no folder for {path}")


def _write(games: Iterable[Game], path: str | None, *, pgn: bool) -> None:
    """A file is replaced only once the new one is whole."""
    texts = ((game.pgn() if pgn else str(game)) + "\n" for game in games)
    encoded = (text.encode(errors="backslashreplace") for text in texts)
    if path is None:
        sys.stdout.buffer.writelines(encoded)
        return
    is_device = os.path.exists(path) and not os.path.isfile(path)
    target = path if is_device else f"{os.path.realpath(path)}.{os.getpid()}.tmp"
    try:
        with open(target, "wb") as file:
            file.writelines(encoded)
        if not is_device:
            os.replace(target, os.path.realpath(path))
    finally:
        if not is_device:
            with suppress(FileNotFoundError):
                os.remove(target)


def self_play(args: Namespace) -> None:
    data = arimaa.self_play(
        games=args.games,
        out=args.out,
        simulations=args.simulations,
        seed=args.seed,
        start=_starts(args),
        max_turns=args.max_turns,
        threads=args.threads,
    )
    print(f"played {args.games:,} games; {_holds(args.out, data)}")


def info(args: Namespace) -> None:
    about = _open(args).info()
    for name in ("games", "rows", "shards"):
        print(f"{name:9}{about[name]:,}")
    if about["games"]:
        print(f"results  {_shares(about['winners'])}")
        print(f"endings  {_shares(about['endings'])}")
        lengths = ", ".join(f"{name} {round(n, 1):g}" for name, n in about["plies"].items())
        print(f"lengths  {lengths} plies")


def _failed_filter(game: Game, args: Namespace) -> str | None:
    """A game that lacks the tag for a filter fails it."""

    def both(*pairs: tuple[str, str]) -> list[str]:
        return [_tags.find(game.tags, *names).lower() for names in pairs]

    ratings = map(_tags.number, both(("wrating", "whiteelo"), ("brating", "blackelo")))
    if args.min_rating is not None and min(r or -math.inf for r in ratings) < args.min_rating:
        return "--min-rating"
    if args.rated and _tags.find(game.tags, "rated").lower() not in ("1", "1.0", "true", "yes"):
        return "--rated"
    kinds = {kind[:1] for kind in both(("wtype", "whitetype"), ("btype", "blacktype"))}
    if (
        args.players
        and kinds != {"humans": {"h"}, "bots": {"b"}, "mixed": {"h", "b"}}[args.players]
    ):
        return "--players"
    if args.ending and not (game.outcome and game.outcome.termination in args.ending):
        return "--ending"
    return None


def import_games(args: Namespace) -> None:
    reader = arimaa.read_games(args.files, errors="raise" if args.strict else "skip")
    filtered = Counter[str]()

    def wanted() -> Iterator[Game]:
        for game in reader:
            if failed := _failed_filter(game, args):
                filtered[failed] += 1
            else:
                yield game

    writer = Writer(args.out)
    with reader, collecting(writer):
        added, empty = _importing.add_games(wanted(), writer, None)
    print(f"imported {added:,} games; {_holds(args.out, Dataset._written_by(writer))}")
    print(f"skipped {reader.skipped:,} that do not read or replay, and {empty:,} without moves")
    for name, count in filtered.items():
        print(f"left out {count:,} by {name}")


def export(args: Namespace) -> None:
    _check_target(args.out)
    _write(_open(args).games(), args.out, pgn=args.format == "pgn")


def match(args: Namespace) -> None:
    _check_target(args.pgn)
    with (
        closing(make_player(args.first, args.move_time)) as first,
        closing(make_player(args.second, args.move_time)) as second,
    ):
        try:
            result = arimaa.play_match(
                first,
                second,
                args.games,
                seed=args.seed,
                start=_starts(args),
                max_turns=args.max_turns,
            )
        except BaseException as error:
            if args.pgn and (finished := getattr(error, "games", None)):
                _write(finished, args.pgn, pgn=True)
            raise
    print(result)
    print(f"endings: {_shares(Counter(g.outcome.termination for g in result.games if g.outcome))}")
    for reason, count in Counter(game.tags.get("Reason") for game in result.games).items():
        if reason:
            print(f"{count} forfeited: {reason}")
    if args.pgn:
        _write(result.games, args.pgn, pgn=True)


def aei(args: Namespace) -> int:
    with redirect_stdout(sys.stderr):
        player = make_player(args.player)
    with closing(player):
        return arimaa.serve_aei(player, name=args.name, seed=args.seed)
