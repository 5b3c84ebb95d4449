import copy
import json
import pickle
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import everything, named, position, random_board, shared

import arimaa
from arimaa import Board, Dataset, GreedyPlayer, Network, SearchPlayer, play_match, self_play
from arimaa._data.dataset import selection_of

BUILTIN = Path(arimaa.__file__).with_name("builtin.safetensors")


@pytest.fixture(scope="module")
def data():
    return self_play(games=40, simulations=8, seed=0, max_turns=60)


@pytest.fixture(scope="module")
def boards():
    return [board for seed in range(60) if not (board := random_board(seed)).outcome()]


def test_evaluate_is_what_a_search_is_given(boards):
    network = Network(seed=0)
    logits, values = network.evaluate(boards)
    assert (logits.dtype, values.dtype, values.shape) == (np.float32, np.float32, (len(boards),))
    assert np.array_equal(np.isfinite(logits), [board.action_mask() for board in boards])
    result = arimaa.search(boards, network, simulations=0)
    assert np.array_equal(result.value, values)
    assert np.allclose(result.policy, np.exp(logits) / np.exp(logits).sum(1)[:, None], atol=1e-6)
    assert network.evaluate(Board())[0].shape == (1, 273)
    with pytest.raises(ValueError, match="the game is over"):
        network.evaluate(position("Ra8"))


def test_none_is_the_builtin_network_which_loads_on_first_use(boards):
    assert BUILTIN.stat().st_size <= 12_000_000
    ours, default = (arimaa.search(boards, e, seed=0) for e in (Network.builtin(), None))
    np.testing.assert_equal(vars(ours), vars(default))
    loaded = "import arimaa, sys; print([m for m in sys.modules if 'network' in m or 'arrow' in m])"
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True).strip() == "[]"


def test_a_mirrored_position_gets_the_mirrored_answer(boards):
    boards = [board for board in boards if board.pieces() != board.mirrored().pieces()]
    logits, values = Network.builtin().evaluate(boards)
    mirrored = Network.builtin().evaluate([board.mirrored() for board in boards])
    assert np.array_equal(mirrored[0][:, arimaa.MIRROR_ACTIONS], logits)
    assert np.array_equal(mirrored[1], values)


def test_the_builtin_network_beats_greedy():
    assert play_match(SearchPlayer(), GreedyPlayer(), games=10, seed=0).score >= 0.8


def test_set_ups_are_varied_and_sensible():
    games = list(self_play(games=200, seed=0, max_turns=1).games())
    assert len({game.moves[0] for game in games}) > 150
    elephants = [step.target for game in games for step in game.moves[0].steps[:1]]
    assert np.mean([square[1] == "2" for square in elephants]) > 0.6


def test_handicaps_and_goals_are_judged_sensibly():
    pieces = {square: str(piece) for square, piece in Board.standard().pieces().items()}

    def without(letters, side):
        kept = " ".join(piece + square for square, piece in pieces.items() if piece not in letters)
        return position(kept, side, rabbits="")

    _, values = Network.builtin().evaluate(
        [without(gone, "g") for gone in ("mh", "m", "", "M", "MH")]
    )
    assert list(values) == sorted(values, reverse=True)
    assert (values[0] > 0.5, abs(values[2]) < 0.3, values[4] < -0.5) == (True, True, True)
    games = arimaa.read_games(shared("archives/allgames202602.txt"))
    scoring = [game.board(len(game.moves) - 1) for game in games if game.tags["termination"] == "g"]
    assert np.median(Network.builtin().evaluate(scoring)[1]) > 0.9


def test_fitting_learns_and_leaves_other_copies_alone(data):
    training, held_out = data.split(0.25)
    rows = everything(held_out)
    boards = arimaa.rows_to_boards({"state": states(held_out)})

    def errors(network):
        logits, values = network.evaluate(boards)
        agreement = (logits.argmax(1) == rows.policy.argmax(1))[rows.policy_weight > 0].mean()
        return 1 - agreement, np.mean((values - rows.search_value) ** 2)

    network = Network(seed=0)
    twin, before = copy.copy(network), errors(network)
    losses = network.fit(training, epochs=4)
    assert [type(epoch) for epoch in losses] == [arimaa.Losses] * 4
    assert (losses[3].policy < losses[0].policy, losses[3].value < losses[0].value) == (True, True)
    after = errors(network)
    assert (after[0] < before[0] - 0.05, after[1] < before[1]) == (True, True)
    assert twin == Network(seed=0) != network
    assert f"{4 * len(training):,} rows" in repr(network)


