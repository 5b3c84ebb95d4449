import csv
import json
import os
import random
import shutil
import signal
import sys
import time
from xml.etree import ElementTree

import pytest
from in_process import command, forked

import arimaa
from arimaa import Dataset, Network, _core
from arimaa._train import loop, rating


@pytest.fixture
def small(monkeypatch):
    sizes = {"_ROUND_ROWS": (500, 500), "_WINDOW_ROWS": (2000, 2000), "_RATING_SECONDS": (0, 0)}
    for name, value in (sizes | {"_SIMULATIONS": 4, "_MAX_TURNS": 10}).items():
        monkeypatch.setattr(loop, name, value)
    monkeypatch.setattr(loop, "_RATING_PAIRS", (1, 1))
    monkeypatch.setattr(rating, "_MAX_TURNS", 2)
    monkeypatch.setattr(rating, "SIMULATIONS", 2)


def state(folder):
    return json.loads((folder / "state.json").read_text())


def curve(folder):
    with (folder / "curve.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_run_leaves_its_network_curve_and_a_bounded_window(tmp_path, small):
    for _ in range(12):
        network = arimaa.train(tmp_path, minutes=0, threads=1, seed=0)
    arimaa.train(tmp_path, minutes=0.01)
    assert network != Network.load(tmp_path / "network.safetensors")
    rows, data = curve(tmp_path), Dataset(tmp_path / "games")
    assert len(rows) == state(tmp_path)["rounds"] >= 13
    assert [int(row["games"]) for row in rows] == sorted({int(row["games"]) for row in rows})
    assert [row["score_against_previous"] == "" for row in rows[:2]] == [True, False]
    assert float(rows[-1]["policy_loss"]) < float(rows[0]["policy_loss"])
    assert 2000 <= len(data) < min(4000, int(rows[-1]["rows"]))
    assert len({str(game).partition("\n\n")[2] for game in data.games()}) == data.num_games
    assert len(list((tmp_path / "checkpoints").iterdir())) == 3
    dots = ElementTree.parse(tmp_path / "curve.svg").findall(".//{*}circle")
    assert len(dots) == 4 * len(rows)


def test_beginning_from_a_network(tmp_path, small):
    start = Network(seed=2)
    for _ in range(2):
        trained = arimaa.train(tmp_path, 0, start, seed=0)
    assert start == Network(seed=2) != trained
    assert arimaa.train(tmp_path, 0, trained) != trained
    with pytest.raises(ValueError, match="began from another network"):
        arimaa.train(tmp_path, 0, Network(seed=1))
    assert state(tmp_path)["rounds"] == 3


def fit_each_round_at(rate, patch):
    class AtRate(loop.Fitting):
        def __init__(self, network, seed, _, *rest):
            super().__init__(network, seed, rate, *rest)

        def learn(self, data, _, report):
            return super().learn(data, 9000, report)

    patch.setattr(loop, "Fitting", AtRate)


def test_a_short_run_changes_an_old_network(tmp_path, small):
    old = Network.builtin()
    trained = arimaa.train(tmp_path, 0, old, seed=0)
    boards = Dataset(tmp_path / "games").sample_boards(50, seed=0)
    change = abs(trained.evaluate(boards)[1] - old.evaluate(boards)[1]).mean()
    assert 0.001 < change < 0.1


def test_divergence_keeps_the_last_good_network(tmp_path, small, monkeypatch):
    good = arimaa.train(tmp_path, 0, seed=0)
    with monkeypatch.context() as patch:
        fit_each_round_at(5, patch)
        with pytest.raises(FloatingPointError, match=r"diverged.*is the last good network"):
            arimaa.train(tmp_path, 1)
    assert Network.load(tmp_path / "network.safetensors") == good
    assert arimaa.train(tmp_path, 0) != good


def test_only_its_own_shards_are_pruned_or_learnt_from(tmp_path, small, monkeypatch):
    monkeypatch.setattr(loop, "_WINDOW_ROWS", (600, 600))
    ours, twin, games = tmp_path / "a", tmp_path / "b", tmp_path / "a" / "games"
    for folder in (ours, twin):
        arimaa.train(folder, 0, threads=1, seed=0)
    own = set(games.iterdir())
    shutil.copytree(twin / "games", games, dirs_exist_ok=True)
    shutil.copy(min(own), games / "0 my copy.parquet")
    arimaa.self_play(games=1, out=games, simulations=0, seed=(0, 9, 0, 0))
    (games / "0 notes.parquet").write_text("mine")
    (games / ".mine.tmp").write_text("mine")
    foreign = set(games.iterdir()) - own
    for _ in range(4):
        networks = [arimaa.train(folder, 0, threads=1) for folder in (ours, twin)]
    assert (foreign <= set(games.iterdir()), own & set(games.iterdir())) == (True, set())
    assert networks[0] == networks[1]


@pytest.mark.parametrize("is_run", [False, True])
@pytest.mark.parametrize("name", ["curve.csv", "curve.svg", "checkpoints/0003.safetensors"])
def test_a_foreign_file_is_not_replaced(tmp_path, small, is_run, name):
    if is_run:
        arimaa.train(tmp_path, 0)
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="not from this training run"):
        arimaa.train(tmp_path, 0)
    assert path.read_text() == "mine"


def test_a_replaced_network_is_refused(tmp_path, small):
    own, path = arimaa.train(tmp_path, 0, seed=0), tmp_path / "network.safetensors"
    before = state(tmp_path)
    Network(3).save(path)
    with pytest.raises(FileExistsError, match="not the network that this training run saved"):
        arimaa.train(tmp_path, 0)
    assert (Network.load(path), state(tmp_path)) == (Network(3), before)
    own.save(path)
    assert arimaa.train(tmp_path, 0) != own


