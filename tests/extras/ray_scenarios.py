"""Run by test_ray.py, inside a network namespace."""

import contextlib
import itertools
import os
import re
import signal
import socket
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import ray
from helpers import ROOT, SMALL_RUN, UNRATED, network, texts, zeros
from learners import Linear

import arimaa
import arimaa.ray

OPTIONS = {"simulations": 0, "max_turns": 4, "batch_size": 4, "seed": 0}
SCRATCH = Path(sys.argv[1])


def slow_network():
    (SCRATCH / f"{os.getpid()}.pid").touch()
    return lambda observations: (time.sleep(0.003), network(observations))[1]


def once_there_is(folder, pattern, act, delay=0):
    def wait():
        while not list(folder.glob(pattern)):
            time.sleep(0.01)
        time.sleep(delay)
        act()

    threading.Thread(target=wait, daemon=True).start()


def a_killed_worker():
    out = SCRATCH / "killed"

    def kill():
        os.kill(int(next(SCRATCH.glob("*.pid")).stem), signal.SIGKILL)

    once_there_is(out, "*.parquet", kill, delay=0.2)
    data = arimaa.ray.self_play(slow_network, 500, out, workers=2, **OPTIONS)
    assert len(list(SCRATCH.glob("*.pid"))) == 3, "the run ended without replacing a worker"
    assert texts(data) == texts(arimaa.self_play(network, 500, **OPTIONS))
    assert len({game.game_id for game in data.games()}) == 500


def resuming():
    out = SCRATCH / "resumed"
    arimaa.self_play(network, 5, out, **OPTIONS)
    data = arimaa.ray.self_play(lambda: network, 12, out, workers=1, **OPTIONS)
    assert texts(data) == texts(arimaa.self_play(network, 12, **OPTIONS))
    assert arimaa.self_play(network, 12, out, **OPTIONS).num_games == 12
    with pytest.raises(ValueError, match="other evaluator values"):
        arimaa.ray.self_play(lambda: zeros, 12, out, **OPTIONS)


def a_forfeiting_opponent():
    class Picky(arimaa.RandomPlayer):
        def choose(self, boards, *, seed=None):
            if any(board.ply > 1 for board in boards):
                raise arimaa.ForfeitError("it only sets up")
            return super().choose(boards, seed=seed)

    options = OPTIONS | {"opponent": Picky(), "max_turns": 1, "workers": 1}
    data = arimaa.ray.self_play(None, 4, SCRATCH / "league", **options)
    # In the odd games, the one turn after set-up is the opponent's.
    endings = sorted((game.tags["index"], game.outcome.termination) for game in data.games())
    assert [ending for _, ending in endings] == ["score", "forfeit"] * 2


def a_player():
    player, options = arimaa.Engine(level=1), {"seed": 0, "max_turns": 2}
    data = arimaa.ray.self_play(player, 4, SCRATCH / "player", workers=2, **options)
    assert texts(data) == texts(arimaa.self_play(player, 4, **options))


def a_failing_network():
    def failing():
        calls = iter(range(100))
        return lambda x: network(x) if next(calls, None) is not None else None

    with pytest.raises(TypeError, match="must return a pair") as caught:
        arimaa.ray.self_play(failing, 500, SCRATCH / "failing", **OPTIONS)
    assert caught.value.dataset.num_games >= 4
    with pytest.raises(RuntimeError, match="keep dying"):
        arimaa.ray.self_play(lambda: os._exit(1), 5, SCRATCH / "dying", workers=1, **OPTIONS)


def ctrl_c():
    out, before, mark = SCRATCH / "stopped", [], SCRATCH / "midway"

    def marking_network():
        """The mark comes well into a later assignment, when some games are written and others
        are only finished. A signal timed by the clock can come between two assignments."""
        calls, slow = itertools.count(), slow_network()

        def evaluate(observations):
            if next(calls) < 750:
                return network(observations)
            mark.touch()
            return slow(observations)

        return evaluate

    def interrupt():
        before.append(arimaa.Dataset(out).num_games)
        signal.raise_signal(signal.SIGINT)

    once_there_is(SCRATCH, mark.name, interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        arimaa.ray.self_play(
            marking_network, 10**6, out, **OPTIONS | {"batch_size": 64, "max_turns": 1}
        )
    kept = caught.value.dataset.num_games
    assert kept == len(set(texts(arimaa.Dataset(out))))
    assert kept > before[0] > 0
    assert arimaa.ray.self_play(None, 3, (SCRATCH / "uri").as_uri(), **OPTIONS).num_games == 3


def an_engine_teaches():
    engine, options = arimaa.Engine(nodes=8), {"max_turns": 2, "seed": 0}
    data = arimaa.ray.self_play(engine, 4, SCRATCH / "taught", workers=1, **options)
    assert texts(data) == texts(arimaa.self_play(engine, 4, **options))


def training_survives_a_killed_worker():
    config = replace(SMALL_RUN, simulations=200, warm_up_rows=1, **UNRATED)
    options = {"network": arimaa.Network(0, width=32), "games": 40, "seed": 0, "config": config}
    killed = []

    def kill_a_worker_at_play():
        while not killed:
            time.sleep(0.02)
            # The workers of this cluster, which this script started, are among its descendants.
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if not killed and process.cmdline()[:1] == ["ray::_play"]:
                        process.kill()
                        killed.append(process.pid)

    once_there_is(SCRATCH, "cluster/learner-*", kill_a_worker_at_play)
    trained = arimaa.ray.train(SCRATCH / "cluster", workers=2, **options)
    assert killed, "the run ended before a worker was killed"
    assert trained == arimaa.train(SCRATCH / "local", **options)


def the_manuals_training_and_a_module():
    import arimaa.torch

    manual = (ROOT / "docs/guides/scaling-up.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"^```python\n([^`]*ray\.train\([^`]*)```", manual, re.M)
    os.chdir(SCRATCH)
    exec(re.sub(r"games=[\d_*]+", "games=2", code).replace("=200,", "=2,"), names := {})
    assert arimaa.Network.load("runs/big/network.safetensors") == names["network"]
    module, config = arimaa.torch.ResNet(0, 2), replace(SMALL_RUN, warm_up_rows=0, max_turns=1)
    arimaa.ray.train("module", network=module, workers=1, games=2, config=config)
    assert arimaa.Dataset("module/games").num_games == 2


def a_learner_of_ones_own():
    config = replace(SMALL_RUN, warm_up_rows=0, max_turns=3, max_round_rows=100, batch_size=16)
    options = {"network": Linear(), "games": 8, "seed": 0, "config": config}
    trained = arimaa.ray.train(SCRATCH / "own", workers=2, **options)
    assert (trained.weights == arimaa.train(SCRATCH / "own, local", **options).weights).all()


SCENARIOS = {
    "self_play": [
        a_killed_worker,
        resuming,
        a_forfeiting_opponent,
        a_player,
        a_failing_network,
        ctrl_c,
        an_engine_teaches,
    ],
    "train": [
        training_survives_a_killed_worker,
        the_manuals_training_and_a_module,
        a_learner_of_ones_own,
    ],
}

if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not isolated"
    ray.init(num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20)
    try:
        for scenario in SCENARIOS[sys.argv[2]]:
            scenario()
    finally:
        ray.shutdown()
