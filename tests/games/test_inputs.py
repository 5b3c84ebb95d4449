"""What the commands read: records, piece lists and pipes; and a terminal that takes only ASCII."""

import bz2
import gzip
import io
import os
import subprocess
import sys
import zipfile

import helpers
import pytest
from helpers import played, position, shared
from in_process import command

import arimaa
from arimaa import Board, Game, ParseError, read_games
from arimaa._cli.main import main
from arimaa._games.reading import read_games_or_positions

BOARD = played(Board.standard(), "Ee2n", "ed7s")
RECORD = Game.from_board(BOARD).pgn()
QUICK = "--games", 2, "--max-turns", 2


def run(*arguments):
    return main(list(map(str, arguments)))


def read(tmp_path, text):
    (tmp_path / "file").write_text(text)
    return read_games_or_positions(str(tmp_path / "file"))


@pytest.mark.parametrize(
    "line", ["self-play --simulations 0", "match random greedy", "tournament random greedy"]
)
def test_games_go_on_from_a_record(tmp_path, line):
    book, out = shared("records/opening-book.txt"), tmp_path / "out"
    assert run(*line.split(), *QUICK, "--start", book, "--out", out) == 0
    games = arimaa.Dataset(out).games() if out.is_dir() else read_games(out)
    assert [game.moves[:2] for game in games] == [next(read_games(book)).moves] * 2


def test_a_start_file_names_what_is_wrong(tmp_path, capsys):
    composed = Game.from_board(played(position("Ed4"), "Ed4n"))
    won = Game.from_board(played(position("Rb7"), "Rb7n"))
    for text, reason in [
        (RECORD + won.pgn(), "from game 2, in which gold wins"),
        (RECORD.replace("ed7s", "ed7n"), "move 2s"),
        (str(composed).replace("Ed4n", "Ed5n"), "move 2g Ed5n"),
        (composed.pgn().replace("Ed4n", "Ed5n"), "move 2g Ed5n"),
        ("a shopping list\n", "and no games"),
    ]:
        (tmp_path / "start").write_text(text)
        assert run("match", "random", "random", "--start", tmp_path / "start") == 1
        assert reason in capsys.readouterr().err


def test_a_diagram_in_set_up_is_no_record(tmp_path):
    board = Board()
    board.step(board.legal_actions()[0])
    assert read(tmp_path, str(board)) == [board]
    gold_only = played(Board(), BOARD.moves[0])
    assert read(tmp_path, str(game := Game.from_board(gold_only))) == [game]


def test_piece_lists(tmp_path, capsys):
    path, board = shared("records/piece-list.txt"), position("Ra1 Ed4 ce5 ra8", "s", rabbits="")
    for source in (path, path.read_text().strip()):
        assert run("analyse", source, "--nodes", 9) == 0
        assert str(board) in capsys.readouterr().out
    assert run("match", "random", "random", *QUICK, "--start", path, "--out", tmp_path / "a") == 0
    assert [game.board(0) for game in read_games(tmp_path / "a")] == [board] * 2
    text = f"Puzzles\nRa1 Ed4 ce5 ra8 s # first\n\n{BOARD.short()}\nRh1 rh8 g\n"
    assert read(tmp_path, text) == [board, Board.parse(BOARD.short()), position("")]
    with pytest.raises(ParseError, match="line 1"):
        read(tmp_path, "Ra1 Ed9 ce5 ra8 s\nRh1 rh8 g\n")


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_pipes(tmp_path, name):
    for text in (str(BOARD), RECORD):
        assert str(BOARD) in command("analyse", name, "--nodes", 9, input=text).stdout
    assert "imported 1 games" in command("import", name, "--out", tmp_path, input=RECORD).stdout
    # More than the first reader takes before it gives up.
    starts = f"{position('Ed4').short()}\n" * 3000 + "oops\n"
    assert "line 3001" in command("match", "random", "random", "--start", name, input=starts).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdout")
def test_annotating_into_redirected_output(tmp_path):
    line = [sys.executable, "-m", "arimaa", "analyse", "-", "--nodes", "9", "--out", "/dev/stdout"]
    with open(tmp_path / "out", "wb") as out:
        subprocess.run(line, input=gzip.compress(RECORD.encode()), stdout=out, check=True)
    expected = arimaa.Engine(nodes=9).annotate(Game.parse(RECORD))
    assert (tmp_path / "out").read_text() == expected.pgn() + "\n"


def test_an_ascii_terminal(tmp_path):
    won = Game.from_board(played(position("Rb7"), "Rb7n"), {"Event": "caf\xe9"})
    (tmp_path / "game").write_text(won.pgn(), encoding="utf-8")
    (tmp_path / "bot.py").write_text(
        "import arimaa\nBot = type('caf\\xe9', (arimaa.RandomPlayer,), {})"
    )
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shown = helpers.command("match", f"{tmp_path / 'bot.py'}:Bot", "random", *QUICK, env=plain)
    assert "caf\\xe9 against" in shown.stdout
    # PGN is UTF-8 wherever it goes, so that a redirected file loses nothing.
    line = "analyse", tmp_path / "game", "--nodes", 9, "--out", "-"
    shown = helpers.command(*line, env=plain, encoding="utf-8")
    assert Game.parse(shown.stdout).tags["Event"] == "caf\xe9"


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a", data)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, zipped])
@pytest.mark.parametrize("fault", [TypeError, OSError, RecursionError, MemoryError])
def test_a_fault_in_replaying_is_not_blamed_on_the_file(monkeypatch, pack, fault):
    def fail(text):
        raise fault("ours")

    monkeypatch.setattr("arimaa._games.reading.game_of_text", fail)
    with pytest.raises(fault, match=r"^ours$"):
        list(read_games(io.BytesIO(pack(RECORD.encode()))))


@pytest.mark.parametrize("fault", [TypeError, ValueError, RuntimeError])
def test_a_fault_inside_a_zip_is_not_blamed_on_the_file(monkeypatch, fault):
    def fail(member, size):
        raise fault("ours")

    monkeypatch.setattr("zipfile.ZipExtFile.read", fail)
    with pytest.raises(fault, match=r"^ours$"):
        list(read_games(io.BytesIO(zipped(RECORD))))


def test_a_failing_stream_is_not_a_damaged_file():
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise TimeoutError("timed out")
            return super().read(size)

    with pytest.raises(TimeoutError):
        list(read_games(Failing(gzip.compress(RECORD.encode()))))
    damaged = bytearray(bz2.compress(RECORD.encode()))
    damaged[30] ^= 255
    with pytest.raises(ParseError, match="damaged"):
        list(read_games(io.BytesIO(damaged)))
