"""Our side of the benchmark. Each function does some work and returns its rate per second."""

from __future__ import annotations

import os
import random
import subprocess
import sys
import tempfile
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
        if abs(analysis.value) < 1:
            nodes, taken = nodes + analysis.nodes, taken + time.perf_counter() - began
    return nodes / taken


def rows_fitted(boards: list[arimaa.Board], file: str | None = None) -> float:
    """A pass over games from these boards, which the network plays without a search."""
    network = _network(file)
    data = arimaa.self_play(network, 600, start=boards, simulations=0, seed=0, progress=False)
    began = time.perf_counter()
    network.fit(data, epochs=1, threads=1, seed=0, progress=False)
    return len(data) / (time.perf_counter() - began)


def successor_planes(boards: list[arimaa.Board], seconds: float, reuse: bool = False) -> float:
    """Into a new array for each board, or with `reuse` into one that is there already."""
    most = max(len(board.legal_moves()) for board in boards)
    array = np.ones((most, *arimaa.OBSERVATION_SHAPE), np.uint8)

    def planes(board: arimaa.Board) -> int:
        after = board.successors()
        return len(after.to_numpy(np.uint8, out=array[: len(after)] if reuse else None, threads=1))

    return rate(lambda: sum(map(planes, boards)), seconds)


def successor_planes_by_loop(boards: list[arimaa.Board], seconds: float) -> float:
    def played(board: arimaa.Board, move: arimaa.Move) -> Any:
        (after := board.copy()).play(move)
        return after.to_numpy(np.uint8)

    def planes(board: arimaa.Board) -> int:
        return len(np.array([played(board, move) for move in board.legal_moves()]))

    return rate(lambda: sum(map(planes, boards)), seconds)


def successor_fill(boards: list[arimaa.Board], seconds: float) -> float:
    """Fills as many observations as each board has successors, in memory that is there already."""
    counts = [len(board.legal_moves()) for board in boards]
    array = np.ones((max(counts), *arimaa.OBSERVATION_SHAPE), np.uint8)
    return rate(lambda: sum(array[:count].fill(1) or count for count in counts), seconds)


def branching(boards: list[arimaa.Board], seconds: float) -> float:
    """Children of 1,024 random parents, in a pool whose boards are at all stages of their turns."""
    env, rng = arimaa.VecEnv(4096, seed=0, start=boards), np.random.default_rng(0)
    pool = env.boards()
    for _ in range(30):
        actions = (pool.action_mask() * (1 + rng.random((len(pool), 1 + arimaa.END_TURN)))).argmax(
            1
        )
        pool = pool.step(actions, (pool.winner < 0) & (rng.random(len(pool)) < 0.8))
    pool = pool[pool.winner < 0]
    actions = (pool.action_mask() * (1 + rng.random((len(pool), 1 + arimaa.END_TURN)))).argmax(1)
    draws = [(parents, actions[parents]) for parents in rng.integers(len(pool), size=(16, 1024))]

    def once() -> int:
        for parents, chosen in draws:
            children = pool[parents].step(chosen, threads=1)
            children.to_numpy(np.uint8, threads=1), children.action_mask(threads=1)
        return 16 * 1024

    return rate(once, seconds)


def successor_values(boards: list[arimaa.Board], seconds: float, as_list: bool = False) -> float:
    network, batches = arimaa.Network.builtin(), [board.successors() for board in boards]
    batches = [batch[batch.winner < 0] for batch in batches]
    if as_list:
        lists = [list(batch) for batch in batches]
        return rate(lambda: sum(len(network.evaluate(x, threads=1)[1]) for x in lists), seconds)
    return rate(lambda: sum(len(network.values(x, threads=1)) for x in batches), seconds)


def positions(boards: list[arimaa.Board], seconds: float) -> float:
    return rate(lambda: len([len(board.legal_moves()) for board in boards]), seconds)


def move_probabilities(boards: list[arimaa.Board], seconds: float) -> float:
    return rate(lambda: len([arimaa.move_probabilities(b, threads=1) for b in boards]), seconds)


def _games(boards: list[arimaa.Board], out: str | None = None) -> arimaa.Dataset:
    """The same games in every release: random play, from these boards."""

    def uniform(observations: Any) -> Any:
        return np.zeros((len(observations), 273), "f4"), np.zeros(len(observations), "f4")

    return arimaa.self_play(uniform, 100, out, start=boards, simulations=0, seed=0, progress=False)


def validation(boards: list[arimaa.Board]) -> float:
    """With a constant evaluator."""
    data, logits, values = _games(boards), np.zeros((256, 273), "f4"), np.zeros(256, "f4")

    def once() -> int:
        arimaa.validate(lambda x: (logits[: len(x)], values[: len(x)]), data, threads=1)
        return len(data)

    return rate(once, 0.5)


def table_rows(boards: list[arimaa.Board]) -> float:
    import pyarrow.parquet

    with tempfile.TemporaryDirectory() as folder:
        _games(boards, folder)
        table = pyarrow.parquet.read_table(folder).slice(0, 4096)
    return rate(lambda: len(arimaa.rows_to_batch(table).action), 0.5)


def move_steps(boards: list[arimaa.Board]) -> float:
    moves = [move for board in boards for move in board.legal_moves()[::500]]
    return rate(lambda: sum(1 for move in moves if move.steps), 0.5)


def mirrored(boards: list[arimaa.Board]) -> float:
    """Boards at the ends of games, with their histories."""
    ends = [game.board() for game in _games(boards).games()]
    return rate(lambda: sum(1 for board in ends if board.mirrored() is not None), 0.5)
