"""`train` with a learner of the user's own, and what a run keeps for an analysis."""

import csv
import multiprocessing
import os
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow.csv
import pytest
from helpers import SMALL_RUN, UNRATED
from in_process import command, forked
from learners import Linear, copies_at_each_block, refused_settings

import arimaa
from arimaa import PUCT, Gumbel, Network, TrainConfig
from arimaa._cli.player_names import load_evaluator
from arimaa._evaluators.evaluators import weights_of
from arimaa._selfplay.recorder import GameList
from arimaa._train.native_learner import NativeLearner

CONFIG = replace(
    SMALL_RUN, max_turns=3, max_round_rows=100, block_games=2, batch_size=16, warm_up_rows=1
)


def train(out, learner, games=8, **options):
    options = {"config": CONFIG, "seed": 0, "threads": 1} | options
    return arimaa.train(out, network=learner, games=games, **options)


def rounds(folder):
    with (folder / "rounds.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_copy_is_trained_saved_rated_and_logged(tmp_path):
    given, figures = Linear(), []
    trained = train(tmp_path, given, callback=figures.append)
    assert (type(trained), given.weights.any(), trained.weights.any()) == (Linear, False, True)
    assert (np.fromfile(tmp_path / "network.bin") == trained.weights).all()
    assert "score_against_previous" in figures[-1]
    assert "policy_loss" not in figures[-1]
    assert "nan" not in (tmp_path / "curve.svg").read_text()
    logged = rounds(tmp_path)
    teachers = [row.pop("teacher") for row in logged]
    assert teachers == ["distilled", "distilled", *["self"] * (len(figures) - 2)]
    for row, reported in zip(logged, figures, strict=True):
        assert {name: float(x) for name, x in row.items() if x} == pytest.approx(reported, 1e-5)
        assert reported["rows_fitted"] % 16 == 0 < reported["length_loss"]
    tags = {
        (g.tags["round"], g.tags["teacher"]) for g in arimaa.Dataset(tmp_path / "games").games()
    }
    assert tags == {(row["round"], row["teacher"]) for row in rounds(tmp_path)}


def test_it_resumes_exactly_and_only_on_the_users_word(tmp_path):
    run = tmp_path / "run"
    unbroken, copies = copies_at_each_block(run, lambda: train(run, Linear()))
    assert len(copies) >= 3
    for copy in copies:
        with pytest.raises(ValueError, match=r"a run of a learner.*resume=True"):
            train(copy, Linear())
        assert (train(copy, Linear(), resume=True).weights == unbroken.weights).all()
        assert [row["games"] for row in rounds(copy)] == [row["games"] for row in rounds(run)]
    with pytest.raises(ValueError, match="a run of a learner of your own, not of a Network"):
        train(run, None)


def test_a_fit_is_told_its_seed_and_age(tmp_path):
    seen = []

    class Watching(Linear):
        def fit(self, batches):
            seen.append((batches.seed, batches.rows_fitted))
            return super().fit(batches)

    train(tmp_path, Watching(), config=replace(CONFIG, **UNRATED))
    seeds, ages = zip(*seen[1:], strict=True)
    assert len(set(seeds)) == len(seeds) > 1
    assert list(ages) == [0] + [int(row["rows_fitted"]) for row in rounds(tmp_path)[:-1]]


def test_the_native_network_keeps_the_contract_of_a_users_learner(tmp_path):
    given = NativeLearner(weights_of(Network(0, width=32)))
    assert isinstance(given, arimaa.Learner)
    unbroken, copies = copies_at_each_block(tmp_path / "a", lambda: train(tmp_path / "a", given))
    assert unbroken.weights.samples_trained > given.weights.samples_trained == 0
    assert train(copies[-1], given, resume=True).weights.checksum() == unbroken.weights.checksum()


def test_a_learner_of_boards(tmp_path):
    class OfBoards(Linear):
        inputs = "boards"

        def evaluate(self, boards):
            return super().evaluate(boards.to_numpy())

        def fit(self, batches):
            return super().fit(x | {"observation": arimaa.to_numpy(x["board"])} for x in batches)

    first, second = train(tmp_path / "a", OfBoards()), train(tmp_path / "b", Linear())
    assert (first.weights == second.weights).all()


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"fields": "moves_left"}, "fields must be a list of names"),
        ({"fields": ["moves"]}, "there is no field 'moves'"),
        ({"fit": lambda self, batches: None}, "fit must return a dict"),
        ({"fit": lambda self, batches: {"all": [1, 2]}}, "one number"),
        ({"fit": lambda self, batches: {"win": 1, "win_loss": 2}}, "share one column"),
        ({"evaluate": lambda self, x: (np.zeros((len(x), 272)), np.zeros(len(x)))}, "273"),
        ({"save": lambda self, path: np.save(path, self.weights)}, r"wrote learner\.npy"),
        ({"save": None}, "which has no save"),
    ],
)
def test_a_bad_learner_is_refused_before_any_file_is_made(tmp_path, parts, words):
    with pytest.raises((TypeError, ValueError), match=words):
        train(tmp_path / "run", type("Bad", (Linear,), parts)())
    assert not (tmp_path / "run").exists()


