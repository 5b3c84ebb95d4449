"""Choosing the command, and reporting its errors."""

from __future__ import annotations

import argparse
import io
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress

from arimaa import _core
from arimaa._base.signals import Terminated, stopping_like_ctrl_c
from arimaa._base.system import is_closed_pipe
from arimaa._cli import aei, analyse, datasets, games, matches, play, puzzles, self_play, train
from arimaa._drawing.tables import one_line

# For each command, the function that adds its arguments, and the one that runs it. The docstring
# of the second is the command's line in the help.
_COMMANDS = {
    "self-play": (self_play.configure, self_play.run),
    "train": (train.configure, train.run),
    "info": (datasets.configure_info, datasets.info_command),
    "games": (games.configure, games.run),
    "import": (datasets.configure_import, datasets.import_command),
    "export": (datasets.configure_export, datasets.export_command),
    "play": (play.configure, play.run),
    "analyse": (analyse.configure, analyse.run),
    "puzzles": (puzzles.configure_puzzles, puzzles.puzzles_command),
    "solve": (puzzles.configure_solve, puzzles.solve_command),
    "match": (matches.configure_match, matches.match_command),
    "tournament": (matches.configure_tournament, matches.tournament_command),
    "aei": (aei.configure, aei.run),
}
_OUR_PACKAGES = {"arimaa", "numpy", "onnxruntime", "psutil", "pyarrow", "tqdm"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arimaa", description="Play, study and learn Arimaa.")
    parser.add_argument(
        "--version", action="version", version=f"arimaa {_core.VERSION} ({_core.SIMD})"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (configure, run) in _COMMANDS.items():
        aliases = ["analyze"] if name == "analyse" else []
        added = commands.add_parser(
            name, aliases=aliases, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        added.set_defaults(run=run)
        configure(added)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The name of a folder or a player may be anything, and the terminal may take only ASCII.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(argv)
    try:
        with stopping_like_ctrl_c(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status: int = args.run(args) or 0
            sys.stdout.flush()
    except (KeyboardInterrupt, OSError, ValueError, FloatingPointError, MemoryError) as error:
        if is_closed_pipe(error):
            # A reader such as `head` has gone. Without this, Python reports it again on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        interrupted = isinstance(error, KeyboardInterrupt)
        if not interrupted and _is_from_users_code(error):
            traceback.print_exception(error)
        _say("interrupted" if interrupted else f"error: {str(error) or 'out of memory'}")
        if hasattr(error, "dataset"):
            _say(f"the games written to {args.out} so far are kept")
        with suppress(OSError):
            if partial := getattr(error, "match", None) or getattr(error, "tournament", None):
                print(partial, flush=True)
        if isinstance(error, Terminated):
            return 128 + int(error.args[0])
        return 130 if interrupted else 1
    return status


def _is_from_users_code(error: BaseException) -> bool:
    """Whether the error passed through a module other than ours and those that we call."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    packages = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame in frames}
    return bool(packages - _OUR_PACKAGES - sys.stdlib_module_names)


def _say(message: str) -> None:
    """Prints to standard error, unless that is gone, as after a hang-up."""
    with suppress(OSError):
        print(*map(one_line, f"arimaa: {message}".split("\n")), sep="\n", file=sys.stderr)
