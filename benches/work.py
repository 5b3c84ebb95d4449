"""Our side of the benchmark. Each function does some work and returns its rate per second."""

from __future__ import annotations

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import arimaa


def rate(work: Callable[[], int], seconds: float) -> float:
    """Repeats `work`, which returns how much it did, for about this long."""
    done, began = 0, time.perf_counter()
    while (taken := time.perf_counter() - began) < seconds:
        done += work()
    return done / taken


def legal_moves(boards: list[arimaa.Board], seconds: float) -> float:
    return rate(lambda: sum(len(board.legal_moves()) for board in boards), seconds)


def env_steps(boards: list[arimaa.Board], seconds: float, games: int, **options: Any) -> float:
    env = arimaa.VecEnv(games, seed=0, start=boards, **{"threads": 1} | options)
    t = env.reset()

    def step() -> int:
        env.step(env.sample(), out=t)
        return games

    # A warm-up, after which the games are at different stages, as they are in a long run.
    for _ in range(100):
        step()
    return rate(step, seconds)


def fill(seconds: float, games: int, dtype: type) -> float:
    array = np.empty((games, *arimaa.OBSERVATION_SHAPE), dtype)

    def once() -> int:
        array.fill(1)
        return games

    return rate(once, seconds)


def board_steps(boards: list[arimaa.Board], seconds: float) -> float:
    rng = random.Random(0)

    def game() -> int:
        board, steps = rng.choice(boards).copy(), 0
        while actions := board.legal_actions():
            board.step(rng.choice(actions))
            steps += 1
        return steps

    return rate(game, seconds)


def steps_between(turn: int, last_turn: int) -> float:
    """The rate over these turns, in games that have had no capture to clear history.

    Rabbits stand still and pieces keep off the traps. The actions are chosen beforehand.
    """
    games, start = 256, arimaa.Board.standard()
    fresh = arimaa.VecEnv(games, seed=0, threads=1, start=start, max_turns=None)
    env = fresh.copy()
    t, actions = env.reset(), []
    for _ in range(4 * last_turn):
        planes = t.observation.astype(bool)
        officers, traps = planes[:, 1:6].any(1), planes[:, 12]
        safe = [
            officers & ~np.roll(traps, -by, axis) for by, axis in [(1, 1), (1, 2), (-1, 1), (-1, 2)]
        ]
        logits = np.full((games, arimaa.NUM_ACTIONS), -60.0)
        logits[:, :256] = np.where(np.hstack(safe).reshape(games, 256), 0, -120)
        actions.append(env.sample(logits))
        env.step(actions[-1], out=t)
    assert not any(env.final_board(game) for game in range(games)), "a game ended early"
    taken = 0.0
    for _ in range(5):
        env = fresh.copy()
        for chosen in actions[: 4 * turn]:
            env.step(chosen, out=t)
        began = time.perf_counter()
        for chosen in actions[4 * turn :]:
            env.step(chosen, out=t)
        taken += time.perf_counter() - began
    return 5 * 4 * (last_turn - turn) * games / taken


def batches(data: arimaa.Dataset, seconds: float) -> float:
    return rate(lambda: sum(len(b.action) for b in data.batches(512, dtype=np.uint8)), seconds)


def arrays(data: arimaa.Dataset, seconds: float) -> float:
    fields = [*arimaa.Batch._fields, "moves_left", "td_value", "reply", "final_pieces", "mirrored"]
    return rate(
        lambda: sum(len(a["ply"]) for a in data.arrays(512, fields, dtype=np.uint8)), seconds
    )


def newest(folder: Path, shards: int, seconds: float) -> float:
    """Opens the newest ten shards' games, in a folder that has this many old ones too."""
    if not folder.exists():
        for seed in range(10):
            arimaa.self_play(games=20, out=folder, simulations=0, seed=seed, progress=False)
        first = min(folder.iterdir())
        for number in range(shards):
            os.link(first, folder / f"20200101T{number:012}{first.name[21:]}")
    return rate(lambda: arimaa.Dataset(folder, newest=200).num_games // 200, seconds)


def imports(module: str) -> float:
    timed = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return 1 / min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(3))


def reading(archive: Path, seconds: float) -> float:
    moves = sum(len(game.moves) for game in arimaa.read_games(archive))

    def once() -> int:
        for _ in arimaa.read_games(archive):
            pass
        return moves

    return rate(once, seconds)


def simulations(boards: list[arimaa.Board], seconds: float, threads: int = 1) -> float:
    """Only those that are run count, not those that a proof makes needless."""
    return rate(lambda: int(arimaa.search(boards * 4, threads=threads).visits.sum()), seconds)


def _network(file: str | None) -> arimaa.Network:
    return arimaa.Network.load(file) if file else arimaa.Network.builtin()


def engine_nodes(boards: list[arimaa.Board], file: str | None = None, threads: int = 1) -> float:
    """Every measurement takes the same positions. One that ends in a proof is not counted."""
    engine, nodes, taken = arimaa.Engine(_network(file), nodes=50_000, threads=threads), 0, 0.0
    for board in boards[::30]:
        began = time.perf_counter()
        analysis = engine.analyse(board)
        if analysis.win_in is None:
            nodes, taken = nodes + analysis.nodes, taken + time.perf_counter() - began
    return nodes / taken


def rows_fitted(boards: list[arimaa.Board], file: str | None = None) -> float:
    """A pass over games from these boards, which the network plays without a search."""
    network = _network(file)
    data = arimaa.self_play(network, 600, start=boards, simulations=0, seed=0, progress=False)
    began = time.perf_counter()
    network.fit(data, epochs=1, threads=1, seed=0, progress=False)
    return len(data) / (time.perf_counter() - began)
