import io
import os
import queue
import re
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import position
from in_process import command
from pyrimaa.aei import EngineController, StdioEngine
from pyrimaa.game import Game as Refereed

import arimaa
from arimaa import Board, Engine, RandomPlayer, _core
from arimaa._aei import info
from arimaa._aei.server import _Session

ENGINE = [sys.executable, "-m", "arimaa", "aei"]


SCRIPTS = Path(sysconfig.get_path("scripts"))


class Session:
    def __init__(self, player):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process, self.lines = subprocess.Popen([*ENGINE, player], **pipes), queue.Queue()
        reading = lambda: [self.lines.put(line.strip()) for line in self.process.stdout]  # noqa: E731
        threading.Thread(target=reading, daemon=True).start()

    def ask(self, *messages):
        print(*messages, sep="\n", file=self.process.stdin, flush=True)
        self.said = [self.lines.get(timeout=20)]
        while self.said[-1].startswith(("info", "log")):
            self.said.append(self.lines.get(timeout=20))
        return self.said[-1]

    def info(self):
        """The latest value of each kind of `info` line that came before the last answer."""
        return dict(line.split(" ", 2)[1:] for line in self.said[:-1])


@pytest.fixture(params=["search:1000000", "engine:600s"])
def slow(request):
    """An engine whose player would think for far longer than any test waits."""
    session = Session(request.param)
    yield session
    print("quit", file=session.process.stdin, flush=True)
    assert session.process.wait(20) == 0


def test_stop_the_clock_and_ponder(slow):
    board = Board.standard()
    assert slow.ask(f"setposition {board.short()}", "go", "isready") == "readyok"
    assert slow.ask("stop").removeprefix("bestmove ") in board.legal_moves()
    assert (
        slow.ask("stop", "go", "makemove Ee2n", "go ponder", "makemove ed7s", "isready")
        == "readyok"
    )
    timed = slow.ask("newgame", "setoption name tcmove value 1", "go")
    assert timed.removeprefix("bestmove ") in Board().legal_moves()


def test_the_opening_phase_and_errors():
    lines = command("aei", "random", input="aei\r\n\nsetoption name colour value red\nhello\n")
    assert [line.split()[0] for line in lines.stdout.splitlines()] == [
        *("protocol-version", "id", "id", "id", "aeiok", "log", "log")
    ]
    assert "Warning: unrecognized option colour" in lines.stdout
    assert lines.returncode == 1
    assert "gold has to set up" in command("aei", input="makemove Ra1n\n").stdout
    handicap = command("aei", "greedy", input="newgame\nmakemove Ra1 Eb2\ngo\n").stdout
    assert len(handicap.split()) == 17


def test_timed_games_in_roundrobin(tmp_path):
    rounds = int(os.environ.get("ROUNDROBIN_GAMES", 2))
    (tmp_path / "roundrobin.cfg").write_text(
        f"[global]\nrounds = {rounds}\nloglevel = WARN\n"
        "pgn_filename = games.pgn\nwrite_pgn = true\n"
        "timecontrol = 2s/10s/100/20s/10m\nbots = ours simple\n"
        "[ours]\ncmdline = arimaa aei engine:64\n[simple]\ncmdline = simple_engine\n"
    )
    environment = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([SCRIPTS / "roundrobin"], cwd=tmp_path, env=environment, check=True, timeout=600)
    games = list(arimaa.read_games(tmp_path / "games.pgn", errors="raise"))
    assert len(games) == rounds
    assert all(game.outcome == game.board().outcome() is not None for game in games)


def test_the_engine_shows_its_thinking_and_takes_its_options():
    session, board = Session("engine"), Board.standard()
    options = [f"setoption name {text}" for text in ("threads value 2", "hash value 1")]
    answer = session.ask(*options, f"setposition {board.short()}", "go")
    said = session.info()
    assert list(said) == ["depth", "time", "score", "nodes", "pv"]
    assert said["pv"].split(" s ")[0] == answer.removeprefix("bestmove ")
    assert int(said["nodes"]) > 0
    print("go  ponder", file=session.process.stdin, flush=True)
    assert session.lines.get(timeout=20).startswith("info")
    assert session.ask("stop").removeprefix("bestmove ") in board.legal_moves()
    assert session.ask("setoption name threads value many", "isready") == "readyok"
    assert "Warning: threads cannot be 'many'" in session.said[0]
    session.ask("setoption name depth value 12", "go")
    said = session.info()
    assert int(said["depth"]) >= 8
    assert int(said["nodes"]) > 5000
    session.process.stdin.close()
    assert session.process.wait(20) == 0


