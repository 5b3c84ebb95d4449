"""`with_columns` and `weighted`."""

import pickle
from collections import Counter

import numpy as np
import pytest
from helpers import everything, named, shared

import arimaa
from arimaa import Batch, Color, Dataset, Network

KEYS = ["game_id", "to_move"]
WEIGHTS = ["policy_weight", "value_weight"]


@pytest.fixture(scope="module")
def few(data):
    """Games with a result, so that their rows have a value weight."""
    chosen = [game.game_id for game in data.games()][:5]
    few = data.filter(lambda game: game.game_id in chosen)
    assert everything(few).value_weight.all()
    return few


def label(game, color):
    return game.game_id // 2 + color


def factor(game, color):
    return label(game, color) % 4 / 2


def labels(rows):
    return rows["game_id"] // 2 + rows["to_move"]


def labelled(data):
    return data.with_columns(label=label).weighted(policy=factor, value=lambda _, color: color + 2)


def assert_labelled(found, plain, **options):
    before = named(plain, [*KEYS, *WEIGHTS, "td_value"], seed=1, **options)
    options["mirror"] = options.get("mirror", False) and {"label": "none"}
    rows = named(found, [*KEYS, *WEIGHTS, "td_value", "label"], seed=1, **options)
    for name in (*KEYS, "td_value"):
        assert np.array_equal(rows[name], before[name])
    assert np.array_equal(rows["label"], labels(rows))
    assert np.array_equal(rows["policy_weight"], before["policy_weight"] * (labels(rows) % 4 / 2))
    assert np.array_equal(rows["value_weight"], before["value_weight"] * (rows["to_move"] + 2))


@pytest.mark.parametrize("options", [{}, {"shuffle": True, "mirror": True}, {"unroll": 6}])
def test_each_row_gets_the_value_of_its_side_to_move(data, options):
    assert_labelled(labelled(data), data, **options)


@pytest.mark.parametrize(
    "derive",
    [
        lambda data: data.filter(lambda game: game.game_id % 3).filter(lambda g: g.game_id % 5),
        lambda data: data.split(0.3)[1],
        lambda data: Dataset.mix([(data.split(0.2)[1], 3), (data.split(0.5, seed=1)[0], 1)]),
        lambda data: pickle.loads(pickle.dumps(data)),
    ],
)
def test_the_values_stay_with_their_games_in_either_order(data, derive):
    assert_labelled(derive(labelled(data)), derive(data), shuffle=True)
    assert_labelled(labelled(derive(data)), derive(data), shuffle=True)


def test_the_function_is_called_once_and_the_original_is_unchanged(few):
    calls, before = Counter(), everything(few)
    mixed = Dataset.mix([(few, 1), (few.filter(lambda game: game.game_id % 2), 1), (few, 1)])
    counted = mixed.weighted(value=lambda game, color: calls.update([(game.game_id, color)]) or 0)
    assert not everything(counted).value_weight.any()
    assert calls == {(game.game_id, color): 1 for game in few.games() for color in Color}
    assert all(type(color) is Color for _, color in calls)
    assert all(map(np.array_equal, before, everything(few)))
    assert b"_data" not in pickle.dumps(counted)
    assert counted.info() == mixed.info()


def test_factors_multiply_and_columns_add_up(few):
    twice = labelled(few).weighted(policy=lambda *_: 3).with_columns(self=lambda _, c: c == 1)
    rows, once = named(twice, [*KEYS, *WEIGHTS, "label", "self"]), everything(labelled(few))
    assert np.array_equal(rows["policy_weight"], 3 * once.policy_weight)
    assert np.array_equal(rows["value_weight"], once.value_weight)
    assert np.array_equal(rows["label"], labels(rows))
    assert rows["self"].dtype == bool
    assert np.array_equal(rows["self"], rows["to_move"])


def test_a_column_has_the_common_type_of_all_its_values(data):
    last = list(data.games())[-1].game_id
    found = data.with_columns(x=lambda game, _: 0.5 if game.game_id == last else 1)
    rows = named(found, ["game_id", "x"])
    assert np.array_equal(rows["x"], np.where(rows["game_id"] == last, 0.5, 1))


def test_arrays_are_copied_and_need_a_rule_to_be_mirrored(few):
    buffer = np.zeros(64, np.float16)

    def squares(game, color):
        buffer[:] = np.arange(64) + color
        return buffer

    found = few.with_columns(squares=squares)
    with pytest.raises(ValueError, match=r"Pass mirror={'squares': RULE}"):
        found.arrays(8, ["squares"])
    rows = named(found, ["squares", "to_move", "mirrored"], mirror={"squares": "squares"}, seed=0)
    expected = (np.arange(64) ^ 7 * rows["mirrored"][:, None]) + rows["to_move"][:, None]
    assert rows["squares"].dtype == np.float16
    assert np.array_equal(rows["squares"], expected)


