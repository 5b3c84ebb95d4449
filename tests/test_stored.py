"""What each format version stored must open in every later release. Never rewrite the fixtures."""

import hashlib
import json
import lzma
import pickle
import re

import interface
import numpy as np
import pytest
from helpers import ROOT, everything, named

import arimaa

STORED = ROOT / "tests" / "fixtures" / "v1"
SECOND = STORED.with_name("v2")


def digest(arrays):
    return hashlib.sha256(b"".join(np.ascontiguousarray(a).tobytes() for a in arrays)).hexdigest()


def sorted_set_ups(text):
    """The releases wrote like pieces from a1 on, and not in the order that they were placed."""

    def place(token):
        rank = int(token[2]) if token[0].isupper() else -int(token[2])
        return "EMHDCR".index(token[0].upper()), rank, token[1]

    set_up = r"\b(?:[A-Za-z][a-h][1278] ){15}[A-Za-z][a-h][1278]\b"
    return re.sub(set_up, lambda found: " ".join(sorted(found[0].split(), key=place)), str(text))


def describe_dataset(data):
    return {
        "games": [f"{game.game_id} {sorted_set_ups(game)}" for game in data.games()],
        "rows": digest(everything(data)[:11]),
        "seeds": repr(data.seeds),
    }


def describe_pickles(values):
    boards, env = values["boards"], values["env"]
    return {
        "boards": [
            [str(b), [*map(sorted_set_ups, b.moves)], b.legal_actions(), b.key(), str(b.outcome())]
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
    # The interval is worked out anew, and now counts the two games of a pair as one result.
    expected["values"] = [
        text.replace("-inf to +113", "-inf to +234") for text in expected["values"]
    ]
    # A key in mid-turn now covers the board that the turn began with, as `==` always did.
    for described, board in zip(expected["boards"], values["boards"], strict=True):
        if not board.in_setup and board.steps_left < 4:
            described[3] = arimaa.Board.parse(described[0]).key()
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


def test_stored_annotations():
    values = pickle.loads((SECOND / "annotated.pickle").read_bytes())
    text = "Event: x\n\n{A}\n1g Ra1 ! {b [%value 0.5]}\n(\n1g Rb1\n)\n1s ra8\n"
    assert (str(values["game"]), str(next(values["dataset"].games()))) == (text, text + "2g Ra1n\n")


@pytest.mark.parametrize("version", [1, 3])
def test_the_stored_network(tmp_path, version):
    """Its weights follow a short pattern, so that the file packs small. It cannot play."""
    folder = STORED.with_name(f"network-v{version}")
    (file := tmp_path / "a").write_bytes(
        lzma.decompress((folder / "network.safetensors.xz").read_bytes())
    )
    expected = json.loads((folder / "expected.json").read_text())
    expected["values"] = pytest.approx(expected["values"], abs=1e-6)
    assert interface.describe_network(arimaa.Network.load(file)) == expected
    arimaa.Network.load(file).save(file)
    assert interface.describe_network(arimaa.Network.load(file)) == expected
    assert (
        interface.describe_network(
            pickle.loads(lzma.decompress((folder / "network.pickle.xz").read_bytes()))
        )
        == expected
    )
