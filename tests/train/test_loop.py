import csv
import itertools
import json
import os
import random
import shutil
import signal
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import SMALL_RUN, UNRATED
from in_process import command, forked

import arimaa
from arimaa import Dataset, Network, TrainConfig, _core
from arimaa._train.config import start_shares
from arimaa._train.students import NativeStudent


def state(folder):
    return json.loads((folder / "state.json").read_text())


def curve(folder):
    with (folder / "curve.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_run_leaves_its_network_curve_and_a_bounded_window(tmp_path, train):
    for _ in range(12):
        network = train(tmp_path, 0, Network(0, width=32), threads=1, seed=0)
    train(tmp_path, minutes=0.01)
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


def test_beginning_from_a_network(tmp_path, train):
    start = Network(seed=2)
    for _ in range(2):
        trained = train(tmp_path, 0, start, seed=0)
    assert start == Network(seed=2) != trained
    assert train(tmp_path, 0, trained) != trained
    with pytest.raises(ValueError, match="began from another network"):
        train(tmp_path, 0, Network(seed=1))
    assert state(tmp_path)["rounds"] == 3


def test_a_short_run_changes_an_old_network(tmp_path, train):
    old = Network.builtin()
    for _ in range(2):
        trained = train(tmp_path, 0, old, seed=0)
    boards = Dataset(tmp_path / "games").sample_boards(50, seed=0)
    change = abs(trained.evaluate(boards)[1] - old.evaluate(boards)[1]).mean()
    assert 0.0002 < change < 0.1


def test_divergence_keeps_the_last_good_network(tmp_path, train):
    good = train(tmp_path, 0, seed=0)
    settings = {"learning_rate": 5, "batch_size": 16}
    with pytest.raises(FloatingPointError, match=r"diverged.*is the last good network"):
        train(tmp_path, 1, settings=settings, reconfigure=True)
    assert Network.load(tmp_path / "network.safetensors") == good
    assert train(tmp_path, 0, reconfigure=True) != good


def test_only_its_own_shards_are_pruned_or_learnt_from(tmp_path, train):
    settings = {"max_window_rows": 300}
    ours, twin, games = tmp_path / "a", tmp_path / "b", tmp_path / "a" / "games"
    for folder in (ours, twin):
        train(folder, 9, seed=0, games=4, settings=settings)
    own = set(games.iterdir())
    shutil.copytree(twin / "games", games, dirs_exist_ok=True)
    shutil.copy(min(own), games / "0 my copy.parquet")
    arimaa.self_play(games=1, out=games, simulations=0, seed=(0, 9, 0, 0))
    (games / "0 notes.parquet").write_text("mine")
    (games / ".mine.tmp").write_text("mine")
    foreign = set(games.iterdir()) - own
    networks = [train(folder, 9, games=40, settings=settings) for folder in (ours, twin)]
    assert (foreign <= set(games.iterdir()), own & set(games.iterdir())) == (True, set())
    assert networks[0] == networks[1]


@pytest.mark.parametrize(
    ("is_run", "name"),
    [(False, "curve.csv"), (False, "curve.svg")]
    + [(is_run, "checkpoints/0003.safetensors") for is_run in (False, True)],
)
def test_a_foreign_file_is_not_replaced(tmp_path, train, is_run, name):
    if is_run:
        train(tmp_path, 0)
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="not from this training run"):
        train(tmp_path, 0)
    assert path.read_text() == "mine"


def test_a_replaced_checkpoint_is_neither_played_nor_deleted(tmp_path, train):
    train(tmp_path, 0, Network(0, width=32))
    (path := tmp_path / "checkpoints" / "0000.safetensors").write_text("mine")
    for _ in range(3):
        train(tmp_path, 0)
    assert (path.read_text(), curve(tmp_path)[1]["score_against_previous"]) == ("mine", "")


def test_a_replaced_network_is_refused(tmp_path, train):
    own, path = train(tmp_path, 0, seed=0), tmp_path / "network.safetensors"
    before = state(tmp_path)
    Network(3).save(path)
    with pytest.raises(FileExistsError, match="not the network that this training run saved"):
        train(tmp_path, 0)
    assert (Network.load(path), state(tmp_path)) == (Network(3), before)
    own.save(path)
    assert train(tmp_path, 0) != own


def test_a_run_keeps_its_networks_width(tmp_path, train):
    first = train(tmp_path, 0, Network(seed=0, width=32), seed=0)
    second = train(tmp_path, 0)
    assert (first.width, second.width) == (32, 32)
    assert Network(seed=0, width=32) != first != second