@pytest.mark.parametrize("name", [*Batch._fields, "Ply", "td_value", "valid", "board", "label"])
def test_a_name_that_is_taken_is_refused(few, name):
    with pytest.raises(ValueError, match=f"has .*'{name.lower()}'"):
        labelled(few).with_columns(**{name: label})


@pytest.mark.parametrize(
    ("method", "argument", "bad", "error", "reason"),
    [
        ("with_columns", "x", None, TypeError, "must be a number"),
        ("with_columns", "x", "1500", TypeError, "must be a number"),
        ("with_columns", "x", [], TypeError, "must be a number"),
        ("with_columns", "x", [1, 2], ValueError, r"shape is \(2,\)"),
        ("with_columns", "x", 2**63, ValueError, "no type of integer"),
        ("weighted", "policy", -1, ValueError, "from 0 up"),
        ("weighted", "policy", np.nan, ValueError, "finite"),
        ("weighted", "value", np.inf, ValueError, "finite"),
        ("weighted", "value", 1e39, ValueError, "finite"),
        ("weighted", "value", [1], ValueError, "one finite number"),
        ("weighted", "value", None, TypeError, "must be a number"),
    ],
)
def test_a_bad_value_names_its_game(few, method, argument, bad, error, reason):
    last = list(few.games())[-1].game_id
    function = {argument: lambda game, color: bad if color and game.game_id == last else 1}
    with pytest.raises(error, match=f"^{argument} is .* for silver in game {last}: .*{reason}"):
        getattr(few, method)(**function)


def test_other_refusals(few, tmp_path):
    first = next(few.games()).game_id
    with pytest.raises(KeyError, match=f"from x, for gold in game {first}"):
        few.with_columns(x=lambda game, _: game.tags["wrating"])
    with pytest.raises(ValueError, match=f"gold in game {first} multiply"):
        few.weighted(value=lambda *_: 1e30).weighted(value=lambda *_: 1e30)
    with pytest.raises(TypeError, match="policy must be a function"):
        few.weighted(policy=0)
    with pytest.raises(ValueError, match="no column 'label', which with_columns gave other"):
        Dataset.mix([(labelled(few), 1), (few, 1)]).arrays(8, ["label"])
    for added in (few.with_columns(x=label), few.weighted(policy=factor)):
        with pytest.raises(ValueError, match="reanalyse first"):
            added.reanalyse(out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_stored_columns_are_read_beside_added_ones_until_their_shard_is_gone(few, tmp_path):
    game = next(few.games())
    with arimaa.Writer(tmp_path) as writer:
        writer.add(game, extra={"index": np.arange(len(game.actions))})
    found = labelled(writer.dataset)
    rows = named(found, [*KEYS, "index", "label"])
    assert rows["index"].tolist() == list(range(len(found)))
    assert np.array_equal(rows["label"], labels(rows))
    with pytest.raises(ValueError, match="has a field 'index' already"):
        found.with_columns(index=label)
    next(tmp_path.glob("*.parquet")).unlink()
    with pytest.warns(UserWarning, match="is gone"):
        assert not list(found.arrays(8, ["label"], mirror=False))
    with pytest.warns(UserWarning, match="is gone"):
        assert not len(found.with_columns(other=label))


def test_a_network_learns_by_the_weights(few):
    def fitted(data):
        network = Network(seed=0, width=64)
        return network.fit(data, threads=1)[0], network

    plain = fitted(few)
    assert fitted(few.weighted(policy=lambda *_: 1).with_columns(x=label)) == plain
    assert fitted(few.weighted(value=lambda _, color: color))[1] != plain[1]
    assert fitted(few.weighted(policy=lambda *_: 0))[0].policy == 0 < plain[0].policy


def test_the_humans_of_the_archive():
    games = list(arimaa.read_games(shared("archives/allgames202602.txt")))
    data = Dataset.from_games(games[:20])
    rated = data.with_columns(rating=lambda game, color: int(game.tags["wb"[color] + "rating"]))
    humans = rated.weighted(policy=lambda game, color: game.tags["wb"[color] + "type"] == "h")
    rows, before = named(humans, [*KEYS, "rating", "policy_weight"]), everything(data)
    assert 0 < rows["policy_weight"].sum() < before.policy_weight.sum()
    for game in data.games():
        for side, letter in enumerate("wb"):
            own = (rows["game_id"] == game.game_id) & (rows["to_move"] == side)
            assert set(rows["rating"][own]) == {int(game.tags[f"{letter}rating"])}
            expected = before.policy_weight[own] * (game.tags[f"{letter}type"] == "h")
            assert np.array_equal(rows["policy_weight"][own], expected)
