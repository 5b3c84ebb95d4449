"""What format version 1 stored must open in every later release. Never rewrite these fixtures."""

import hashlib
import json
import pickle

import numpy as np
from helpers import ROOT, everything

import arimaa
from arimaa._data import schema, shard

STORED = ROOT / "tests" / "fixtures" / "v1"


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


def test_a_later_column_leaves_these_shards_readable(monkeypatch):
    monkeypatch.setitem(schema._COLUMNS, "later", (np.dtype("int8"), 2))
    for module in (schema, shard):
        monkeypatch.setattr(module, "FORMAT_VERSION", 2)
    monkeypatch.setattr(shard, "schema", schema.schema.__wrapped__)
    assert shard.schema(2).names == [
        *shard.schema(1).names[:10],
        "later",
        *shard.schema(1).names[10:],
    ]
    test_the_stored_dataset()
    assert arimaa.Dataset(STORED / "dataset", errors="skip").skipped == []
