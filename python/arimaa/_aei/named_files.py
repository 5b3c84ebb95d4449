"""The files that an outside engine's command and options name, on which its play depends."""

from __future__ import annotations

import itertools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence

from arimaa._base import system

# A flag or option such as --log-file. The file that it names is written, and changes in each run.
_LOG_OPTION = re.compile(r"-*log[-_]?(file|path)?(=.*)?", re.IGNORECASE)


def _possible_paths(word: str) -> Iterator[str]:
    """The word and its parts, as in --net=a.bin, engine:a.safetensors or bot.py:Bot."""
    yield word
    yield word.partition("=")[2]
    yield from re.split("[=:,]", word)


def named_files(
    command: Sequence[str], options: Mapping[str, str], cwd: str | None
) -> dict[str, str]:
    """The paths of the program and of the files that it is given, except logs, by their names."""
    program, folder = command[0], cwd or ""
    found = shutil.which(system.program_in(cwd, program))
    files = {program: found} if found else {}
    for label, word in [*itertools.pairwise(command), *options.items()]:
        is_after_log_option = _LOG_OPTION.fullmatch(label) and "=" not in label
        if is_after_log_option or _LOG_OPTION.fullmatch(word) or word.endswith(".log"):
            continue
        for name in _possible_paths(word):
            if os.path.isfile(path := os.path.join(folder, name)):
                files[name] = path
    return files
