"""A changed evaluator or player gets another fingerprint, and an unchanged one the same."""

import functools
import json
import zlib

import numpy as np
import pytest
from helpers import hashed

import arimaa
from arimaa import PUCT, Engine, GreedyPlayer, Network, RandomPlayer, SearchPlayer
from arimaa._base.resuming import difference
from arimaa._mcts.fingerprints import probes
from arimaa._players.players import player_fingerprint


def scaled(scale, observations):
    logits, values = hashed(observations)
    return scale * logits, values


def changed(before, after):
    stored = json.loads(json.dumps(player_fingerprint(before)))
    return difference(stored, player_fingerprint(after))


@pytest.mark.parametrize(
    ("make", "first", "second", "named"),
    [
        (lambda seed: SearchPlayer(Network(seed)), 0, 1, "evaluator Network "),
        (lambda t: SearchPlayer(temperature=t), 0, 0.5, "temperature 0, not 0.5"),
        (lambda t: SearchPlayer(temperature=t), 1, 1.0000001, "temperature 1, not 1.0000001"),
        (lambda n: SearchPlayer(simulations=n), 8, 16, "simulations 8, not 16"),
        (lambda a: SearchPlayer(algorithm=a), PUCT(1), PUCT(2), "algorithm PUCT(exploration=1"),
        (lambda s: SearchPlayer(functools.partial(scaled, s)), 1, 1.05, "other evaluator policy"),
        (lambda time: Engine(time=time), 1, 2, "time 1, not 2"),
        (lambda nodes: Engine(nodes=nodes), 5, 6, "nodes 5, not 6"),
        (lambda threads: Engine(threads=threads), 1, 2, "threads 1, not 2"),
        (lambda x: Engine(params={"cpuct": x}), 1, 2, "param cpuct 1.0, not 2.0"),
        (lambda cls: cls(), GreedyPlayer, RandomPlayer, "class GreedyPlayer, not RandomPlayer"),
    ],
)
def test_the_difference_is_named(make, first, second, named):
    assert changed(make(first), make(first)) is None
    assert changed(make(first), make(second)).startswith(named)


def test_how_a_search_is_batched_does_not_count():
    other = SearchPlayer(hashed, batch_size=3, pad=True, dtype=np.uint8, threads=1, cache_size=0)
    assert changed(SearchPlayer(hashed), other) is None


def test_the_probes_are_varied_and_never_change():
    planes = arimaa.to_numpy(probes(), np.uint8)
    assert len({plane.tobytes() for plane in planes}) >= 40
    assert planes.any(axis=(2, 3)).sum(axis=0).min() >= 6
    for is_setup in False, True:
        assert {board.to_move for board in probes() if board.in_setup == is_setup} == {0, 1}
    assert zlib.crc32(planes.tobytes()) == 4185295095
