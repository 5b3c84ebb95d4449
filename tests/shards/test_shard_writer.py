"""Every game is committed once, and in time: when its writer is idle, forked, or in a store."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import warnings

import pytest
from helpers import texts, zeros

import arimaa
from arimaa import Board, Dataset, Writer, self_play
from arimaa._data import reanalysis
from arimaa._shards import shard_writer, storage

QUICK = {"simulations": 0, "max_turns": 6, "seed": 0}
GAME = arimaa.Game.from_board(Board.standard())


def wait_for_a_shard(folder):
    deadline = time.monotonic() + 30
    while not list(folder.glob("*.parquet")):
        assert time.monotonic() < deadline, "nothing was committed"
        time.sleep(0.005)


@pytest.fixture
def only_the_timer(monkeypatch):
    """A short interval, and no commit by the job's own calls until it ends."""
    original = shard_writer.ShardWriter.commit_if_due
    monkeypatch.setattr(shard_writer, "FIRST_INTERVAL", 0.01)
    monkeypatch.setattr(
        shard_writer.ShardWriter,
        "commit_if_due",
        lambda writer: threading.current_thread() is threading.main_thread() or original(writer),
    )


@pytest.mark.parametrize("job", ["writer", "import", "self-play", "reanalyse"])
def test_games_are_committed_while_the_job_waits(tmp_path, only_the_timer, monkeypatch, job):
    added, add = [], shard_writer.ShardWriter.add
    data = self_play(None, 2, **QUICK)
    monkeypatch.setattr(shard_writer.ShardWriter, "add", lambda *a: added.append(add(*a)))
    monkeypatch.setattr(reanalysis, "_LEAST_ROWS", 1)

    def pause(result):
        if added:
            wait_for_a_shard(tmp_path)
        return result

    if job == "writer":
        with Writer(tmp_path) as writer:
            for _ in range(2):
                pause(writer.add(GAME))
    elif job == "import":
        Dataset.from_games(map(pause, [GAME] * 2), tmp_path)
    elif job == "self-play":
        self_play(lambda planes: pause(zeros(planes)), 2, tmp_path, batch_size=1, **QUICK)
    else:
        data.reanalyse(lambda planes: pause(zeros(planes)), tmp_path, simulations=0, batch_size=1)
    assert Dataset(tmp_path).num_games == len(os.listdir(tmp_path)) == 2


def test_a_failure_in_the_background_is_told_and_retried(tmp_path, only_the_timer, monkeypatch):
    stage, attempts = storage.stage_shard, itertools.count()

    def failing_once(*shard):
        if not next(attempts):
            raise OSError(28, "No space left on device")
        stage(*shard)

    def add_and_wait():
        writer.add(GAME)
        wait_for_a_shard(tmp_path)

    monkeypatch.setattr(storage, "stage_shard", failing_once)
    with pytest.warns(UserWarning, match="try again.*No space"), Writer(tmp_path) as writer:
        add_and_wait()
    assert Dataset(tmp_path).num_games == 1


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_worker_commits_its_own_games_only(tmp_path):
    with Writer(tmp_path) as writer, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        writer.add(GAME)
        worker = multiprocessing.get_context("fork").Process(target=writer.add, args=[GAME])
        worker.start()
        worker.join()
        writer.add(GAME)
    ids = [game.game_id for game in Dataset(tmp_path).games()]
    assert len(ids) == len(set(ids)) == 3


def test_an_unclosed_writer_commits_before_a_store_shuts_down(tmp_path):
    code = """
import atexit, multiprocessing.util, os, sys, arimaa
atexit.register(lambda: print(len(os.listdir(sys.argv[1]))))
writer = arimaa.Writer(sys.argv[1])
writer.add(arimaa.Board.standard())
"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path]).strip() == b"1"


def test_only_our_own_leftovers_are_cleared(tmp_path):
    stem = ".20200101T000000000000"
    others = {f"{stem}-mine.parquet.tmp", f"{stem}-noseed-0123456789ab_parquet.tmp", ".a.tmp"}
    for name in [*others, f"{stem}-noseed-0123456789ab.parquet.tmp"]:
        (tmp_path / name).touch()
    Writer(tmp_path).close()
    assert set(os.listdir(tmp_path)) == others


def test_no_shard_passes_the_documented_size(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_writer, "FIRST_INTERVAL", 600.0)
    data = self_play(zeros, 4000, tmp_path, simulations=0, max_turns=6, batch_size=8192)
    assert 131_000 < max(len(Dataset(file)) for file in tmp_path.iterdir()) <= 131_072 < len(data)


def test_shards_are_bounded_and_hold_whole_games(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_writer, "SHARD_ROWS", 2000)
    data = self_play(games=60, out=tmp_path, simulations=0, seed=0, batch_size=4)
    shards = [Dataset(file) for file in tmp_path.iterdir()]
    assert len(shards) > 3
    assert sorted(text for shard in shards for text in texts(shard)) == texts(data)
