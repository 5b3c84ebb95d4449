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
from arimaa._cli import (
    aei,
    analyse,
    export,
    games,
    import_games,
    info,
    match,
    play,
    puzzles,
    self_play,
    solve,
    tournament,
    train,
)
from arimaa._drawing.tables import one_line

_COMMANDS = (
    self_play,
    train,
    info,
    games,
    import_games,
    export,
    play,
    analyse,
    puzzles,
    solve,
    match,
    tournament,
    aei,
)
_OUR_PACKAGES = {"arimaa", "numpy", "onnxruntime", "psutil", "pyarrow", "tqdm"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="arimaa", description="Play, study and learn Arimaa.")
    parser.add_argument(
        "--version", action="version", version=f"arimaa {_core.VERSION} ({_core.SIMD})"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        added = commands.add_parser(
            command.NAME,
            aliases=getattr(command, "ALIASES", ()),
            help=command.ABOUT,
            description=command.ABOUT,
            allow_abbrev=False,
        )
        added.set_defaults(run=command.run)
        command.configure(added)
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
