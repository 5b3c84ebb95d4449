"""Committing to a local stand-in for a remote store, whose operations fail in chosen ways."""

import pyarrow as pa
import pyarrow.fs
import pytest
from helpers import texts

import arimaa
from arimaa import Board, Dataset, Writer, self_play
from arimaa._shards import storage

QUICK = {"simulations": 0, "max_turns": 6, "seed": 0}
GAME = arimaa.Game.from_board(Board.standard())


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
