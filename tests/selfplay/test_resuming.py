"""A job that writes a dataset resumes as the same job, or is refused with the difference named."""

import itertools
import json
import os

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import everything, hashed, network, position, start_writer, stepped, texts, zeros

import arimaa
from arimaa import Dataset, DatasetError, self_play
from arimaa._data import reanalysis
from arimaa._shards import jobs, shard_writer

QUICK = {"simulations": 0, "max_turns": 6, "seed": 0}


BOARDS = [position(f"E{file}{rank}") for file in "abdeg" for rank in "2457"]


def content(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def edit_footer(file, edit):
    table = pq.read_table(file)
    edit(about := json.loads(table.schema.metadata[b"arimaa"]))
    pq.write_table(table.replace_schema_metadata({"arimaa": json.dumps(about)}), file)


@pytest.mark.parametrize(
    "more",
    [
        dict,
        lambda: {"start": iter(BOARDS)},
        lambda: {"start": itertools.cycle(BOARDS[:7])},
        lambda: {"opponent": zeros},
        lambda: {"opponent": arimaa.RandomPlayer(), "batch_size": 1},
    ],
)
def test_self_play_plays_only_what_the_folder_lacks(tmp_path, monkeypatch, more):
    def play(games, out):
        return self_play(hashed, games, out, **QUICK | {"batch_size": 2, "max_turns": 2} | more())

    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 4)
    play(16, tmp_path)
    first, second, *_ = sorted(tmp_path.iterdir())
    first.rename(tmp_path / "renamed.parquet")
    second.unlink()
    before = content(tmp_path)
    assert texts(play(30, tmp_path)) == texts(play(30, None))
    after = content(tmp_path)
    assert before.items() < after.items()
    assert [play(games, tmp_path).num_games for games in (30, 5)] == [30, 30]
    assert content(tmp_path) == after


def test_a_run_excludes_its_twin_until_it_is_killed(tmp_path):
    with start_writer(tmp_path, 0) as process:
        try:
            process.stdout.readline()
            with pytest.raises(BlockingIOError, match="seed 0 is already running"):
                self_play(None, 1, tmp_path, **QUICK)
        finally:
            process.kill()
    games = Dataset(tmp_path).num_games + 20
    assert texts(self_play(None, games, tmp_path, **QUICK)) == texts(
        self_play(None, games, **QUICK)
    )
    assert not list(tmp_path.glob(".*.lock"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"evaluate": hashed}, "other evaluator values"),
        ({"evaluate": None}, "evaluator unset, not Network"),
        ({"simulations": 3}, "simulations 2, not 3"),
        ({"algorithm": "puct"}, "algorithm Gumbel"),
        ({"temperature": [1, 0]}, "temperature 1.0, not 1.0, 0.0"),
        ({"max_turns": 7}, "max_turns 6, not 7"),
        ({"full_search_share": 0.5}, "full_search_share"),
        ({"cheap_simulations": 1}, "cheap_simulations"),
        ({"resign": -0.9}, "resign None, not -0.9"),
        ({"played_out_share": 0.5}, "played_out_share"),
        ({"names": ("a", "b")}, "names"),
        ({"opponent": arimaa.GreedyPlayer()}, "opponent class RandomPlayer, not GreedyPlayer"),
        ({"opponent": zeros}, "other opponent evaluator values"),
        ({"start": None}, "another start"),
        ({"start": iter(BOARDS[::-1])}, "another start"),
        ({"start": [stepped(BOARDS[0].copy(), "Ea2n"), *BOARDS[1:]]}, "another start"),
    ],
)
def test_other_self_play_with_the_seed_is_refused(tmp_path, change, named):
    job = QUICK | {"evaluate": network, "simulations": 2, "start": BOARDS, "out": tmp_path}
    job["opponent"] = arimaa.RandomPlayer()
    self_play(games=2, **job)
    before = content(tmp_path)
    with pytest.raises(ValueError, match=f"seed 0 with .*{named}.*choose another seed or folder"):
        self_play(games=4, **job | change)
    assert content(tmp_path) == before
    assert self_play(games=4, threads=1, batch_size=3, dtype=np.uint8, **job).num_games == 4