def test_a_learner_given_as_an_evaluator_is_told_what_to_pass():
    with pytest.raises(TypeError, match="pass its module, or its method evaluate"):
        arimaa.SearchPlayer(Linear())


def test_a_learner_that_breaks_the_contract_ends_no_round(tmp_path):
    class Shared(Linear):
        def __deepcopy__(self, memo):
            twin = Shared()
            twin.weights = self.weights
            return twin

    idle = type("Idle", (Linear,), {"fit": lambda self, batches: {}})
    forgetful = type("Forgetful", (Linear,), {"load": lambda self, path: None})
    for kind, words in [
        (Shared, "changed the original"),
        (idle, "changed nothing"),
        (forgetful, "load does not bring back"),
    ]:
        with pytest.raises(ValueError, match=words):
            train(tmp_path / kind.__name__, kind())
        assert not (tmp_path / kind.__name__ / "rounds.csv").exists()


def test_a_loss_that_is_no_number_keeps_the_last_network(tmp_path):
    good = train(tmp_path, Linear(), 2)

    class Diverging(Linear):
        def fit(self, batches):
            is_trial = not batches.rows_fitted
            return super().fit(batches) | {"mine": 0 if is_trial else np.nan}

    with pytest.raises(FloatingPointError, match="'mine' diverged"):
        train(tmp_path, Diverging(), resume=True)
    assert (np.fromfile(tmp_path / "network.bin") == good.weights).all()


def test_every_setting_changes_a_networks_run_or_is_refused(tmp_path):
    assert refused_settings(Network(0, width=32), tmp_path) == {"module_optimiser"}


def test_every_setting_changes_a_learners_run_or_is_refused(tmp_path):
    refused = "value_loss_weight auxiliary_loss_weight module_optimiser learning_rate beta epsilon"
    refused += " sqrt_decay_rows linear_decay_rows weight_decay average_span policy_optimism"
    assert refused_settings(Linear(), tmp_path) == set(refused.split())


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        (None, {"max_considered": 4}),
        (None, {"exploration": 2, "algorithm": "gumbel"}),
        (None, {"cheap_simulations": 2}),
        (None, {"played_out_share": 0.5}),
        (None, {"distilled_surplus": 2}),
        (None, {"warm_up_teacher": "builtin", "warm_up_rows": 0}),
        (None, {"max_considered": 30, "algorithm": "gumbel", "simulations": 0}),
        (None, {"rating_simulations": 8, "max_rating_games": 0}),
        (None, {"min_rating_games": 4, "max_rating_games": 0}),
        (Network.builtin(), {"warm_up_teacher": "distilled"}),
        (Network.builtin(), {"warm_up_rows": 10**6}),
        (Linear(), {"algorithm": "puct"}),
        (Linear(), {"simulations": 64}),
        (Linear(), {"td_lambda": 1}),
    ],
)
def test_a_setting_that_others_leave_idle_is_refused(tmp_path, network, settings):
    with pytest.raises(ValueError, match=f"^{next(iter(settings))} would have no effect"):
        train(tmp_path / "run", network, config=TrainConfig(**settings))
    assert not (tmp_path / "run").exists()


def test_a_distilled_round_keeps_every_policy_target(tmp_path):
    config = replace(CONFIG, warm_up_teacher="distilled", warm_up_rows=10**6, full_search_share=0.2)
    with pytest.warns(UserWarning, match="full_search_share had no effect yet"):
        train(tmp_path, None, config=config)
    batch = next(arimaa.Dataset(tmp_path / "games").batches(10**4))
    assert batch.policy_weight[batch.action_mask.sum(axis=1) > 1].all()


