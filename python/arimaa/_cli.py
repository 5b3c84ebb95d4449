"""The `arimaa` command."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence

import arimaa
from arimaa._positions import read_positions


def _describe(data: arimaa.Dataset) -> None:
    info = data.info()
    print(f"games    {info['games']:,}")
    print(f"rows     {info['rows']:,}")
    print(f"shards   {info['shards']:,}")
    if info["games"]:
        for title, counts in [("results", info["winners"]), ("endings", info["endings"])]:
            shares = (f"{name} {n:,} ({n / info['games']:.1%})" for name, n in counts.items())
            print(f"{title}  {', '.join(shares)}")
        lengths = ", ".join(f"{name} {round(n, 1):g}" for name, n in info["plies"].items())
        print(f"lengths  {lengths} plies")


def _self_play(args: argparse.Namespace) -> None:
    data = arimaa.self_play(
        games=args.games,
        out=args.out,
        simulations=args.simulations,
        seed=args.seed,
        start=None if args.start is None else read_positions(args.start),
        max_turns=args.max_turns,
        threads=args.threads,
    )
    print(
        f"played {args.games:,} games; {args.out} holds {data.num_games:,}, in {len(data):,} rows"
    )


def _open(args: argparse.Namespace) -> arimaa.Dataset:
    return arimaa.Dataset(args.folders, errors="skip" if args.skip_damaged else "raise")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arimaa", description="Play, study and learn Arimaa.")
    parser.add_argument("--version", action="version", version=f"arimaa {arimaa.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, run: Callable[[argparse.Namespace], None], about: str
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        added.set_defaults(run=run)
        return added

    def takes_datasets(added: argparse.ArgumentParser) -> None:
        added.add_argument("folders", nargs="+", metavar="DIR")
        added.add_argument("--skip-damaged", action="store_true", help="leave out bad shards")

    add = command("self-play", _self_play, "record games of the built-in player").add_argument
    add("--games", type=int, required=True, metavar="N")
    add("--out", required=True, metavar="DIR", help="the dataset to make or add to")
    add("--simulations", type=int, default=32, metavar="N", help="per step (default: 32)")
    add("--seed", type=int, metavar="N", help="default: a fresh one, which the dataset records")
    add("--start", metavar="FILE", help="positions to begin from: diagrams or short forms")
    add(
        "--max-turns", type=int, default=400, metavar="N", help="then judge by score (default: 400)"
    )
    add("--threads", type=int, metavar="N", help="default: one for each core")

    takes_datasets(command("info", lambda args: _describe(_open(args)), "describe a dataset"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            args.run(args)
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
    return 0


def _say(message: str) -> None:
    print(f"arimaa: {message}", file=sys.stderr)
