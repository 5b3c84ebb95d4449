"""A changed evaluator or player gets another fingerprint, and an unchanged one the same."""

import functools
import json

import numpy as np
import pytest
from helpers import hashed, zeros

from arimaa import PUCT, Engine, GreedyPlayer, Network, RandomPlayer, SearchPlayer
from arimaa._base.settings import difference
from arimaa._searchers.fingerprints import object_fingerprint


def scaled(scale, observations):
    logits, values = hashed(observations)
    return scale * logits, values


def noisy(network):
    def evaluate(observations):
        logits, values = zeros(observations)
        return logits + np.random.random(logits.shape) * bool(network), values

    return evaluate


class Own:
    def __init__(self, depth, inner=None):
        self._depth, self.inner, self.calls, self.network = depth, inner, 0, Network(0)

    def choose(self, boards, *, seed):
        self.calls += 1
        return RandomPlayer().choose(boards, seed=seed)

    def close(self):
        pass


class Tuned(SearchPlayer):
    def __init__(self, bias):
        super().__init__(simulations=4)
        self._bias = bias


def changed(before, after):
    stored = json.loads(json.dumps(object_fingerprint(before)))
    return difference(stored, object_fingerprint(after))


@pytest.mark.parametrize(
    ("make", "first", "second", "named"),
    [
        (lambda seed: SearchPlayer(Network(seed)), 0, 1, "evaluator Network "),
        (lambda t: SearchPlayer(temperature=t), 0, 0.5, "temperature 0, not 0.5"),
        (lambda n: SearchPlayer(simulations=n), 8, 16, "simulations 8, not 16"),
        (lambda a: SearchPlayer(algorithm=a), PUCT(1), PUCT(2), "algorithm PUCT(exploration=1"),
        (lambda s: SearchPlayer(functools.partial(scaled, s)), 1, 1.01, "other evaluator weights"),
        (lambda seed: SearchPlayer(noisy(Network(seed))), 0, 1, "evaluator network Network "),
        (lambda time: Engine(time=time), 1, 2, "time 1, not 2"),
        (lambda nodes: Engine(nodes=nodes), 5, 6, "nodes 5, not 6"),
        (lambda threads: Engine(threads=threads), 1, 2, "threads 1, not 2"),
        (lambda cls: cls(), GreedyPlayer, RandomPlayer, "class GreedyPlayer, not RandomPlayer"),
        (Own, 1, 2, "depth 1, not 2"),
        (lambda n: Own(1, [Engine(nodes=n)]), 1, 2, "inner[0] nodes 1, not 2"),
        (lambda x: Own(1, {"w": np.full(3, x)}), 1, 2, "inner[w] weights "),
        (Tuned, 1, 2, "bias 1, not 2"),
    ],
)
def test_the_difference_is_named(make, first, second, named):
    assert changed(make(first), make(first)) is None
    assert changed(make(first), make(second)).startswith(named)


def test_playing_changes_no_fingerprint_but_new_weights_do():
    player = Own(1)
    before = object_fingerprint(player)
    player.calls += 5
    assert difference(before, object_fingerprint(player)) is None
    player.network = Network(1)
    assert difference(before, object_fingerprint(player)).startswith("network Network ")


def test_text_is_not_stored():
    assert "secret" not in str(object_fingerprint(Own("secret")))
    assert changed(Own("secret"), Own("other")).startswith("depth text ")


def test_how_a_search_is_batched_does_not_count():
    other = SearchPlayer(hashed, batch_size=3, pad=True, dtype=np.uint8, threads=1, cache_size=0)
    assert changed(SearchPlayer(hashed), other) is None
