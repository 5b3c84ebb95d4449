"""The commands `import` and `export`."""

import gzip
import os

import pytest
from helpers import shared
from in_process import command

import arimaa
from arimaa import Dataset, read_games, self_play
from arimaa._cli.main import main

QUICK = {"simulations": 0, "max_turns": 6}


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


@pytest.mark.parametrize(
    ("filters", "keep"),
    [
        ([], lambda tags: True),
        (["--rated"], lambda tags: tags["rated"] == "1"),
        (
            ["--min-rating", 1500],
            lambda tags: min(int(tags["wrating"]), int(tags["brating"])) >= 1500,
        ),
        (["--players", "mixed"], lambda tags: tags["wtype"] != tags["btype"]),
        (["--ending", "time,elimination"], lambda tags: tags["termination"] in "te"),
    ],
)
def test_import_and_export(tmp_path, filters, keep):
    archive = shared("archives/allgames202602.txt")
    wanted = [game for game in read_games(archive) if keep(game.tags)]
    shown = command("import", archive, "--out", tmp_path / "data", *filters).stdout
    assert f"imported {len(wanted)} games" in shown
    assert (f"left out {98 - len(wanted)} by" in shown) == bool(filters)
    assert command("export", tmp_path / "data", "--out", tmp_path / "out.txt").returncode == 0
    assert list(read_games(tmp_path / "out.txt")) == wanted
    pgn = command("export", tmp_path / "data", "--format", "pgn").stdout
    assert pgn == "".join(game.pgn() + "\n" for game in wanted)


def test_export_replaces_a_file_only_if_nothing_is_lost(tmp_path, capsys):
    data, out = tmp_path / "data", tmp_path / "out"

    def export(*options):
        return main(["export", str(data), "--out", str(out), *options])

    for seed in (0, 1):
        arimaa.self_play(games=2, out=data, simulations=0, max_turns=2, seed=seed)
        assert (export(), export()) == (0, 0)
    assert len(list(arimaa.read_games(out))) == 4
    whole = out.read_bytes()
    for text in (b"notes", whole + b"notes", whole.replace(b"\n1s", b" {mine}\n1s")):
        out.write_bytes(text)
        assert (export(), out.read_bytes()) == (1, text)
        assert "--overwrite" in capsys.readouterr().err
    assert (export("--overwrite"), out.read_bytes()) == (0, whole)
    assert sorted(os.listdir(tmp_path)) == ["data", "out"]
