"""What each format version stored must open in every later release. Never rewrite the fixtures."""

import hashlib
import json
import pickle

import numpy as np
from helpers import ROOT, everything, named

import arimaa

STORED = ROOT / "tests" / "fixtures" / "v1"
SECOND = STORED.with_name("v2")


def digest(arrays):
    return hashlib.sha256(b"".join(np.ascontiguousarray(a).tobytes() for a in arrays)).hexdigest()


def describe_dataset(data):
    return {
        "games": [f"{game.game_id} {game}" for game in data.games()],
        "rows": digest(everything(data)[:11]),
        "seeds": repr(data.seeds),
    }


def describe_pickles(values):
    boards, env = values["boards"], values["env"]
    return {
        "boards": [
            [str(b), list(map(str, b.moves)), b.legal_actions(), b.key(), str(b.outcome())]
            for b in boards
        ],
        "planes": digest([arimaa.to_numpy(boards)]),
        "env": [[str(env.board(i)), str(env.final_board(i))] for i in range(len(env))],
        "dataset": describe_dataset(values["dataset"]),
        "values": list(map(str, values["values"])),
        "players": [len(player.choose(boards[:1], seed=0)) for player in values["players"]],
    }


def test_the_stored_dataset():
    expected = json.loads((STORED / "expected.json").read_text())["dataset"]
    assert describe_dataset(arimaa.Dataset(STORED / "dataset")) == expected


def test_the_stored_pickles():
    expected = json.loads((STORED / "expected.json").read_text())["pickles"]
    values = pickle.loads((STORED / "values.pickle").read_bytes())
    assert describe_pickles(values) == expected
    assert values["env"].step(values["env"].sample()).observation.dtype == np.float16


def describe_second(data, values):
    boards = values["boards"]
    return {
        "dataset": describe_dataset(data),
        "own": digest(named(data, ["visits", "is_odd", "grid"]).values()),
        "mixture": digest(named(values["mixture"], ["game_id", "visits"]).values()),
        "boards": [[str(board), board.ply, board.legal_actions()] for board in boards],
        "planes": digest([arimaa.to_numpy(boards)]),
    }


def test_version_2():
    expected = json.loads((SECOND / "expected.json").read_text())
    values = pickle.loads((SECOND / "values.pickle").read_bytes())
    assert describe_second(arimaa.Dataset(SECOND / "dataset"), values) == expected
