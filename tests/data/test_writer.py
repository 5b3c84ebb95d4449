"""`Writer` and `Dataset.reanalyse`."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import everything, named, position

from arimaa import Board, Dataset, Game, Writer


def searched(board, seed=0, turns=6):
    """A user's own loop: the board at its end, and a list for each column."""
    rng, board, end = np.random.default_rng(seed), board.copy(), board.ply + turns
    rows = {"observation": [], "policy": [], "search_value": []}
    while board.ply < end and not board.outcome():
        weights = rng.random(273) * board.action_mask()
        rows["observation"].append(board.to_numpy(np.uint8))
        rows["policy"].append(weights / weights.sum())
        rows["search_value"].append(rng.uniform(-1, 1))
        board.step(weights.argmax())
    return board, {name: np.array(values) for name, values in rows.items()}


@pytest.mark.parametrize("start", [Board(), Board.standard(), position("Ed4 rd5", "s")])
def test_what_is_written_comes_back(tmp_path, start):
    games = [searched(start, seed) for seed in range(8)]
    with Writer(tmp_path, mirror={"planes": "squares", "own": "none"}) as writer:
        for board, rows in games:
            extra = {"planes": rows["observation"] > 0, "own": rows["search_value"]}
            extra["half"] = rows["policy"][:, ::-2].astype(">f2")
            writer.add(Game.from_board(board), rows["policy"], rows["search_value"], extra)
    given = {name: np.concatenate([rows[name] for _, rows in games]) for name in games[0][1]}
    data = pickle.loads(pickle.dumps(Dataset(tmp_path, errors="skip")))
    assert [game.moves for game in data.games()] == [tuple(board.moves) for board, _ in games]
    found = named(data, [*given, "planes", "own", "half"])
    assert np.array_equal(found["observation"], given["observation"])
    assert np.abs(found["policy"] - given["policy"]).max() < 1e-4
    assert np.array_equal(found["own"], given["search_value"])
    assert np.array_equal(found["half"], given["policy"][:, ::-2].astype(np.float16))
    columns = pq.read_metadata(min(tmp_path.iterdir())).row_group(0).to_dict()["columns"]
    assert {column["compression"] for column in columns} == {"ZSTD", "LZ4"}

    fields = ["observation", "search_value", "planes", "own", "mirrored"]
    mixed = named(data, fields, shuffle=True, mirror=True, window=1, unroll=2)
    assert mixed["planes"].dtype == bool
    assert np.array_equal(mixed["own"].astype(np.float32), mixed["search_value"])
    assert np.array_equal(mixed["planes"], mixed["observation"])


def test_a_game_that_began_with_a_history():
    start, _ = searched(Board())
    board, rows = searched(start)
    with Writer() as writer:
        with pytest.raises(ValueError, match=r"policy has shape .* actions from ply 0 on"):
            writer.add(board, rows["policy"])
        game_id = writer.add(board, rows["policy"], first_ply=start.ply)
    (game,) = writer.dataset.games()
    assert (game.game_id, game.moves) == (game_id, tuple(board.moves))
    assert np.array_equal(everything(writer.dataset).observation, rows["observation"])


def spoiled(array, index, value):
    array = array.copy()
    array[index] = value
    return array


BOARD, ROWS = searched(Board.standard())
POLICY, VALUES = ROWS["policy"], ROWS["search_value"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"policy": POLICY[1:]}, "policy has shape"),
        ({"policy": POLICY[:, 1:]}, "policy.*shape"),
        ({"policy": POLICY * 2}, r"policy\[0\] sums to"),
        ({"policy": spoiled(POLICY, 3, 0)}, r"policy\[3\] sums to 0"),
        (
            {"policy": spoiled(POLICY, (2, 260), 0.001)},
            r"policy\[2\].*action 260, which is illegal",
        ),
        ({"policy": spoiled(POLICY, (1, 8), np.nan)}, r"policy\[1\] holds NaN"),
        ({"policy": spoiled(POLICY, (1, 8), -0.1)}, "not a probability"),
        ({"search_value": spoiled(VALUES, 4, 1.5)}, r"search_value\[4\] is 1.5"),
        ({"search_value": spoiled(VALUES, 4, np.nan)}, r"search_value\[4\] is NaN"),
        ({"search_value": 0.5}, "search_value has shape"),
        ({"policy_weight": VALUES}, "policy_weight"),
        ({"policy": POLICY, "extra": {"a": VALUES[1:]}}, r"extra\['a'\] has shape"),
        ({"extra": {"a": VALUES.astype(str)}}, "numbers or booleans"),
        ({"extra": {"Value": VALUES}}, "another name"),
        ({"extra": {"reply": VALUES}}, "another name"),
        ({"extra": {"a.b": VALUES}}, "identifier"),
        ({"extra": [VALUES]}, "map names"),
        ({"first_ply": 99}, "first_ply"),
        ({"game": "1g"}, "must be a Game"),
        ({"game": Board()}, "no move"),
    ],
)
def test_bad_input_adds_nothing(arguments, reason):
    writer = Writer()
    with pytest.raises((TypeError, ValueError), match=reason):
        writer.add(**{"game": BOARD} | arguments)
    writer.add(BOARD, POLICY)
    assert len(writer.dataset) == len(POLICY)