def test_a_network_replaced_during_a_round_is_kept(tmp_path, train, monkeypatch):
    fit, path = NativeStudent.fit, tmp_path / "network.safetensors"
    monkeypatch.setattr(NativeStudent, "fit", lambda *given: Network(3).save(path) or fit(*given))
    with pytest.raises(FileExistsError, match="not the network that this training run saved"):
        train(tmp_path, 0, seed=0)
    assert Network.load(path) == Network(3)


def test_a_budget_of_games_gives_the_same_weights_on_any_threads(tmp_path, train):
    figures = []
    first = train(tmp_path / "a", 9, None, 1, 5, games=30, callback=figures.append)
    second = train(tmp_path / "b", 9, None, 3, 5, games=30, settings=UNRATED)
    assert first == second != train(tmp_path / "c", 9, None, 1, 6, games=30)
    assert train(tmp_path / "a", 9, games=30, callback=figures.append) == first
    assert [each["round"] for each in figures] == list(
        range(1, state(tmp_path / "a")["rounds"] + 1)
    )
    last = curve(tmp_path / "a")[-1]
    assert figures[-1]["games"] == int(last["games"]) == 30
    for name in ("rows", "policy_loss", "value_loss", "turns_per_game", "elo"):
        assert figures[-1][name] == pytest.approx(float(last[name]), abs=1e-4)
    assert not (tmp_path / "b" / "curve.csv").exists()


def test_a_budget_of_games_has_no_limit_of_time_unless_one_is_given(tmp_path, monkeypatch):
    clock = itertools.count(step=1000)
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    for minutes, is_whole in [({}, True), ({"minutes": 10}, False)]:
        out = tmp_path / str(is_whole)
        arimaa.train(out, network=Network(0, width=32), games=12, config=SMALL_RUN, **minutes)
        assert (state(out)["games"] == 12) == is_whole