def test_the_engines_line_goes_on_with_the_reply():
    session = Session("engine")
    answer = session.ask("setoption name depth value 12", STANDARD, "go")
    assert session.said[-2].startswith(f"info pv {answer.removeprefix('bestmove ')} s ")
    session.process.stdin.close()
    assert session.process.wait(20) == 0


LATE = """
import os, time, arimaa
def wait_for(name):
    while not os.path.exists(os.path.join(os.path.dirname(__file__), name)): time.sleep(0.01)
wait_for("load")
print("noise")
class Late:
    def choose(self, boards, *, seed):
        print("noise")
        wait_for("move")
        return [boards[0].legal_actions()[0]]
    def close(self): pass
"""


@pytest.mark.parametrize("ending", ["input closes", "quit"])
def test_a_late_player_is_waited_for_and_nobody_moves_for_it(tmp_path, ending):
    (tmp_path / "late.py").write_text(LATE)
    session, board = Session(f"{tmp_path / 'late.py'}:Late"), Board.standard()
    assert session.ask("aei") == "protocol-version 1"
    (tmp_path / "load").touch()
    while session.lines.get(timeout=20) != "aeiok":
        pass
    hurried = "setoption name tcmove value 0.01", STANDARD, "go", "stop", "isready"
    assert session.ask(*hurried) == "readyok"
    assert session.ask("makemove Ee2n", "go", "isready") == "readyok"
    if ending == "quit":
        print("quit", file=session.process.stdin, flush=True)
    else:
        session.process.stdin.close()
        (tmp_path / "move").touch()
        board.play("Ee2n")
        while board.to_move == arimaa.Color.SILVER:
            board.step(board.legal_actions()[0])
        assert session.lines.get(timeout=20) == f"bestmove {board.moves[-1]}"
    assert session.process.wait(20) == 0
    assert "is not a player" in command("aei", "engine:").stderr


def test_a_failing_player_loses_under_aeis_own_controller(tmp_path, capfd):
    (tmp_path / "bot.py").write_text(
        "class Bot:\n  def choose(self, boards, *, seed): 1 / 0\n  def close(self): pass\n"
    )
    lines = [*ENGINE, f"{tmp_path / 'bot.py'}:Bot"], [*ENGINE, "random"]
    with ExitStack() as stack:
        engines = [StdioEngine(subprocess.list2cmdline(line)) for line in lines]
        for engine in engines:
            stack.callback(engine.cleanup)
        assert Refereed(*map(EngineController, engines)).play() == (1, "r")
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_ordinary_messages_do_not_end_the_session():
    messages = b"aei\nsetoption\tname opponent\tvalue Ren\xe9\nsetoption name \xe9\n"
    messages += b"newgame\nmakemove resign\nisready\n"
    finished = subprocess.run(ENGINE, input=messages, capture_output=True, timeout=60)
    assert (finished.returncode, finished.stdout.split()[-1]) == (0, b"readyok")


STANDARD = f"setposition {Board.standard().short()}"


class Server:
    """A session in this process."""

    def __init__(self, player):
        self.output = io.StringIO()
        self.session = _Session(lambda: player, self.output, "test", 0)

    def send(self, *messages):
        for message in messages:
            kind, _, rest = message.partition(" ")
            self.session.handlers[kind](rest)

    def set(self, **options):
        self.send(*(f"setoption name {name} value {value}" for name, value in options.items()))

    def go(self):
        """The last `info` of each kind."""
        self.send("go")
        self.session._search.stop(60)
        return dict(re.findall(r"info (\w+) (.*)", self.output.getvalue()))


def test_go_may_come_as_soon_as_bestmove_can_be_read():
    server, has_answered = Server(RandomPlayer()), threading.Event()

    def flush_slowly():
        if "bestmove" in server.output.getvalue():
            has_answered.set()
            time.sleep(0.1)

    server.output.flush = flush_slowly
    server.send("go")
    assert has_answered.wait(20)
    server.go()
    assert re.findall(r"bestmove|Error", server.output.getvalue()) == 2 * ["bestmove"]


