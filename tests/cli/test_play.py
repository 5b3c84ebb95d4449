"""`arimaa play`, in a pseudo-terminal and through a pipe."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from in_process import command

from arimaa import Board, Color, Engine, Game, GreedyPlayer
from arimaa._cli import play as play_command
from arimaa._interactive import saved_game, session

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
PROMPT = re.compile(r"(\d+[gs]> |to leave: )\Z")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name="arimaa-game.pgn"):
    return Game.parse(Path(name).read_text())


def play(typed, *options):
    """The output, on one line, of a run that must succeed."""
    done = command("play", *options, input=typed.replace("; ", "\n") + "\n")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\x1b" not in done.stdout
    return " ".join(done.stdout.split())


def last_board(screen):
    """The pieces of the last board on a screen, and its bottom left square."""
    *rows, files = re.findall(
        r"^ [1-8] .{23}|^    [ah]  [b-g ]+[ah]", re.sub(r"\x1b\[[\d;]*m", "", screen), re.M
    )[-9:]
    files = files.split()
    letters = {file + row[1]: row[4 + 3 * at] for row in rows for at, file in enumerate(files)}
    pieces = {square: letter for square, letter in letters.items() if letter not in ".x"}
    return pieces, files[0] + rows[-1][1]


class Terminal:
    def __init__(self, *options, **environment):
        self.screen, inner = os.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "arimaa", "play", *options],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            env=os.environ | {"TERM": "xterm-256color", "NO_COLOR": ""} | environment,
        )
        os.close(inner)

    def type(self, line=None):
        """What is shown until the next prompt, or until the command ends."""
        if line is not None:
            os.write(self.screen, f"{line}\n".encode())
        text = ""
        with contextlib.suppress(OSError):  # Linux's end of a terminal's output
            while not PROMPT.search(text) and (more := os.read(self.screen, 4096)):
                text += more.decode()
        return text

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)


@posix
def test_a_whole_game_in_a_terminal():
    options = "--level 1 --color silver --handicap M --seed 1 --out game.pgn"
    with contextlib.closing(Terminal(*options.split())) as terminal:
        assert "48;5;220m E " in terminal.type()
        terminal.type("a8 d7")
        screen, me, mine = terminal.type("ok"), Engine(nodes=100), []
        while not (game := saved("game.pgn")).outcome:
            board = game.board()
            assert last_board(screen) == ({at: str(p) for at, p in board.pieces().items()}, "h8")
            assert screen.endswith(f"{board.move_number}s> ")
            mine.append(me.play(board, seed=1))
            screen = terminal.type(mine[-1])
        verdict = "win" if game.outcome.winner == Color.SILVER else "lose"
        assert f"You {verdict} by {game.outcome.termination}." in " ".join(screen.split())
        screen += terminal.type("") if verdict == "lose" else ""
        assert "arimaa analyse game.pgn" in screen
        assert terminal.process.wait() == 0
    assert game.moves[3::2] == tuple(mine)
    start = game.board("2g")
    assert (start.count("gold"), start.count("gold", "camel"), str(start["a8"])) == (15, 0, "e")
    assert (game.gold, game.silver) == ("Engine(level=1)", "Human")


@posix
def test_no_color_and_ctrl_c_in_a_terminal():
    with contextlib.closing(Terminal(NO_COLOR="1")) as terminal:
        screen = terminal.type() + terminal.type("ok")
        assert not re.search(r"\x1b\[[\d;]*m", screen)
        assert last_board(screen)[1] == "a1"
        terminal.process.send_signal(signal.SIGINT)
        # Readline may notice a signal only with the next key.
        assert "the same command goes on" in terminal.type("")
        assert terminal.process.wait() == 130
    assert len(saved().moves) == 2


def test_the_same_command_goes_on_and_can_undo_earlier_moves():
    play("ok; Ee4 Hb3; level 2; e1-e2", "--level", 1, "--handicap", "rm")
    first = saved()
    assert [str(move) for move in first.moves[2::2]] == ["Ee2n Ee3n Hb2n", "Re1n"]
    assert first.silver == "Engine(level=1) and Engine(level=2)"
    assert "silver, level 2, without MR" in play("quit; undo")
    assert saved() == first
    assert "Going on with arimaa-game.pgn. For a new game, resign" in play("undo")
    assert saved().moves == first.moves[:4]
    assert "nothing to take back" in play("undo; undo; undo")
    play("ok")
    assert (saved().board().count("silver"), os.listdir()) == (14, ["arimaa-game.pgn"])


def test_each_game_gets_a_name_of_its_own():
    Path("arimaa-game.pgn").write_text("mine")
    assert "The game is" not in play("help; rules")
    play("ok")
    play("ok", "--color", "silver")
    play("resign", "--color", "Gold")
    assert str(saved("arimaa-game-2.pgn").outcome) == "silver wins (resignation)"
    assert "Going on with arimaa-game-3.pgn" in play("")
    play("ok", "--color", "gold")
    assert (len(saved("arimaa-game-4.pgn").moves), len(os.listdir())) == (2, 4)
    assert Path("arimaa-game.pgn").read_text() == "mine"
    refusal = command("play", "--out", "arimaa-game-2.pgn", input="")
    assert (refusal.returncode, "holds a finished game" in refusal.stderr) == (1, True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n*", " {my note}\n*"),
        lambda text: text.replace("\n*", " # my remark\n*"),
        lambda text: '[Site "home"]\n' + text,
        lambda text: text * 2,
        lambda text: Game.from_board(Board.standard()).pgn(),
    ],
)
def test_a_file_with_more_than_we_wrote_is_refused(edit):
    play("ok", "--out", "game.pgn")
    file = Path("game.pgn")
    file.write_text(text := edit(file.read_text()))
    done = command("play", "--out", file, input="")
    assert (done.returncode, file.read_text()) == (1, text)
    assert "holds something other than" in done.stderr


def test_a_file_that_an_editor_only_saved_again_goes_on():
    play("ok")
    file = Path("arimaa-game.pgn")
    file.write_text(file.read_text().replace("\n", " \n"), encoding="utf-8-sig", newline="\r\n")
    play("\ufeffe2e3")
    assert len(saved().moves) == 4


def test_a_file_that_changes_during_play_is_left_alone(monkeypatch):
    def lines():
        yield "ok"
        Path("game.pgn").write_text("mine")
        yield from ("e2e3", "quit")

    typed = lines()
    monkeypatch.setattr(play_command, "_ask", lambda prompt: next(typed))
    assert "now in game-2.pgn" in play("", "--out", "game.pgn")
    assert (Path("game.pgn").read_text(), len(saved("game-2.pgn").moves)) == ("mine", 4)


def test_a_game_that_cannot_be_saved_goes_on_and_is_printed(monkeypatch):
    def full(path, data):
        raise OSError("the disk is full")

    monkeypatch.setattr(saved_game, "write_whole", full)
    done = command("play", input="ok\ne2e3\n")
    assert (done.returncode, done.stdout.count("could not be saved")) == (1, 1)
    assert len(Game.parse(done.stdout[done.stdout.index("[Event") :]).moves) == 4


def test_standard_output_in_place_of_a_file():
    assert '[Result "0-1"] 1g Ee2' in play("ok; resign", "--out", "-")
    assert os.listdir() == []


def test_mistakes_are_explained_and_change_nothing():
    typed = "go; e4 e5; Ra1 Rb1 Rc1; hint; ok; hello; Ra1n; Re3; level 11; level; help"
    said = play(typed)
    for words in [
        "1g> go Type ok",
        "can only swap with another of yours",
        "'hello' is no move or command",
        "a2 is occupied",
        "it is ambiguous",
        "The level is 3.",
    ]:
        assert words in said
    assert (len(saved().moves), saved().moves[0]) == (2, Board.standard().moves[0])


def test_a_hint_can_be_typed_in(monkeypatch):
    monkeypatch.setattr(session, "_HINT_NODES", 50)
    hint = re.search(r"Hint: (.*?) 2g>", play("ok; hint"))[1]
    play(hint)
    assert str(saved().moves["2g"]) == hint


def test_a_lost_game_can_be_taken_back(monkeypatch):
    monkeypatch.setattr(
        session, "whole_move", lambda _, board, seed: GreedyPlayer().play(board, seed=seed)
    )
    lengths = []

    def ask(prompt):
        game = saved() if os.listdir() else None
        if lengths:
            return "quit"
        if game and game.outcome:
            lengths.append(len(game.moves))
            return "undo"
        return str(game.board().legal_moves()[0]) if game else "ok"

    monkeypatch.setattr(play_command, "_ask", ask)
    assert "You lose by" in play("", "--seed", 1)
    assert (saved().outcome, len(saved().moves)) == (None, (lengths[0] - 1) // 2 * 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--level 11", "level must be at most 10"),
        ("--handicap MM", "a handicap is some of"),
        ("--handicap RRRRRRRR", "up to seven R"),
        ("--out .", "is a folder"),
    ],
)
def test_bad_options(options, words):
    done = command("play", *options.split(), input="")
    assert (done.returncode, words in done.stderr, os.listdir()) == (1, True, [])