@pytest.mark.parametrize(("teacher", "share"), [("builtin", 1 / 2), ("distilled", 1 / 6)])
def test_distilled_games_begin_less_often_with_pieces_removed(tmp_path, teacher, share):
    starts = dict.fromkeys(["empty_starts", "random_setup_starts", "scattered_starts"], 0)
    starts |= {"greedy_setup_starts": 1, "thinned_starts": 1}
    config = TrainConfig(warm_up_teacher=teacher, max_turns=1, keep_games=400, **starts, **UNRATED)
    train(tmp_path, Linear(), games=400, config=config)
    games = arimaa.Dataset(tmp_path / "games").games()
    is_thinned = [game.board(-2).to_numpy()[:12].sum() < 32 for game in games]
    assert np.mean(is_thinned) == pytest.approx(share, abs=0.08)


def test_a_network_that_plays_is_not_distilled_over_unasked(tmp_path):
    class Playing(Linear):
        inputs = "boards"

        def evaluate(self, boards):
            logits, values = Network.builtin().evaluate(boards)
            return logits / 3, values

    with pytest.raises(ValueError, match=r"plays already.*warm_up_rows=0"):
        train(tmp_path / "run", Playing(), config=None)
    train(tmp_path / "run", Linear(), 1, config=TrainConfig(max_turns=1, max_rating_games=0))


def test_the_command_plays_a_run(tmp_path):
    train(own := tmp_path / "own", Linear(), 2)
    network = train(native := tmp_path / "native", Network(0, width=32), 2)
    assert load_evaluator(str(native)) == network
    shown = command("match", f"search:2:{own}@learners:Linear", native, "--max-turns", 1)
    assert shown.returncode == 0, shown.stderr


def test_no_two_calls_of_a_learner_run_at_once_though_its_games_go_on_while_it_fits(tmp_path):
    inside, calls = threading.Lock(), []

    class Watched(Linear):
        def alone(self, name):
            assert inside.acquire(blocking=False)
            time.sleep(0.001)
            calls.append(name)
            inside.release()

        def evaluate(self, observations):
            self.alone("evaluate")
            return super().evaluate(observations)

        def fit(self, batches):
            def watched():
                for batch in batches:
                    self.alone("fit")
                    yield batch

            self.alone("begin")
            losses = super().fit(watched())
            self.alone("end")
            return losses

    config = replace(CONFIG, warm_up_rows=0, reuse=20, min_round_rows=100, **UNRATED)
    beside = train(tmp_path / "a", Watched(), 12, config=config, threads=4)
    assert re.search("fit(evaluate)+fit", "".join(calls))
    assert (beside.weights == train(tmp_path / "b", Linear(), 12, config=config).weights).all()


def test_a_round_is_played_by_the_weights_from_before_the_last_fit(tmp_path):
    class Counting(Linear):
        fits = 0

        def evaluate(self, observations):
            return super().evaluate(observations)[0], np.full(len(observations), self.fits / 100)

        def fit(self, batches):
            self.fits += 1
            return super().fit(batches)

        def save(self, path):
            np.append(self.weights, self.fits).tofile(path)

        def load(self, path):
            self.weights, (self.fits,) = np.split(np.fromfile(path), [-1])

    settings = {"warm_up_rows": 0, "algorithm": "gumbel", "simulations": 0, "keep_games": 99}
    train(tmp_path, Counting(), 12, config=replace(CONFIG, max_round_rows=1, **settings))
    data = arimaa.Dataset(tmp_path / "games").with_columns(round=lambda g, _: int(g.tags["round"]))
    (rows,) = data.arrays(10**4, ["round", "search_value"], mirror=False)
    fits = [np.median(abs(rows["search_value"][rows["round"] == n])) * 100 for n in range(1, 13)]
    assert fits == pytest.approx([0, *range(11)], abs=0.1)


class Keeping(Linear):
    """Once it has been fitted, it cannot be copied."""

    def fit(self, batches):
        self.batches = iter(batches)
        return super().fit(self.batches)


class Prefetching(Linear):
    def fit(self, batches):
        first = next(batches := iter(batches))
        with ThreadPoolExecutor(1) as pool:
            return super().fit([first, *pool.submit(list, batches).result()])


class Forking(Linear):
    def fit(self, batches):
        ours, theirs = multiprocessing.Pipe()
        child = forked(lambda: theirs.send(list(batches)))
        received = ours.recv()
        child.join()
        return super().fit(received)


@pytest.mark.parametrize("kind", [Keeping, Prefetching, *[Forking] * hasattr(os, "fork")])
def test_a_learner_may_read_its_batches_in_any_way(tmp_path, kind):
    options = {"threads": 2, "callback": lambda _: time.sleep(0.05)}
    found = train(tmp_path / "a", kind(), **options)
    assert (found.weights == train(tmp_path / "b", Linear()).weights).all()
    assert arimaa.Dataset(tmp_path / "a" / "games").num_games == 8


