"""A changed evaluator or player gets another fingerprint, and an unchanged one the same."""

import functools
import json
import os
import subprocess
import sys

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


SOURCE = """
SIMULATIONS = 8
asked = 0

def bonus(name):
    global asked
    asked += 1
    return name in {"a", "b", "c", "d", "e"}

class Mine:
    WIDTH = (2, 3)

    def __init__(self):
        self._temp, self.calls, self.seen = 0.5, 0, []

    def choose(self, boards, *, seed=None, margin=4):
        self.calls += 1
        self.seen.append(asked)
        return [SIMULATIONS * self.WIDTH[0] + self._temp + bonus(board) for board in boards]
"""


def player_from(source):
    names = {"__name__": "arimaa_bot"}
    exec(source, names)
    return names["Mine"]()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("= 8", "= 64", "SIMULATIONS 8, not 64"),
        ("(2, 3)", "(2, 4)", "WIDTH[1] 3, not 4"),
        ("0.5", "5", "temp 0.5, not 5"),
        ("margin=4", "margin=5", "default margin of choose 4, not 5"),
        ("+ bonus", "- bonus", "code "),
        ('"e"', '"f"', "code "),
    ],
)
def test_an_edit_to_a_users_player_is_named(old, new, named):
    assert changed(player_from(SOURCE), player_from(SOURCE.replace(old, new))).startswith(named)


def test_comments_and_play_leave_a_users_player_the_same():
    commented = SOURCE.replace("):\n        ", "):\n        'Words.'\n\n        # More.\n        ")
    player = player_from(f"\n\n{commented}")
    player.choose(["a"])
    assert changed(player_from(SOURCE), player) is None


def test_a_users_player_is_the_same_in_a_new_process():
    show = "from arimaa._searchers.fingerprints import *; print(object_fingerprint(Mine()))"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    shown = subprocess.check_output([sys.executable, "-c", SOURCE + show], env=environment)
    assert shown.decode().strip() == str(object_fingerprint(player_from(SOURCE)))


@pytest.mark.parametrize("kind", [str, lambda path: path])
@pytest.mark.parametrize(("name", "counts"), [("logits.bin", True), ("moves.log", False)])
def test_the_contents_of_a_named_file_count_unless_it_is_a_log(tmp_path, kind, name, counts):
    (tmp_path / name).write_text("old")
    player = Own(kind(tmp_path / name))
    before = object_fingerprint(player)
    (tmp_path / name).write_text("new")
    assert ("checksum of depth" in str(difference(before, object_fingerprint(player)))) == counts


def test_what_a_constructor_loads_counts(tmp_path, monkeypatch):
    class Loading:
        def __init__(self):
            with open("book.json") as file:
                self.book = json.load(file)
            self.table = np.load(os.environ["TABLE"])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABLE", "table.npy")

    def loaded(book, table):
        (tmp_path / "book.json").write_text(book)
        np.save("table.npy", table)
        return object_fingerprint(Loading())

    first = loaded("{}", [1])
    assert difference(first, loaded("{}", [1])) is None
    assert difference(first, loaded("[]", [1])).startswith("checksum of book.json")
    assert difference(first, loaded("{}", [2])).startswith("table")
