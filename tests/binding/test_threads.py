"""The extension's objects under threads and across a fork."""

import multiprocessing
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arimaa
from arimaa import Board, VecEnv


def test_one_object_in_two_threads():
    env, board, moves = VecEnv(500, seed=0, threads=2), Board(), Board.standard().legal_moves()
    t = env.reset()

    def work(seed):
        rng, done = random.Random(seed), 0
        for _ in range(300):
            assert len(moves) == 3353
            try:
                board.step(rng.choice(board.legal_actions() or [0]))
                env.step(env.sample(), out=t)
                done += 1
            except arimaa.IllegalMoveError:
                pass  # the other thread moved first
        return done

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(work, [1, 2])) > 0
    for shared in (board, env.board(499)):
        assert pickle.loads(pickle.dumps(shared)) == shared
    now = env.reset(where=np.zeros(500, bool))
    assert np.array_equal(now.observation, arimaa.to_numpy(map(env.board, range(500))))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_a_fork():
    env, dropped = VecEnv(1000, threads=2), [VecEnv(1000, threads=2)]
    env.reset(), dropped[0].reset()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (dropped.clear(), env.step(env.sample()))
    )
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
