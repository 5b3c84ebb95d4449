"""What differs on Windows, for pipes and for starting programs. `files.py` has that of files."""

from __future__ import annotations

import errno
import os
import shlex
import sys
from typing import Any

IS_WINDOWS = sys.platform == "win32"
# `subprocess` has this name only on Windows.
_CREATE_NEW_PROCESS_GROUP = 0x200


def is_closed_pipe(error: BaseException) -> bool:
    """Whether a write failed as its reader has gone. Windows calls that an invalid argument."""
    is_invalid = (
        isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    )
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_invalid)


def split_command(command: str) -> list[str]:
    """A command's words. On Windows only double quotes join, and a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if IS_WINDOWS:
        lexer.quotes, lexer.escape = '"', ""
    return list(lexer)


def program_in(folder: str | None, program: str) -> str:
    """What to start for a program that is to run in `folder`. Windows would not look there."""
    if folder is None or not (IS_WINDOWS or os.path.dirname(program)):
        return program
    path = os.path.abspath(os.path.join(folder, program))
    candidates = [path, f"{path}.exe"] if IS_WINDOWS else [path]
    return next(filter(os.path.isfile, candidates), program)


def own_process_group() -> dict[str, Any]:
    """The options of `Popen` that keep the terminal's Ctrl-C from a child."""
    if IS_WINDOWS:
        return {"creationflags": _CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}
