"""Measurements in a fresh process, which may use another instruction set or another release."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import arimaa

_CALL = """
import pickle, sys, arimaa, work
name, shorts, arguments = pickle.load(sys.stdin.buffer)
print(getattr(work, name)([arimaa.Board.parse(short) for short in shorts], *arguments))
"""


def measured(
    function: Callable[..., float], boards: list[arimaa.Board], *arguments: Any, **variables: str
) -> float:
    """A function of `work.py`, called with these environment variables set."""
    call = pickle.dumps((function.__name__, [board.short() for board in boards], arguments))
    line, folder = [sys.executable, "-c", _CALL], Path(__file__).parent
    return float(subprocess.check_output(line, input=call, cwd=folder, env=os.environ | variables))


def has_level(level: str) -> bool:
    line, variables = [sys.executable, "-c", "import arimaa"], os.environ | {"ARIMAA_SIMD": level}
    return subprocess.run(line, env=variables, capture_output=True).returncode == 0


def strength(release: Mapping[str, str], games: int) -> Iterator[tuple[str, str]]:
    """This engine against the release's, both over AEI on one thread, at 0.1 s a turn."""

    def player(variables: Mapping[str, str]) -> arimaa.AEIPlayer:
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = ["env", *settings, sys.executable, "-m", "arimaa", "aei", "engine:0.1s"]
        return arimaa.AEIPlayer(command, move_time=10, options={"threads": 1})

    with player({}) as ours, player(release) as theirs:
        match = arimaa.play_match(
            ours, theirs, games, names=("ours", "the release"), progress=False
        )
    yield "Strength at 0.1 s a turn", str(match)
    yield "Processor seconds of each", " and ".join(f"{each:.0f}" for each in match.seconds)
