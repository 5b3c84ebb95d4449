"""Opening folders of shards: the newest games, and shards that vanish."""

import os
import pickle
import threading

import pyarrow
import pyarrow.fs
import pytest
from helpers import everything, named, texts

import arimaa
from arimaa import Dataset, Game, self_play
from arimaa._shards import storage
from arimaa._shards.shard import Shard

QUICK = {"simulations": 0, "max_turns": 6}


@pytest.fixture
def folder(tmp_path):
    for seed in range(4):
        self_play(games=3, out=tmp_path, seed=seed, **QUICK)
    return tmp_path


def test_shards_that_vanish_after_the_listing(folder, monkeypatch):
    listed, (*_, last) = storage.list_shards(str(folder)), sorted(folder.iterdir())
    last.unlink()
    assert Dataset(listed, errors="skip").num_games == 9
    monkeypatch.setattr(storage, "list_shards", lambda *_: listed)
    assert Dataset(folder, errors="skip").num_games == 9
    assert Dataset(folder, newest=4).num_games == 4
    assert self_play(games=0, out=folder).num_games == 9
    with pytest.raises(FileNotFoundError, match=last.name):
        Dataset(folder)


def test_shards_that_vanish_in_an_epoch(folder):
    opened = (
        Dataset(folder, errors="skip"),
        Dataset(folder, newest=11),
        self_play(games=0, out=folder),
    )
    strict, gone = Dataset(folder), sorted(folder.iterdir())[1]
    gone.unlink()
    uses = [
        lambda data: len({*named(data, ["game_id", "final_pieces"], unroll=2)["game_id"][:, 0]}),
        lambda data: len(texts(data)),
        lambda data: data.info()["games"],
        lambda data: data.filter(bool).num_games,
        lambda data: sum(part.num_games for part in data.split(0.5)),
        lambda data: data.reanalyse(simulations=0).num_games,
        lambda data: len({tuple(board.moves[:2]) for board in data.sample_boards(400, seed=0)}),
    ]
    for use in uses:
        with pytest.warns(UserWarning, match=f"{gone.name} is gone"):
            assert [use(data) for data in opened] == [9, 8, 9]
    with pytest.raises(FileNotFoundError):
        everything(strict)


class Store:
    """A local stand-in for a store, whose files come from `opening`."""

    def __init__(self, opening):
        self.open_input_file = opening
        self.get_file_info = pyarrow.fs.LocalFileSystem().get_file_info


def test_footers_are_read_concurrently(folder, monkeypatch):
    together = threading.Barrier(4, timeout=20)
    store = Store(lambda path: (together.wait(), pyarrow.OSFile(path))[1])
    monkeypatch.setattr(storage, "_connect", lambda uri, _: (store, str(folder)))
    assert Dataset("store://bucket").num_games == 12


def test_a_long_history_is_not_read(folder, monkeypatch):
    first, opened, original = min(folder.iterdir()), [], Shard.open
    expected = texts(Dataset(folder, newest=7))
    for number in range(300):
        os.link(first, folder / f"20200101T{number:012}{first.name[21:]}")
    monkeypatch.setattr(Shard, "open", lambda source: (opened.append(source), original(source))[1])
    assert texts(Dataset(folder, newest=7)) == expected
    data = self_play(games=1, out=folder, **QUICK)
    assert len(opened) == 3
    assert (data.skipped, data.num_games) == ([], 913)


def test_newest_goes_by_the_games_whatever_the_shards_are_called(folder):
    *_, second_last, last = sorted(folder.iterdir())
    expected = texts(Dataset([second_last, last]))
    last.rename(folder / "0.parquet")
    old = Game.from_board(arimaa.Board.standard(), {"Date": "2010.01.01"})
    Dataset.from_games([old] * 9, folder)
    assert texts(Dataset(folder, newest=6)) == expected


def test_newest_counts_games(tmp_path):
    self_play(games=5, out=tmp_path / "z", simulations=0, seed=0)
    self_play(games=3, out=tmp_path / "a", simulations=0, seed=1)
    order = [str(game) for game in Dataset(tmp_path / "z", tmp_path / "a").games()]
    for count in (0, 2, 4, 99):
        newest = Dataset(tmp_path / "a", tmp_path / "z", newest=count)
        assert texts(newest) == sorted(order[::-1][:count])
        assert newest.num_games == newest.info()["games"] == min(count, 8)
        assert len(newest) == sum(len(batch.action) for batch in newest.batches(100))
        assert texts(pickle.loads(pickle.dumps(newest))) == texts(newest)


def test_empty_and_missing_folders(tmp_path):
    (tmp_path / ".half.parquet.tmp").write_text("left by a crash")
    assert (len(Dataset(tmp_path)), list(Dataset(tmp_path).batches(4))) == (0, [])
    assert len(self_play(games=0)) == 0
    with pytest.raises(FileNotFoundError, match="nowhere"):
        Dataset(tmp_path / "nowhere")


def test_the_folder_above_a_dataset_warns(tmp_path):
    self_play(games=1, out=tmp_path / "gen0", simulations=0)
    with pytest.warns(UserWarning, match="holds no shards, but .*gen0 does"):
        assert len(Dataset(tmp_path)) == 0
