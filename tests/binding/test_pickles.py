"""A damaged pickle of a Board or a VecEnv is refused, and never loads as another value."""

import pickle
import random

import pytest
from helpers import random_board

from arimaa import Board, VecEnv


def test_corrupt_pickles():
    rng, env = random.Random(0), VecEnv(3, seed=0, max_turns=2, start=random_board(5, 40))
    for _ in range(20):
        env.step(env.sample())
    for value, content in [
        (random_board(4), lambda board: (str(board), board.moves)),
        (env, lambda env: (env.sample().tolist(), [env.board(i).moves for i in range(len(env))])),
    ]:
        whole, refused = pickle.dumps(value, 2), 0
        expected = content(pickle.loads(whole))
        for _ in range(1500):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(3)
            try:
                loaded = pickle.loads(damaged)
            except Exception:
                refused += 1
            else:
                assert type(loaded) is not type(value) or content(loaded) == expected
        assert refused > 1000
    with pytest.raises(ValueError, match="format 3, which needs a newer release"):
        Board().__setstate__((3, "something new"))