@pytest.mark.parametrize("options", [{}, {"td_lambda": 0}, {"td_lambda": 1}])
def test_the_value_target_is_the_datasets_td_value(data, options):
    rows = named(data, ["td_value", "value_weight"], **options)
    network = Network(seed=0)
    _, values = network.evaluate(arimaa.rows_to_boards({"state": states(data)}))
    (losses,) = network.fit(data, learning_rate=1e-9, **options)
    expected = np.average((values - rows["td_value"]) ** 2, weights=rows["value_weight"])
    assert losses.value == pytest.approx(expected, rel=0.02)


def test_an_old_network_learns_from_a_few_games_however_often_it_is_saved():
    games = arimaa.self_play(Network(seed=0), games=2, simulations=0, temperature=0.1, seed=0)
    games = Dataset.from_games(games.games())
    network, losses = Network.builtin(), []
    for _ in range(3):
        losses += network.fit(games)
        network = pickle.loads(pickle.dumps(network))
    assert losses[2].policy + 0.01 < losses[1].policy < losses[0].policy - 0.01
    assert network != Network.builtin() == Network.load(BUILTIN)


def states(data):
    return [
        state
        for part in selection_of(data).parts
        for state in part.read(["game_id", "state"])["state"].to_pylist()
    ]


def test_a_seed_gives_the_same_weights_and_threads_nearly_the_same(data, boards):
    def fitted(**options):
        network = Network(seed=0)
        return network, network.fit(data, **options)[0]

    (one, losses), (two, threaded) = fitted(threads=1), fitted(threads=2)
    assert two == fitted(threads=2)[0] != fitted(threads=2, seed=1)[0]
    assert threaded == pytest.approx(losses, rel=0.02)
    assert np.allclose(one.evaluate(boards)[1], two.evaluate(boards)[1], atol=0.15)


def test_fitting_to_recorded_games():
    games = Dataset.from_games(arimaa.read_games(shared("archives/allgames202602.txt")))
    first, second = Network(seed=0).fit(games, epochs=2)
    assert second.policy < first.policy < np.log(everything(games).action_mask.sum(1)).mean()


def test_a_network_fitted_at_a_high_rate_plays_as_it_was_fitted(data):
    network = Network(seed=0)
    network.fit(data, epochs=8, learning_rate=0.1)
    # At the least rate, a new optimiser reports the loss of the same weights in floats.
    (in_floats,) = copy.deepcopy(network).fit(data, learning_rate=1e-9)
    assert arimaa.validate(network, data).policy_loss == pytest.approx(in_floats.policy, rel=0.02)