def test_a_run_keeps_its_networks_width(tmp_path, small):
    first = arimaa.train(tmp_path, 0, Network(seed=0, width=32), seed=0)
    second = arimaa.train(tmp_path, 0)
    assert (first.width, second.width) == (32, 32)
    assert Network(seed=0, width=32) != first != second


def test_a_network_replaced_during_a_round_is_kept(tmp_path, small, monkeypatch):
    fit, path = loop.Fitting, tmp_path / "network.safetensors"
    monkeypatch.setattr(loop, "Fitting", lambda *given: Network(3).save(path) or fit(*given))
    with pytest.raises(FileExistsError, match="not the network that this training run saved"):
        arimaa.train(tmp_path, 0, seed=0)
    assert Network.load(path) == Network(3)


@pytest.mark.parametrize("is_saved", [False, True])
def test_it_resumes_from_either_side_of_saving_the_network(tmp_path, small, monkeypatch, is_saved):
    save, snapshot = Network.save, tmp_path / "killed"

    def save_and_copy(network, path):
        if is_saved:
            save(network, path)
        if network != Network(0) and not snapshot.exists():
            shutil.copytree(tmp_path / "run", snapshot)
        save(network, path)

    monkeypatch.setattr(Network, "save", save_and_copy)
    arimaa.train(tmp_path / "run", 0, Network(0))
    assert (Network.load(snapshot / "network.safetensors") != Network(0)) == is_saved
    arimaa.train(snapshot, 0)
    assert state(snapshot)["starts"] == 2


def test_a_run_of_format_1_has_no_checksum_and_resumes(tmp_path, small):
    arimaa.train(tmp_path, 0)
    added = ("networks", "run_id", "starts_without_id")
    old = {key: value for key, value in state(tmp_path).items() if key not in added}
    (tmp_path / "state.json").write_text(json.dumps(old | {"version": 1}))
    arimaa.train(tmp_path, 0)
    assert (state(tmp_path)["rounds"], len(state(tmp_path)["networks"])) == (2, 1)


def test_an_edited_curve_is_refused_and_a_short_one_completed(tmp_path, small):
    arimaa.train(tmp_path, 0)
    path = tmp_path / "curve.csv"
    own = path.read_text()
    path.write_text(own + "my note\n")
    with pytest.raises(FileExistsError, match=r"curve\.csv has changed"):
        arimaa.train(tmp_path, 0)
    assert path.read_text() == own + "my note\n"
    path.write_text(own.splitlines(keepends=True)[0])
    arimaa.train(tmp_path, 0)
    assert (path.read_text().startswith(own), len(curve(tmp_path))) == (True, 2)


def test_what_is_not_a_run_is_left_alone(tmp_path):
    arimaa.self_play(games=1, out=tmp_path / "games", simulations=0)
    with pytest.raises(FileExistsError, match="not from this training run"):
        arimaa.train(tmp_path, 0)
    (tmp_path / "state.json").write_text("[1]")
    with pytest.raises(ValueError, match=r"state\.json is damaged, or not from a training run"):
        arimaa.train(tmp_path, 0)
    assert ((tmp_path / "state.json").read_text(), Dataset(tmp_path / "games").num_games) == (
        "[1]",
        1,
    )
    for options in ({"minutes": -1}, {"network": "builtin"}, {"threads": 0}, {"seed": "a"}):
        with pytest.raises((TypeError, ValueError), match=next(iter(options))):
            arimaa.train(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
def test_it_resumes_however_it_was_stopped(tmp_path, small):
    """Rounds and ratings are so small that a signal is as likely to meet any part of the loop."""
    rng, rounds = random.Random(0), 0
    for stop in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL] * 3:
        process = forked(lambda: command("train", "--out", tmp_path, "--threads", 1).returncode)
        while not (tmp_path / "state.json").exists() or state(tmp_path)["rounds"] <= rounds:
            assert process.is_alive()
            time.sleep(0.01)
        if not rounds:
            with pytest.raises(BlockingIOError, match="another process is training"):
                arimaa.train(tmp_path, 0)
        time.sleep(rng.uniform(0, 0.15))
        os.kill(process.pid, stop)
        process.join()
        assert process.exitcode == (-stop if stop == signal.SIGKILL else 128 + stop)
        rounds = state(tmp_path)["rounds"]
        assert Network.load(tmp_path / "network.safetensors")._weights.samples_trained > 0
    finished = command("train", "--out", tmp_path, "--minutes", 0.02, "--threads", 1)
    assert (finished.returncode, "against greedy" in finished.stderr) == (0, True)
    assert "rows/s" in finished.stderr
    assert (state(tmp_path)["starts"], list(tmp_path.rglob("*.tmp"))) == (10, [])
    assert len(curve(tmp_path)) == len(state(tmp_path)["points"])
    assert Dataset(tmp_path / "games", errors="skip").skipped == []


def test_games_begin_from_set_ups_handicaps_and_open_positions():
    boards = _core.training_starts(400, 0)
    armies = [len(board.pieces()) for board in boards]
    assert min(armies.count(0), armies.count(32), sum(0 < n < 32 for n in armies)) > 90
    assert sum(any(square[1] in "45" for square in board.pieces()) for board in boards) > 10
    assert not any(board.outcome() or board.goal_move() for board in boards)
