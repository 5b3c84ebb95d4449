"""The `arimaa` command: its arguments, and how it reports errors."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import arimaa
from arimaa import _commands, _player_specs


def _endings(text: str) -> list[arimaa.Termination]:
    try:
        return [arimaa.Termination(name.strip()) for name in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(arimaa.Termination)}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arimaa", description="Play, study and learn Arimaa.")
    parser.add_argument("--version", action="version", version=f"arimaa {arimaa.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], int | None], about: str, more: str = ""
    ) -> Callable[..., Any]:
        added = commands.add_parser(
            name, help=about, description=about, epilog=more, allow_abbrev=False
        )
        added.set_defaults(run=run)
        return added.add_argument

    def plays_games(add: Callable[..., Any]) -> None:
        add("--seed", type=int, metavar="N", help="default: a fresh one")
        add("--start", metavar="FILE", help="positions to begin from: diagrams or short forms")
        add(
            "--max-turns",
            type=int,
            default=400,
            metavar="N",
            help="then score decides (default: 400)",
        )

    def reads_datasets(add: Callable[..., Any]) -> None:
        add("folders", nargs="+", metavar="DIR")
        add("--skip-damaged", action="store_true", help="leave out shards that cannot be read")

    add = command("self-play", _commands.self_play, "record games of the built-in player")
    add("--games", type=int, required=True, metavar="N")
    add("--out", required=True, metavar="DIR", help="the dataset to make or add to")
    add("--simulations", type=int, default=32, metavar="N", help="for each step (default: 32)")
    plays_games(add)
    add("--threads", type=int, metavar="N", help="default: one for each core")

    reads_datasets(command("info", _commands.info, "describe a dataset"))

    add = command("import", _commands.import_games, "turn recorded games into a dataset")
    add("files", nargs="+", metavar="FILE", help="archives, move lists or PGN, or folders of them")
    add("--out", required=True, metavar="DIR", help="the dataset to make or add to")
    add("--min-rating", type=int, metavar="N", help="both players are rated at least this")
    add("--rated", action="store_true", help="rated games only")
    add("--players", choices=["humans", "bots", "mixed"], help="who played")
    add("--ending", type=_endings, action="extend", metavar="LIST", help="such as goal,resignation")
    add("--strict", action="store_true", help="stop at a game that does not replay")

    add = command("export", _commands.export, "write a dataset's games as text")
    reads_datasets(add)
    add("--out", metavar="FILE", help="default: standard output")
    add("--format", choices=["moves", "pgn"], default="moves")

    add = command(
        "match", _commands.match, "play two players against each other", _player_specs.HELP
    )
    add("first", metavar="PLAYER")
    add("second", metavar="PLAYER")
    add("--games", type=int, default=100, metavar="N", help="default: 100")
    plays_games(add)
    add(
        "--move-time",
        type=float,
        default=1.0,
        metavar="SECONDS",
        help="for AEI engines (default: 1)",
    )
    add("--pgn", metavar="FILE", help="write the games here")

    add = command("aei", _commands.aei, "run a player as an AEI engine", _player_specs.HELP)
    add("player", nargs="?", default="search:2048", metavar="PLAYER", help="default: search:2048")
    add("--name", default="arimaa", help="what the engine calls itself")
    add("--seed", type=int, metavar="N", help="default: a fresh one")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status: int = args.run(args) or 0
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KeyboardInterrupt, OSError, ValueError) as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        _say("interrupted" if interrupted else f"error: {error}")
        if hasattr(error, "dataset"):
            _say(f"the games written to {args.out} so far are kept")
        return 130 if interrupted else 1
    return status


def _say(message: str) -> None:
    print(f"arimaa: {message}", file=sys.stderr)
