"""What Windows does differently, with stand-ins that behave as its documentation says."""

import errno
import io
import os
import subprocess
import sys
import types
from pathlib import Path

import pytest
from helpers import SMALL_RUN

import arimaa
from arimaa._aei.server import serve
from arimaa._base import files, system
from arimaa._cli.main import main

pytestmark = pytest.mark.skipif(system.IS_WINDOWS, reason="the other tests meet the real thing")


@pytest.fixture(autouse=True)
def locks(monkeypatch):
    """Makes this Windows. It gives the ranges of bytes that were locked, by the file's inode."""
    locked = {}

    def locking(descriptor, mode, count):
        first = os.lseek(descriptor, 0, os.SEEK_CUR)
        locked[os.fstat(descriptor).st_ino] = range(first, first + count)

    monkeypatch.setattr(system, "IS_WINDOWS", True)
    monkeypatch.setitem(sys.modules, "msvcrt", types.SimpleNamespace(locking=locking, LK_NBLCK=2))
    monkeypatch.setattr(files, "_REPLACE_WAITS", (0, 0))
    return locked


@pytest.fixture
def held(monkeypatch):
    """The files that another program has open, which can be neither replaced nor removed."""
    paths = set()

    def refusing(function):
        def call(*arguments, **options):
            if Path(arguments[-1]) in paths:
                raise PermissionError(errno.EACCES, "Access is denied", str(arguments[-1]))
            return function(*arguments, **options)

        return call

    for name in ("replace", "remove", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    return paths


def test_a_match_locks_no_byte_that_a_reader_needs(tmp_path, locks):
    players, out = (arimaa.RandomPlayer(), arimaa.RandomPlayer()), tmp_path / "match.pgn"
    for games in (2, 4):
        arimaa.play_match(*players, games, seed=0, max_turns=4, out=out)
        assert locks[out.stat().st_ino].start > 2**32 > out.stat().st_size
        assert len(list(arimaa.read_games(out))) == games


def test_a_file_is_replaced_once_a_brief_reader_has_finished(tmp_path, held, monkeypatch):
    files.write_whole(path := tmp_path / "file", b"old")
    held.add(path)
    with pytest.raises(PermissionError):
        files.write_whole(path, b"new")
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["file"])
    monkeypatch.setattr(files.time, "sleep", lambda _: held.clear())
    files.write_whole(path, b"new")
    assert path.read_bytes() == b"new"


def test_training_goes_on_while_its_files_are_open_elsewhere(tmp_path, held):
    def train(name, callback=None):
        network = arimaa.Network(0, width=32)
        options = {"games": 200, "config": SMALL_RUN, "callback": callback}
        return arimaa.train(tmp_path / name, network=network, threads=1, seed=0, **options)

    def hold_all_but_the_state(_):
        found = (path for path in (tmp_path / "held").rglob("*") if path.is_file())
        held.update(path for path in found if path.name not in ("state.json", ".lock"))

    def points(name):
        return len((tmp_path / name / "curve.csv").read_text().splitlines())

    with pytest.warns(UserWarning, match="open in another program") as warned:
        assert train("held", hold_all_but_the_state) == (wanted := train("free"))
    assert any("curve.csv" in str(each.message) for each in warned)
    assert points("held") == 2 < points("free")
    held.clear()
    assert train("held") == wanted == arimaa.Network.load(tmp_path / "held/network.safetensors")
    assert points("held") == points("free")


def test_an_engine_is_found_in_its_folder_and_gets_no_ctrl_c(tmp_path, monkeypatch):
    started = []

    def popen(command, **options):
        started.append((command, options))
        raise FileNotFoundError

    monkeypatch.setattr(subprocess, "Popen", popen)
    (tmp_path / "bot.exe").touch()
    with pytest.raises(FileNotFoundError):
        arimaa.AEIPlayer(r"""bot --config="C:\My Bots\a.cfg" "D:\x y" it's #1""", cwd=tmp_path)
    ((command, options),) = started
    words = [r"--config=C:\My Bots\a.cfg", r"D:\x y", "it's", "#1"]
    assert command == [str(tmp_path / "bot.exe"), *words]
    assert options["creationflags"] == 0x200  # CREATE_NEW_PROCESS_GROUP


class ClosedPipe(io.StringIO):
    def __init__(self, descriptor):
        super().__init__()
        self.fileno = lambda: descriptor

    def write(self, text):
        raise OSError(errno.EINVAL, "Invalid argument")


def test_a_closed_pipe_is_no_error(tmp_path, monkeypatch, capsys):
    arimaa.self_play(games=1, out=tmp_path / "games", simulations=0, max_turns=2)
    with (tmp_path / "output").open("w") as output, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", ClosedPipe(output.fileno()))
        patch.setattr(sys, "stdin", io.StringIO("aei\nisready\nquit\n"))
        assert main(["info", str(tmp_path / "games")]) == 1
        assert serve(arimaa.RandomPlayer, "arimaa", 0) == 0
    assert capsys.readouterr().err == ""