@pytest.mark.parametrize(
    ("edit", "error", "reason"),
    [
        (lambda about: about.pop("job"), ValueError, "without their settings"),
        (lambda about: about["job"].update(indices=[[0, 9]]), DatasetError, "footer is damaged"),
        (lambda about: about.update(version=9), DatasetError, "upgrade arimaa"),
    ],
)
def test_a_shard_that_cannot_tell_its_run_is_refused(tmp_path, edit, error, reason):
    self_play(None, 2, tmp_path, **QUICK)
    edit_footer(*tmp_path.iterdir(), edit)
    with pytest.raises(error, match=reason):
        self_play(None, 4, tmp_path, **QUICK)
    assert len(os.listdir(tmp_path)) == 1


def test_only_the_seeds_own_footers_are_read(tmp_path, monkeypatch):
    for seed in range(3):
        self_play(None, 1, tmp_path, **QUICK | {"seed": seed})
    read, original = [], jobs.read_footer
    monkeypatch.setattr(jobs, "read_footer", lambda source: read.append(source) or original(source))
    self_play(None, 2, tmp_path, **QUICK)
    assert read == [str(min(tmp_path.iterdir()))]


def test_a_resumed_reanalysis_has_the_targets_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(reanalysis, "_LEAST_ROWS", 1)
    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 1)
    once = self_play(None, 2, **QUICK)
    data = Dataset.mix([(once, 1), (once, 1)])
    options = {"simulations": 4, "temperature": 1, "batch_size": 1}
    whole = everything(data.reanalyse(None, tmp_path, **options))
    max(tmp_path.iterdir()).unlink()
    assert np.array_equal(
        everything(data.reanalyse(None, tmp_path, **options)).policy, whole.policy
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"evaluate": hashed}, "other evaluator values"),
        ({"simulations": 1}, "simulations 0, not 1"),
        ({"algorithm": "puct"}, "algorithm"),
        ({"temperature": 0.5}, "temperature 1.0, not 0.5"),
        ({"seed": 1}, "seed 0, not 1"),
    ],
)
def test_another_reanalysis_is_refused(tmp_path, change, named):
    data = self_play(None, 2, **QUICK)
    job = {"evaluate": network, "out": tmp_path, "simulations": 0, "temperature": 1}
    data.reanalyse(**job)
    before = content(tmp_path)
    with pytest.raises(ValueError, match=f"holds a reanalysis with {named}.*another folder"):
        data.reanalyse(**job | change)
    assert (data.reanalyse(**job).num_games, content(tmp_path)) == (2, before)


def test_a_copy_of_the_originals_is_no_reanalysis(tmp_path):
    data = self_play(None, 2, tmp_path / "a", **QUICK)
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "copy.parquet").write_bytes(*content(tmp_path / "a").values())
    with pytest.raises(ValueError, match="with other targets"):
        data.reanalyse(None, tmp_path / "b", simulations=0)


def test_a_reanalysis_excludes_its_twin(tmp_path):
    data, refused = self_play(None, 1, **QUICK), []

    def evaluate(planes):
        if list(tmp_path.glob(".*.lock")) and not refused:
            with pytest.raises(BlockingIOError, match="already running") as caught:
                data.reanalyse(zeros, tmp_path, simulations=0)
            refused.append(caught.value)
        return zeros(planes)

    assert (data.reanalyse(evaluate, tmp_path, simulations=0).num_games, len(refused)) == (1, 1)


def test_from_games_adds_only_what_is_missing(tmp_path):
    a, b, c = self_play(None, 3, **QUICK).games()
    bare = [arimaa.Game.from_board(game.board()) for game in (a, b)]
    assert Dataset.from_games([a, a, b, bare[0]], tmp_path).num_games == 4
    wanted = [a, a, a, b, c, *bare]
    assert texts(Dataset.from_games(wanted, tmp_path)) == sorted(map(str, wanted))