def test_it_goes_on_from_every_moment_to_the_same_weights(tmp_path, train, monkeypatch):
    """A copy of the folder before each rename is what a kill would have left at that moment."""
    run, copies, rename = tmp_path / "run", [], os.replace
    settings = {"block_games": 2, "max_window_rows": 150, "max_round_rows": 200, "batch_size": 16}
    options = {"seed": 0, "games": 8, "settings": settings | {"warm_up_rows": 1}}

    def copy_and_rename(*paths):
        copies.append(shutil.copytree(run, tmp_path / str(len(copies))))
        rename(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", copy_and_rename)
        unbroken = train(run, 9, Network(0, width=32), **options)
    assert (state(run)["rounds"] >= 3, len(copies) > 16) == (True, True)
    # Those of the last round, which has several blocks, and of its rating.
    for copy in copies[-16:]:
        assert train(copy, 9, Network(0, width=32), **options) == unbroken, copy.name
        assert Network.load(copy / "network.safetensors") == unbroken
        assert (state(copy)["rows"], curve(copy)[-1]["games"]) == (state(run)["rows"], "8")


def test_a_damaged_learner_is_named_and_a_missing_one_is_made_anew(tmp_path, train):
    first = train(tmp_path, 0, Network(0, width=32))
    (learner,) = tmp_path.glob("learner-*")
    whole = learner.read_bytes()
    for damaged in (b"", whole[:1000], whole[:9000] + b"damage" + whole[9006:]):
        learner.write_bytes(damaged)
        with pytest.raises(ValueError, match=rf"{learner.name} is damaged"):
            train(tmp_path, 0)
    learner.unlink()
    assert train(tmp_path, 0)._weights.samples_trained > first._weights.samples_trained


def test_a_run_of_format_1_has_no_checksum_and_resumes(tmp_path, train):
    train(tmp_path, 0)
    added = (
        "networks",
        "run_id",
        "architecture",
        "history",
        "last_round",
        "rows_fitted",
        "checkpoints",
        "unset",
    )
    old = {key: value for key, value in state(tmp_path).items() if key not in added}
    (tmp_path / "state.json").write_text(json.dumps(old | {"version": 1}))
    train(tmp_path, 0)
    assert (state(tmp_path)["rounds"], len(state(tmp_path)["networks"])) == (2, 1)


def test_an_edited_curve_is_kept_and_a_short_one_completed(tmp_path, train):
    train(tmp_path, 0)
    path, picture = tmp_path / "curve.csv", tmp_path / "curve.svg"
    own = path.read_text()
    path.write_text(own + "my note\n")
    picture.write_text("mine")
    with pytest.warns(UserWarning, match=r"curve\.(csv|svg) was edited"):
        train(tmp_path, 0)
    assert (path.read_text(), picture.read_text()) == (own + "my note\n", "mine")
    picture.unlink()
    path.write_text(own.splitlines(keepends=True)[0])
    train(tmp_path, 0)
    assert (path.read_text().startswith(own), len(curve(tmp_path))) == (True, 3)


def test_what_is_not_a_run_is_left_alone(tmp_path, train):
    arimaa.self_play(games=1, out=tmp_path / "games", simulations=0)
    with pytest.raises(FileExistsError, match="not from this training run"):
        train(tmp_path, 0)
    (tmp_path / "state.json").write_text("[1]")
    with pytest.raises(ValueError, match=r"state\.json is damaged, or not from a training run"):
        train(tmp_path, 0)
    assert ((tmp_path / "state.json").read_text(), Dataset(tmp_path / "games").num_games) == (
        "[1]",
        1,
    )
    for options in (
        {"minutes": -1},
        {"network": "builtin"},
        {"threads": 0},
        {"seed": "a"},
        {"games": 1.5},
        {"config": {}},
        {"callback": "print"},
    ):
        with pytest.raises((TypeError, ValueError), match=next(iter(options))):
            arimaa.train(tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
def test_it_resumes_however_it_was_stopped(tmp_path, train):
    """Rounds and ratings are so small that a signal is as likely to meet any part of the loop."""
    rng, rounds = random.Random(0), 1
    train(tmp_path, 0)
    for stop in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL] * 3:
        process = forked(lambda: command("train", "--out", tmp_path, "--threads", 1).returncode)
        while not (tmp_path / "state.json").exists() or state(tmp_path)["rounds"] <= rounds:
            assert process.is_alive()
            time.sleep(0.01)
        if rounds == 1:
            with pytest.raises(BlockingIOError, match="another process is training"):
                train(tmp_path, 0)
        time.sleep(rng.uniform(0, 0.15))
        os.kill(process.pid, stop)
        process.join()
        assert process.exitcode == (-stop if stop == signal.SIGKILL else 128 + stop)
        rounds = state(tmp_path)["rounds"]
        assert Network.load(tmp_path / "network.safetensors")._weights.samples_trained > 0
    finished = command("train", "--out", tmp_path, "--minutes", 0.02, "--threads", 1)
    assert (finished.returncode, "against greedy" in finished.stderr) == (0, True)
    assert "rows/s" in finished.stderr
    assert (len(list(tmp_path.glob("learner-*"))), list(tmp_path.rglob("*.tmp"))) == (1, [])
    assert len(curve(tmp_path)) == len(state(tmp_path)["points"])
    assert Dataset(tmp_path / "games", errors="skip").skipped == []


def test_games_begin_from_set_ups_handicaps_and_open_positions():
    boards = arimaa.training_starts(400, 0)
    armies = [len(board.pieces()) for board in boards]
    assert min(armies.count(0), armies.count(32), sum(0 < n < 32 for n in armies)) > 50
    assert sum(any(square[1] in "45" for square in board.pieces()) for board in boards) > 10
    assert not any(board.outcome() or board.goal_move() for board in boards)


def test_blockaded_starts_have_an_elephant_that_is_walled_in_or_nearly():
    shares = dict.fromkeys((name for name in vars(TrainConfig()) if name.endswith("_starts")), 0)
    config = TrainConfig(**shares | {"blockaded_starts": 1})
    boards = _core.training_starts(200, 0, start_shares(config))
    army = sorted(map(str, arimaa.Board.standard().pieces().values()))
    assert all(sorted(map(str, board.pieces().values())) == army for board in boards)

    def is_walled_in(pieces, square):
        file, rank = map(ord, square)
        beside = {chr(file + x) + chr(rank + y) for x, y in [(0, 1), (1, 0), (0, -1), (-1, 0)]}
        exits = {at for at in beside if "a" <= at[0] <= "h" and "1" <= at[1] <= "8"}
        exits -= {"c3", "f3", "c6", "f6"}
        return all(at in pieces and pieces[at].color != pieces[square].color for at in exits)

    for elephant in "Ee":
        walled_in = sum(
            str(piece) == elephant and is_walled_in(board.pieces(), square)
            for board in boards
            for square, piece in board.pieces().items()
        )
        assert 50 < walled_in < 100


def test_a_distilled_warm_up_learns_the_built_in_values_from_a_part_of_its_rows(tmp_path, train):
    figures, settings = [], {"warm_up_teacher": "distilled"}
    train(tmp_path, 0, Network(0, width=32), games=20, settings=settings, callback=figures.append)
    assert figures[-1]["rows_fitted"] == round(figures[-1]["rows"] * 1.3 / 4)
    (rows,) = Dataset(tmp_path / "games").arrays(10**4, ["board", "search_value"], shuffle=False)
    is_equal = np.isclose(
        Network.builtin().evaluate(rows["board"])[1], rows["search_value"], atol=1e-3
    )
    # The others are forced, or are proven.
    assert is_equal.mean() > 0.8
