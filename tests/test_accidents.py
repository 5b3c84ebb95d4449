"""What happens to long jobs on a cluster: signals, pruned folders, outages and second runs."""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pyarrow
import pyarrow.fs
import pytest
from helpers import command, everything, named, texts, zeros

import arimaa
from arimaa import Dataset, Game, self_play
from arimaa._data import storage
from arimaa._data.shard import Shard

QUICK = {"simulations": 0, "max_turns": 6}
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and file names")

# The command, which tells how many games have ended, and is signalled after the 88th.
SIGNALLED = """
import os, sys
from arimaa._cli.main import main
from arimaa._data.shard_writer import ShardWriter
from arimaa._matches.match import Pairing
ended = []
for kind, name in [(ShardWriter, "add"), (Pairing, "_count")]:
    def counting(*arguments, original=getattr(kind, name)):
        ended.append(1)
        if len(ended) == 88:
            os.kill(os.getpid(), int(sys.argv[1]))
        original(*arguments)
    setattr(kind, name, counting)
status = main(sys.argv[2:])
print(len(ended))
sys.exit(status)
"""


@posix
@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("SIGTERM", "self-play --games 99999 --simulations 0 --out games"),
        ("SIGHUP", "self-play --games 99999 --simulations 0 --out games"),
        ("SIGTERM", "import many.pgn --out games"),
        ("SIGTERM", "train --out ."),
        ("SIGHUP", "match random random --games 999 --out games"),
        ("SIGTERM", "tournament a=random b=random --games 999 --out games"),
    ],
)
def test_a_signal_keeps_every_finished_game(tmp_path, name, job):
    (tmp_path / "many.pgn").write_text(Game.from_board(arimaa.Board.standard()).pgn() * 200)
    number = signal.Signals[name]
    line = [sys.executable, "-c", SIGNALLED, str(int(number)), *job.split()]
    finished = subprocess.run(
        line,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    games = tmp_path / "games"
    kept = Dataset(games).num_games if games.is_dir() else len(list(arimaa.read_games(games)))
    assert (finished.returncode, int(finished.stdout.split()[-1])) == (128 + number, kept)
    assert kept >= 88
    assert games.is_dir() or "%" in finished.stdout


@posix
def test_the_library_leaves_handlers_alone_and_the_command_heeds_nohup(tmp_path):
    def evaluate(planes):
        seen.add((signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)))
        return zeros(planes)

    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)
    seen = set()
    self_play(evaluate, 2, tmp_path / "a", **QUICK)
    assert seen == {before}
    job = ["self-play", "--games", "100", "--simulations", "0", "--out", tmp_path / "b"]
    line = ["nohup", sys.executable, "-c", SIGNALLED, str(int(signal.SIGHUP)), *job]
    assert subprocess.run(line, capture_output=True).returncode == 0


def test_importing_again_adds_only_what_is_missing(tmp_path):
    games = [game.pgn() for game in self_play(games=5, **QUICK).games()]
    (source := tmp_path / "source").mkdir()
    (source / "a.pgn").write_text("".join([*games[:3], games[0]]))
    assert "imported 4 games" in command("import", source, "--out", tmp_path / "out").stdout
    (source / "b.pgn").write_text("".join(games[3:]))
    strays = {"0.bin": bytes(2**23), "1.gz": gzip.compress(b"x" * 99)[:-9], "2.zip": b"PK\3\4 oops"}
    for name, data in (strays | {"3.txt": b"BZh is how it begins"}).items():
        (source / name).write_bytes(data)
    (source / "loop").symlink_to("loop")
    again = command("import", source, "--out", tmp_path / "out")
    assert "imported 2 games" in again.stdout
    assert "left out 4 that" in again.stdout
    assert all(name in again.stderr for name in strays)
    assert Dataset(tmp_path / "out").num_games == 6
    assert command("import", source, "--out", tmp_path / "out", "--strict").returncode == 1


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


@posix
@pytest.mark.parametrize(
    "evaluate", ["None", "lambda x: (np.zeros((len(x), 273)), np.zeros(len(x)))"]
)
def test_a_huge_batch_size_fits_in_memory(evaluate):
    code = f"""
import resource, signal, arimaa, numpy as np
from arimaa._data.shard_writer import ShardWriter
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
add = ShardWriter.add
ShardWriter.add = lambda *given: (add(*given), signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    arimaa.self_play({evaluate}, 2**20, batch_size=2**20, simulations=0, max_turns=1, threads=2)
except KeyboardInterrupt as error:
    print(error.dataset.num_games)
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) > 0


def test_no_shard_passes_the_documented_size(tmp_path):
    data = self_play(zeros, 4000, tmp_path, simulations=0, max_turns=6, batch_size=8192)
    assert 131_000 < max(len(Dataset(file)) for file in tmp_path.iterdir()) <= 131_072 < len(data)


@posix
def test_a_folder_whose_name_is_not_utf8(tmp_path):
    out = tmp_path / os.fsdecode(b"caf\xe9")
    environment = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    made = command("self-play", "--games", 2, "--simulations", 0, "--out", out, env=environment)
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
