"""The other engines. Each function does some work and returns its rate per second."""

from __future__ import annotations

import functools
import random
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any

from pyrimaa import board as pyrimaa

import arimaa

CRATE = Path(__file__).parent / "engine_step"


def _position(board: arimaa.Board) -> Any:
    return pyrimaa.parse_short_pos(int(board.to_move), 4, board.short()[2:])


def _output(command: list[str], text: str) -> list[float]:
    finished = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True)
    return [float(word) for word in finished.stdout.split()]


def pyrimaa_moves(boards: list[arimaa.Board]) -> float:
    positions = [_position(board) for board in boards]
    began = time.perf_counter()
    counts = [len(position.get_moves()) for position in positions]
    seconds = time.perf_counter() - began
    assert counts == [len(board.legal_moves()) for board in boards]
    return sum(counts) / seconds


def pyrimaa_steps(boards: list[arimaa.Board], seconds: float) -> float:
    starts, rng, steps = [_position(board) for board in boards], random.Random(0), 0
    began = time.perf_counter()
    while time.perf_counter() - began < seconds:
        position = rng.choice(starts)
        while (position.stepsLeft < 4 or not position.is_end_state()) and (
            choices := position.get_steps()
        ):
            _, position = rng.choice(choices)
            steps += 1
    return steps / (time.perf_counter() - began)


@functools.cache
def _crate_program() -> str:
    build = ["cargo", "build", "--quiet", "--release", "--locked", "--target-dir", "target"]
    subprocess.run(build, cwd=CRATE, check=True)
    return str(CRATE / "target" / "release" / "engine-step-peer")


def crate_steps(boards: list[arimaa.Board], seconds: float) -> float:
    steps, taken = _output([_crate_program(), str(seconds)], "\n\n".join(map(str, boards)))
    return steps / taken


def sharp_moves(boards: list[arimaa.Board], command: str) -> float:
    """Counts distinct moves, though Sharp's list may repeat some."""
    (seconds,) = _output(shlex.split(command), "".join(f"{board.short()}\n" for board in boards))
    return sum(len(board.legal_moves()) for board in boards) / seconds


def pyrimaa_replay(archive: Path) -> float:
    """Moves a second, for an archive without takebacks."""
    moves, began = 0, time.perf_counter()
    header, *rows = archive.read_text("latin-1").splitlines()
    for row in rows:
        position = pyrimaa.Position(0, 4, pyrimaa.BLANK_BOARD)
        for line in row.split("\t")[header.split("\t").index("movelist")].split("\\n"):
            if move := line.partition(" ")[2]:
                position, moves = position.do_move_str(move), moves + 1
    return moves / (time.perf_counter() - began)
