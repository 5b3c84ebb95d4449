"""Every game is committed once, and in time: when its writer is idle, forked, or in a store."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import warnings

import pyarrow as pa
import pyarrow.fs
import pytest
from helpers import texts, zeros

import arimaa
from arimaa import Board, Dataset, Writer, self_play
from arimaa._data import reanalysis, shard_writer, storage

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


class Store(pyarrow.fs.FileSystemHandler):
    """An object store in memory. A request that `faults` names fails, before or after it acts."""

    def __init__(self):
        self.files, self.faults, self.has_move, self.folders = {}, set(), True, []

    def request(self, name, act):
        if name in self.faults:
            raise OSError(f"the store refused to {name}")
        act()
        if f"{name} reply" in self.faults:
            raise OSError(f"the reply to {name} was lost")

    def get_type_name(self):
        return "store"

    def normalize_path(self, path):
        return path

    def get_file_info(self, paths):
        self.request("list", list)
        kinds = pyarrow.fs.FileType
        return [
            pyarrow.fs.FileInfo(path, kinds.File, size=len(self.files[path]))
            if path in self.files
            else pyarrow.fs.FileInfo(path, kinds.NotFound)
            for path in paths
        ]

    def get_file_info_selector(self, selector):
        if not self.files:
            raise FileNotFoundError(selector.base_dir)
        return self.get_file_info(list(self.files))

    def create_dir(self, path, recursive):
        self.request("mkdir", lambda: self.folders.append((path, recursive)))

    def delete_file(self, path):
        self.request("delete", lambda: self.files.pop(path, None))

    def copy_file(self, source, target):
        data = b"" if "copy whole" in self.faults else self.files[source]
        self.request("copy", lambda: self.files.update({target: data}))
        self.request("copy whole", list)

    def move(self, source, target):
        if not self.has_move:
            raise pa.ArrowNotImplementedError("Move() needs a hierarchical namespace")
        self.copy_file(source, target)
        self.delete_file(source)

    def open_input_file(self, path):
        return pa.BufferReader(self.files[path])

    def open_output_stream(self, path, metadata):
        store = self

        class Upload:
            closed = False

            def write(self, data):
                store.files[path] += bytes(data)[:100]
                store.request("write", lambda: store.files.update({path: bytes(data)}))

            def close(self):
                self.closed = True

        self.request("open", lambda: self.files.update({path: b""}))
        return pa.PythonFile(Upload(), mode="w")

    delete_dir = delete_dir_contents = delete_root_dir_contents = None
    open_append_stream = open_input_stream = None


URI = "store://bucket/mine/run"


@pytest.fixture(params=["move", "no move"])
def store(request, monkeypatch):
    handler = Store()
    handler.has_move, filesystem = request.param == "move", pyarrow.fs.PyFileSystem(handler)
    monkeypatch.setattr(storage, "_connect", lambda uri, _: (filesystem, uri[8:]))
    return handler


@pytest.mark.parametrize("fault", [None, "delete", "delete reply", "copy reply", "mkdir"])
def test_a_fault_that_does_no_harm(store, fault):
    store.faults = {fault}
    for _ in range(2):
        assert texts(self_play(None, 3, URI, **QUICK)) == texts(self_play(None, 3, **QUICK))
    assert not any(recursive for _, recursive in store.folders)
    assert len(store.files) == 1 + (fault == "delete")


@pytest.mark.parametrize(
    "faults", [{"open"}, {"write"}, {"copy"}, {"copy whole"}, {"copy reply", "list"}]
)
def test_a_failed_commit_keeps_each_game_once(store, faults):
    writer = Writer(URI)
    for _ in range(3):
        writer.add(GAME)
    store.faults = faults
    with pytest.raises(OSError, match="the store refused") as caught:
        writer.close()
    store.faults = set()
    assert caught.value.dataset.num_games == 3
    assert sum(Dataset(f"store://{p}").num_games for p in store.files if "/." not in p) in (0, 3)
    writer.commit()
    assert Dataset(URI).num_games == 3


def test_a_store_that_takes_nothing_fails_before_the_first_game(store):
    store.faults = {"mkdir", "open"}
    with pytest.raises(OSError, match="refused to open"):
        self_play(lambda planes: pytest.fail("it began"), 3, URI, **QUICK)