def test_the_games_time_runs_from_its_first_move(now):
    server = Server(RandomPlayer())
    for _ in range(2):
        server.send("newgame")
        server.set(tcmove=15, tcreserve=90, tctotal=3600)
        now[0] += 3590
        server.send(f"makemove {Board().legal_moves()[0]}")
        server.set(lastmoveused=7, moveused=1)
        assert server.session._clock().game_used == 8
        server.go()
        assert server.session._search.request.clock._usual == 17
        now[0] += 3562
        assert server.session._clock().allot(1) == (1, 1)


def test_reserves_hold_until_a_new_game():
    server = Server(RandomPlayer())
    server.set(greserve=5, tcreserve=90)
    assert server.session._clock().reserves == (5, 90)
    server.send("newgame")
    assert server.session._clock().reserves == (90, 90)


def test_the_option_infinite_makes_a_go_without_limits_wait_for_stop():
    server = Server(Engine(nodes=1))
    server.set(infinite="true")
    assert server.go() == {}
    server.send(STANDARD, "go")
    while "info pv" not in server.output.getvalue():
        time.sleep(0.001)
    assert server.output.getvalue().count("bestmove") == 1
    server.send("stop")
    server.session.finish()
    assert server.output.getvalue().count("bestmove") == 2
    for limit in ({"depth": 4}, {"depth": 0, "tcmove": 5}, {"tcmove": 0, "infinite": "false"}):
        server.set(**limit)
        server.go()
        assert not server.session._search.request.is_endless


def test_a_proof_is_announced():
    server = Server(Engine(nodes=2000))
    server.send(f"setposition {position('rb7', 's').short()}")
    assert server.go()["proven"] == "win 2"


def test_each_depth_is_a_larger_search_and_repeats():
    server = Server(Engine(nodes=1))
    server.send(STANDARD)
    found = []
    for depth in (4, 5, 6, 8, 6):
        server.set(depth=depth)
        found.append(said := server.go())
        del said["time"]
        assert said["depth"] == str(depth)
        assert int(said["nodes"]) == pytest.approx(16 * 2**depth, abs=24)
    assert found[2] == found[4]
    unfinished = info.messages(Engine(nodes=400).analyse(Board.standard()), is_final=False)
    assert unfinished[0] == "info depth 4+"


@pytest.mark.parametrize("option", [{"threads": 2}, {"hash": 1}])
def test_an_option_sent_while_thinking_holds_for_the_next_search(monkeypatch, option):
    made, make = [], _core.Engine
    monkeypatch.setattr(_core, "Engine", lambda *given: (made.append(given), make(*given))[1])
    server = Server(engine := Engine(nodes=100))
    server.send(STANDARD, "go ponder")
    while not made:
        time.sleep(0.001)
    server.set(**option)
    server.go()
    assert len(made) == 2
    assert (engine._searcher.options.threads, made[1][2]) == (
        option.get("threads", 1),
        option.get("hash", 512) * 2**20,
    )


def test_a_hash_of_zero_is_the_engines_own_and_a_second_go_is_logged():
    server = Server(engine := Engine(time=600, memory=64))
    server.set(hash=1)
    server.set(hash=0)
    assert engine._searcher.memory == 64
    server.send(STANDARD, "go", "go", "stop")
    said = server.output.getvalue()
    assert (said.count("log Error: go came during a search"), said.count("bestmove")) == (1, 1)


@pytest.mark.parametrize("go", ["go", "go infinite"])
def test_several_lines(go):
    board, session = Board.standard(), Session("engine:3000")
    print(
        f"setposition {board.short()}",
        "setoption name multipv value 3",
        file=session.process.stdin,
        sep="\n",
    )
    print(go, file=session.process.stdin, flush=True)
    said = []
    while not said or not said[-1].startswith("info multipv 3"):
        said.append(session.lines.get(timeout=20))
    best = session.ask("stop").removeprefix("bestmove ")
    print("quit", file=session.process.stdin, flush=True)
    assert session.process.wait(20) == 0
    found = re.findall(
        r"info multipv (\d) score (-?\d+) pv (.*?)(?: s |$)", "\n".join(said + session.said), re.M
    )
    ranks, scores, moves = zip(*found[-3:], strict=True)
    assert (ranks, moves[0]) == (("1", "2", "3"), best)
    assert sorted(scores, key=int, reverse=True) == list(scores)
    assert len({board.legal_moves().index(move) for move in moves}) == 3


def test_a_level_overlooks_pieces_here_too():
    answer = command("aei", "engine:level1", input=f"setposition {Board.standard().short()}\ngo\n")
    assert answer.stdout.removeprefix("bestmove ").strip() in Board.standard().legal_moves()