def test_a_folder_may_hold_both_versions(tmp_path):
    with Writer(tmp_path) as writer:
        writer.add(BOARD, POLICY)
        writer.add(BOARD, POLICY, extra={"a": VALUES})
    with Writer(tmp_path) as writer:
        writer.add(BOARD, POLICY, extra={"a": VALUES > 0})
    files = sorted(tmp_path.iterdir())
    footers = [json.loads(pq.read_metadata(file).metadata[b"arimaa"]) for file in files]
    assert [footer["version"] for footer in footers] == [1, 2, 2]
    assert len(everything(Dataset(tmp_path)).ply) == 3 * len(POLICY)
    with pytest.raises(ValueError, match=f"{files[0].name} has no column 'a'"):
        Dataset(tmp_path).arrays(4, ["a"])
    with pytest.raises(ValueError, match=r"'a' is float64 in .* but bool in"):
        Dataset(files[1:]).arrays(4, ["a"])
    with pytest.raises(ValueError, match="closed"):
        writer.add(BOARD)


def test_a_column_keeps_its_type_from_game_to_game():
    writer, zeros = Writer(), [0] * len(VALUES)
    writer.add(BOARD, extra={"real": VALUES, "whole": zeros})
    writer.add(BOARD, extra={"real": zeros, "whole": np.ones(len(zeros))})
    for extra in ({"whole": VALUES}, {"real": POLICY}):
        with pytest.raises(ValueError, match="in earlier games"):
            writer.add(BOARD, extra=extra)
    found = named(writer.dataset, ["real", "whole"])
    assert (found["real"].sum(), found["whole"].sum()) == (pytest.approx(VALUES.sum()), len(zeros))


def test_games_outlive_an_exception_and_a_missing_close(tmp_path):
    def job():
        with Writer(tmp_path) as writer:
            writer.add(BOARD)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        job()
    assert caught.value.dataset.num_games == Dataset(tmp_path).num_games == 1
    code = "import arimaa as a, sys; w = a.Writer(sys.argv[1]); w.add(a.Board.standard())"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert Dataset(tmp_path).num_games == 2


def test_own_columns_of_every_type_need_no_pandas(tmp_path):
    code = """
import sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ImportError(name)
sys.meta_path.insert(0, NoPandas())
import arimaa, numpy as np
kinds = [np.dtype(code).name for code in "?bhiqBHIQefd"]
with arimaa.Writer(sys.argv[1]) as writer:
    writer.add(arimaa.Board.standard(), extra={kind: np.ones((16, 2), kind) for kind in kinds})
data = arimaa.Dataset(sys.argv[1], newest=1, errors="skip").reanalyse(simulations=0)
assert [array.dtype.name for array in next(data.arrays(8, kinds, mirror=False)).values()] == kinds
"""
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


def test_a_value_that_overflows_the_type_of_earlier_games_is_refused():
    writer, ones = Writer(), np.ones(len(VALUES))
    for values in (ones.astype(np.float16), ones / 3, ones * np.inf, ones * np.nan):
        writer.add(BOARD, extra={"a": values})
    for values in (ones * 1e5, np.full(len(ones), 100_000)):
        with pytest.raises(ValueError, match="but was float16 in earlier games"):
            writer.add(BOARD, extra={"a": values})
    assert writer.dataset.num_games == 4
