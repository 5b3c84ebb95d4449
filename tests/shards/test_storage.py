"""Shards appear whole or not at all, on a disk or in a store, whatever goes wrong."""

import errno
import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import helpers
import pyarrow
import pyarrow.fs
import pytest
from helpers import texts, zeros
from in_process import command

import arimaa
from arimaa import Dataset, self_play
from arimaa._shards import shard_writer, storage

QUICK = {"simulations": 0, "max_turns": 6}
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and file names")


@pytest.fixture
def folder(tmp_path):
    for seed in range(4):
        self_play(games=3, out=tmp_path, seed=seed, **QUICK)
    return tmp_path


def test_a_writer_outlives_its_folder(tmp_path):
    def pruning(planes):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        return zeros(planes)

    assert self_play(pruning, 1, tmp_path / "out", **QUICK).num_games == 1


class Store:
    """A local stand-in for a store, whose files come from `opening`."""

    def __init__(self, opening):
        self.open_input_file = opening
        self.get_file_info = pyarrow.fs.LocalFileSystem().get_file_info


@pytest.mark.parametrize("when", ["open", "footer", "rows"])
def test_an_outage_is_no_damage(folder, monkeypatch, when):
    def fail():
        raise OSError("AWS Error NETWORK_CONNECTION during GetObject operation")

    class Failing(pyarrow.OSFile):
        def read(self, size=None):
            return fail() if when == "footer" or self.tell() == 4 else super().read(size)

    store = Store(lambda path: fail() if when == "open" else Failing(path))
    monkeypatch.setattr(storage, "_connect", lambda uri, _: (store, str(folder)))
    with pytest.raises(OSError, match=r"NETWORK_CONNECTION.*store://bucket/2"):
        Dataset("store://bucket", errors="skip")


@posix
def test_a_folder_whose_name_is_not_utf8(tmp_path):
    out = tmp_path / os.fsdecode(b"caf\xe9")
    environment = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    made = helpers.command(
        "self-play", "--games", 2, "--simulations", 0, "--out", out, env=environment
    )
    assert "holds 2 games" in made.stdout
    assert len(texts(Dataset(out, errors="skip"))) == 2
    (out / "bad.parquet").write_text("no")
    with pytest.raises(arimaa.DatasetError, match=r"bad\.parquet"):
        Dataset(out)


def test_what_killed_writers_left_is_cleared(folder):
    code = "import sys, time; from arimaa._base.files import replacing\n"
    code += "with replacing(sys.argv[1]): print(flush=True); time.sleep(200)"
    (exports := folder / "exports").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", code, exports / "a"], stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        command("export", folder, "--out", exports / "a")
        names = os.listdir(exports)
        other.kill()
    assert len(names) == 2
    command("export", folder, "--out", exports / "a")
    assert os.listdir(exports) == ["a"]

    stamps = "20200101T000000", time.strftime("%Y%m%dT%H%M%S", time.gmtime())
    staged = [folder / f".{stamp}000000-noseed-{'0' * 12}.parquet.tmp" for stamp in stamps]
    for file in staged:
        file.touch()
    self_play(games=1, out=folder, **QUICK)
    assert [file.exists() for file in staged] == [False, True]


def check_whole(folder):
    games = list(Dataset(folder).games())
    assert all(game.outcome == game.board().score() for game in games)
    identities = {(game.tags["seed"], game.tags["index"]) for game in games}
    assert len(identities) == len({game.game_id for game in games}) == len(games)
    return identities


def write_and_report(folder, seed, reports):
    """Spends most of its time committing, and reports each shard once it has."""
    publish = storage.publish_shard
    storage.publish_shard = lambda folder, name: (publish(folder, name), reports.send(name))
    shard_writer.SHARD_GAMES = 4
    self_play(None, 10**9, folder, seed=seed, batch_size=4, threads=1, **QUICK)


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_killed_at_fifty_random_moments(tmp_path):
    rng, committed, context = random.Random(0), set(), multiprocessing.get_context("fork")
    self_play(games=1, **QUICK)  # loads what the children need
    for first in range(0, 50, 2):
        writers = {}
        for seed in (first, first + 1):
            reports, sender = context.Pipe(duplex=False)
            writers[reports] = context.Process(
                target=write_and_report, args=(tmp_path, seed, sender)
            )
            writers[reports].start()
            sender.close()
        committed.update(reports.recv() for reports in writers)
        for reports, process in writers.items():
            time.sleep(rng.uniform(0, 0.006))
            process.kill()
            process.join()
            with reports, suppress(EOFError):
                while True:
                    committed.add(reports.recv())
    assert committed <= {file.name for file in tmp_path.iterdir()}
    assert len({seed for seed, _ in check_whole(tmp_path)}) == 50


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_two_writers_in_one_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 4)
    new_process = multiprocessing.get_context("fork").Process
    writers = [
        new_process(target=self_play, args=(None, 60, tmp_path), kwargs={"seed": seed, **QUICK})
        for seed in (1, 2)
    ]
    for process in writers:
        process.start()
    for process in writers:
        process.join()
    assert check_whole(tmp_path) == {(seed, str(index)) for seed in "12" for index in range(60)}


def test_a_full_disk(tmp_path, monkeypatch):
    sync, room = os.fsync, iter(range(6))

    def filling(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", filling)
    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 10)
    with pytest.raises(OSError, match="No space left") as caught:
        self_play(games=100, out=tmp_path, batch_size=10, **QUICK)
    assert (len(check_whole(tmp_path)), len(os.listdir(tmp_path))) == (30, 3)
    assert "10 games could not be written" in caught.value.__notes__[0]
    rescued = Dataset.from_games(caught.value.dataset.games())
    assert len(set(texts(rescued))) == 40


def test_uris_and_other_filesystems(tmp_path, monkeypatch):
    expected = texts(self_play(games=3, out=(tmp_path / "a b").as_uri(), seed=0, **QUICK))
    assert texts(Dataset(tmp_path / "a b")) == expected
    store = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    monkeypatch.setattr(storage, "_connect", lambda uri, _: (store, uri[8:].partition("?")[0]))
    self_play(games=3, out="store://bucket/run?region=here", seed=0, **QUICK)
    assert texts(Dataset("store://bucket/run/?region=here")) == expected
    assert texts(Dataset(tmp_path / "bucket" / "run")) == expected