def test_a_failed_fit_changes_nothing(data):
    network, twin = Network(seed=0), Network(seed=0)
    with pytest.raises(FloatingPointError, match="the loss diverged"):
        network.fit(data, learning_rate=5)
    for options, reason in [
        ({"data": Dataset([])}, "no rows"),
        ({"data": "runs/first"}, "must be a Dataset"),
        ({"epochs": 0}, "epochs"),
        ({"threads": 0}, "threads"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"td_lambda": 1.5}, "td_lambda"),
        ({"validation": Dataset([])}, "validation has no rows"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            network.fit(**{"data": data} | options)
    assert network == twin
    assert (network.fit(data), network) == (twin.fit(data), twin)


def test_validation_follows_each_epoch_and_changes_no_weight(data):
    training, held_out = data.split(0.1)
    network, twin, shorter = (Network(seed=0, width=32) for _ in range(3))
    first, second = network.fit(training, 2, validation=held_out)
    assert ([first[:2], second[:2]], network) == (twin.fit(training, 2), twin)
    shorter.fit(training)
    assert first.validation == arimaa.validate(shorter, held_out)
    assert second.validation == arimaa.validate(network, held_out) != first.validation


@pytest.mark.parametrize("width", [0, 100, 4096, -32, 64.0, "64"])
def test_a_bad_width_is_named(width):
    with pytest.raises((TypeError, ValueError), match="width must be"):
        Network(width=width)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"activation": "relu"}, 'no activation "relu"; choose from crelu, screlu'),
        ({"features": ["goal"]}, 'no feature group "goal"; choose from captures, goals'),
        ({"features": "goals"}, "features must be a list"),
        ({"features": [1]}, "features"),
        ({"activation": None}, "activation"),
    ],
)
def test_a_bad_activation_or_group_is_named(settings, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        Network(**settings)


@pytest.mark.parametrize(("width", "checksum"), [(160, "762b6037"), (32, "839f2e1a")])
def test_a_seed_gives_the_network_that_stored_runs_began_from(width, checksum):
    assert checksum in repr(Network(0, width=width))


def test_a_run_keeps_its_architecture_and_resumes_exactly(tmp_path):
    start = Network(0, width=32, activation="screlu", features={"support", "goals"})
    config = arimaa.TrainConfig(max_round_rows=100, simulations=2, max_turns=8, max_rating_games=0)

    def train(name, network, **limit):
        return arimaa.train(tmp_path / name, network=network, seed=0, config=config, **limit)

    first = train("a", start, minutes=0)
    resumed = train("a", None, games=20)
    assert resumed == train("b", start, games=20) != first
    for network in resumed, resumed.widened(64):
        assert (network.activation, network.features) == ("screlu", ("goals", "support"))
    with pytest.raises(ValueError, match="another network"):
        train("a", Network(0, width=32, features=start.features), games=30)


@pytest.mark.parametrize(
    "settings", [{"width": 160}, {"width": 64, "activation": "screlu", "features": ("hostages",)}]
)
def test_saving_and_pickling(tmp_path, data, boards, settings):
    network = Network(seed=1, **settings)
    network.fit(data)
    network.save(tmp_path / "a.safetensors")
    for again in (Network.load(tmp_path / "a.safetensors"), pickle.loads(pickle.dumps(network))):
        assert repr(again) == repr(network)
        assert {name: getattr(again, name) for name in settings} == settings
        assert all(map(np.array_equal, again.evaluate(boards), network.evaluate(boards)))
    player = pickle.loads(pickle.dumps(SearchPlayer(network)))
    assert np.array_equal(player.choose(boards), SearchPlayer(network).choose(boards))
    with pytest.raises(FileNotFoundError, match=r"absent/a'$"):
        network.save(tmp_path / "absent" / "a")
    assert [path.name for path in tmp_path.iterdir()] == ["a.safetensors"]


def with_header(whole, change):
    (size,) = struct.unpack_from("<Q", whole)
    header = json.loads(whole[8 : 8 + size])
    change(header)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + whole[8 + size :]


class Runs:
    def __reduce__(self):
        return sys.exit, ()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:100], "cut short"),
        (lambda whole: b"", "cut short"),
        (lambda whole: whole[:-1] + bytes([whole[-1] ^ 1]), "do not match their checksum"),
        (lambda whole: pickle.dumps(Runs()), "not a safetensors file"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "not a safetensors file"),
        (lambda whole: whole * 20, "far too large"),
        (lambda whole: with_header(whole, lambda h: h.pop("__metadata__")), "holds no arimaa.Net"),
        (lambda whole: with_header(whole, lambda h: h["trunk"].update(dtype="F16")), "lacks trunk"),
        (lambda whole: re.sub(rb'(?<=version\\":)3', b"7", whole), "format 7.*upgrade arimaa"),
        (lambda whole: whole.replace(b"crelu", b"swish"), 'activation "swish".*upgrade arimaa'),
        (lambda whole: whole.replace(b"goals", b"pairs"), 'group "pairs".*upgrade arimaa'),
        (lambda whole: whole.replace(b"features", b"futures_"), "metadata cannot be read"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, spoil, reason):
    Network(0).save(file := tmp_path / "bad.safetensors")
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(ValueError, match=f"bad.safetensors: .*{reason}"):
        Network.load(tmp_path / "bad.safetensors")