def test_games_that_vanish_before_their_fit_are_played_again(tmp_path):
    def remove(figures):
        shutil.rmtree(tmp_path / "games")

    with pytest.raises(FileNotFoundError, match="removed before it was learnt from"):
        train(tmp_path, Linear(), callback=remove)
    train(tmp_path, Linear(), resume=True)
    fitted = [int(row["rows_fitted"]) for row in rounds(tmp_path)]
    assert (fitted == sorted(set(fitted)), rounds(tmp_path)[-1]["games"]) == (True, "8")


def test_no_fit_begins_after_the_time_has_run_out(tmp_path, monkeypatch):
    def take_long(figures):
        late = time.monotonic() + 9999
        monkeypatch.setattr(time, "monotonic", lambda: late)

    train(tmp_path / "a", Linear(), minutes=99, callback=take_long)
    assert len(rounds(tmp_path / "a")) == 1
    resumed = train(tmp_path / "a", Linear(), resume=True)
    assert (resumed.weights == train(tmp_path / "b", Linear()).weights).all()


def test_a_limit_of_time_does_not_pick_a_rounds_shortest_games(tmp_path, monkeypatch):
    config = TrainConfig(block_games=16, warm_up_rows=0, simulations=2, **UNRATED)
    add, ended = GameList.add, []

    def run_out_in_the_second_block(self, *game):
        add(self, *game)
        ended.append(game)
        if len(ended) == 20:
            late = time.monotonic() + 9999
            monkeypatch.setattr(time, "monotonic", lambda: late)

    monkeypatch.setattr(GameList, "add", run_out_in_the_second_block)
    train(tmp_path, Linear(), games=32, minutes=99, config=config)
    assert 20 <= len(ended) < 32
    assert arimaa.Dataset(tmp_path / "games").num_games == 16


def test_a_run_that_has_only_distilled_says_so(tmp_path):
    with pytest.warns(UserWarning, match="simulations had no effect yet"):
        train(tmp_path, Linear(), games=4)


def test_a_config_takes_what_self_play_does(tmp_path):
    assert TrainConfig(algorithm=Gumbel(4)) == TrainConfig(algorithm="gumbel", max_considered=4)
    config = replace(CONFIG, algorithm=PUCT(2, noise_alpha=1), temperature=[1, 1, 0.5])
    assert (config.algorithm, config.exploration, config.noise_alpha) == ("puct", 2, 1)
    with pytest.raises(ValueError, match=r"exploration is 2\.0, but 3 in PUCT"):
        replace(config, algorithm=PUCT(3))
    with pytest.raises(ValueError, match="temperature is empty"):
        TrainConfig(temperature=[])
    train(tmp_path, Network(0, width=32), 2, config=config)
    stored = TrainConfig.load(tmp_path)
    assert (stored.temperature, stored.exploration, stored.batch_size) == ((1, 1, 0.5), 2, 16)
    train(tmp_path, None, 3, config=stored)


def test_a_run_keeps_as_much_as_it_is_asked_to(tmp_path):
    config, start = replace(CONFIG, max_window_rows=1, max_round_rows=1), Network(0, width=32)
    few = train(tmp_path / "a", start, 7, config=config)
    more = train(tmp_path / "b", start, 7, config=replace(config, keep_games=4, keep_checkpoints=5))
    assert few == more
    assert [arimaa.Dataset(tmp_path / name / "games").num_games for name in "ab"] == [1, 4]
    assert [len(list((tmp_path / name / "checkpoints").iterdir())) for name in "ab"] == [3, 5]


def test_the_users_own_table_of_rounds_is_left_alone(tmp_path):
    (path := tmp_path / "rounds.csv").write_text("round,loss\n1,0.5\n")
    with pytest.warns(UserWarning, match=r"rounds\.csv is not this run's"):
        train(tmp_path, Network(0, width=32), 1)
    assert path.read_text() == "round,loss\n1,0.5\n"


def test_a_dataset_is_mixed_in_by_its_share_and_with_its_weights(tmp_path):
    first, second = (arimaa.self_play(games=2, simulations=0, seed=n, max_turns=9) for n in (1, 2))
    silent = second.weighted(policy=lambda game, color: 0)
    data, seen = arimaa.Dataset.mix([(first, 1), (silent, 3)]), []

    class Watching(Linear):
        fields = ("moves_left", "game_id")

        def fit(self, batches):
            seen.append(listed := list(batches))
            return super().fit(listed)

    train(tmp_path, Watching(), mix=(data, 0.4), config=replace(CONFIG, reuse=4))
    ids, weights = (
        np.concatenate([batch[name] for fit in seen[1:] for batch in fit])
        for name in ("game_id", "policy_weight")
    )
    of_first, of_second = (np.isin(ids, [g.game_id for g in d.games()]) for d in (first, second))
    assert [of_first.mean(), of_second.mean()] == pytest.approx([0.1, 0.3], abs=0.01)
    assert (weights[of_first].any(), weights[of_second].any()) == (True, False)


def test_a_run_resumes_only_with_its_own_mix(tmp_path):
    data, start = (
        arimaa.self_play(games=2, simulations=0, seed=1),
        Network(0, width=32),
    )
    mixed = train(tmp_path / "a", start, 2, mix=(data, 0.5))
    assert (
        train(tmp_path / "b", start, 2) != mixed == train(tmp_path / "a", None, 2, mix=(data, 0.5))
    )
    for other in None, (data, 0.4), (data.weighted(value=lambda game, color: 0.5), 0.5):
        with pytest.raises(ValueError, match=r"mixes in 0\.5 of \d+ rows"):
            train(tmp_path / "a", None, 3, mix=other)
    train(tmp_path / "a", None, 3, reconfigure=True)
    for bad, words in (data, "a pair"), ((data, 1), "share"), (("games", 0.5), "a Dataset"):
        with pytest.raises((TypeError, ValueError), match=words):
            train(tmp_path / "c", start, mix=bad)
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("network", [Network(0, width=32), Linear()])
def test_validation_is_reported_and_changes_nothing(tmp_path, network):
    data, figures = arimaa.self_play(games=2, simulations=0, seed=1), []
    trained = train(tmp_path / "a", network, 4, validation=data, callback=figures.append)
    train(tmp_path / "b", network, 4)
    assert len({path.read_bytes() for path in tmp_path.glob("*/network.*")}) == 1
    evaluate = trained.evaluate if isinstance(trained, Linear) else trained
    for name, figure in arimaa.validate(evaluate, data, pad=True)._asdict().items():
        assert figures[-1][f"validation_{name}"] == pytest.approx(figure)
    assert all(row["validation_policy_loss"] for row in rounds(tmp_path / "a"))


def test_a_fit_that_spoils_the_outputs_ends_no_round(tmp_path):
    good = train(tmp_path, Linear(), 2)

    class Spoiling(Linear):
        fits = 0

        def fit(self, batches):
            losses, self.fits = super().fit(batches), self.fits + 1
            self.weights *= np.nan if self.fits > 1 else 1
            return losses

    with pytest.raises(FloatingPointError, match=r"NaN.*last good network"):
        train(tmp_path, Spoiling(), 20, resume=True)
    resumed = train(tmp_path, Linear(), 20, resume=True)
    assert np.isfinite(resumed.weights).all()
    assert (resumed.weights != good.weights).any()


def test_two_passes_count_once_and_a_finished_schedule_resumes(tmp_path):
    class Twice(Linear):
        def fit(self, batches):
            assert len(batches) == len(list(batches))
            return {} if batches.age else super().fit(batches)

    for games in 2, 4:
        train(tmp_path / "a", Twice(), games, resume=True)
    train(tmp_path / "b", Linear(), 2)
    assert rounds(tmp_path / "a")[0]["rows_fitted"] == rounds(tmp_path / "b")[0]["rows_fitted"]


def test_the_table_of_rounds_is_whole(tmp_path, monkeypatch):
    config, start = replace(CONFIG, max_rating_seconds=999), Network(0, width=32)
    with monkeypatch.context() as patch:
        patch.setattr("arimaa._train.rating.rate", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train(tmp_path / "a", start, config=config)
    train(tmp_path / "a", start, config=config)
    table = pyarrow.csv.read_csv(tmp_path / "a" / "rounds.csv").to_pydict()
    assert table["round"] == list(range(1, len(table["round"]) + 1))
    assert (table["elo"][0], table["games"][-1], table["elo"][-1] is None) == (None, 8, False)
    (tmp_path / "b").mkdir()
    (tmp_path / "a" / "rounds.csv").rename(tmp_path / "b" / "rounds.csv")
    with pytest.raises(FileExistsError, match=r"rounds\.csv is not from this training run"):
        train(tmp_path / "b", start)


def test_a_call_that_never_searched_says_so(tmp_path):
    with pytest.warns(UserWarning, match="simulations had no effect yet"):
        train(tmp_path, Linear(), 2, config=replace(CONFIG, warm_up_rows=10**6))
