import os
import queue
import subprocess
import sys
import sysconfig
import threading
import time
from pathlib import Path

import pytest
from helpers import command, is_running, played, position, stepped

import arimaa
from arimaa import AEIPlayer, Board, RandomPlayer, play_match

ENGINE = [sys.executable, "-m", "arimaa", "aei"]
SCRIPTS = Path(sysconfig.get_path("scripts"))

FAULTY = """
import os, subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
child = subprocess.Popen(sleeper, stdout=subprocess.DEVNULL)
print(os.getpid(), child.pid, file=open(sys.argv[1], "a"), flush=True)
for line in sys.stdin:
    if line == "go\\n":
        exec(sys.argv[2])
    print({"aei\\n": "aeiok", "isready\\n": "readyok"}.get(line, "info depth 1"), flush=True)
"""


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("time.sleep(60)", "sent no bestmove within"),
        ("while True: print('x' * 100000, end='')", "sent no bestmove within"),
        (
            "print('log Error: oops'); sys.exit(3)",
            "died (exit status 3); its last log was: Error: oops",
        ),
        ("print('bestmove Ea1s')", "illegal move: Ea1s is illegal: "),
        ("print('bestmove ???')", "is not a step"),
        ("print('bestmove resign')", "resigned"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_a_faulty_engine_forfeits_and_leaves_no_process(tmp_path, fault, reason):
    pids = tmp_path / "pids"
    player = AEIPlayer([sys.executable, "-c", FAULTY, pids, fault], move_time=0.05, grace=2)
    match = play_match(player, RandomPlayer(), games=2, seed=0)
    assert match.score == 0
    for game in match.games:
        assert game.outcome.termination == "forfeit"
        assert reason in game.tags["Reason"]
    started, deadline = pids.read_text().split(), time.monotonic() + 5
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (len(started), any(map(is_running, started))) == (4, False)


@pytest.mark.parametrize("start", [None, Board(), stepped(position("Ed4 rd5 ed7"), "rd5e")])
def test_our_engine_against_our_controller(start):
    with AEIPlayer([*ENGINE, "search:8"], move_time=5, options={"hash": 1}) as player:
        match = play_match(player, RandomPlayer(), games=2, seed=0, start=start)
    assert {game.outcome.termination for game in match.games} <= {
        "goal",
        "elimination",
        "immobilization",
    }


def test_an_outside_engine_and_a_missing_one():
    with AEIPlayer([SCRIPTS / "simple_engine"]) as player:
        match = play_match(arimaa.SearchPlayer(), player, games=2, seed=0)
    assert [game.outcome for game in match.games] == [
        game.board().outcome() for game in match.games
    ]
    with pytest.raises(FileNotFoundError):
        AEIPlayer("no-such-engine --fast")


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


@pytest.fixture(params=["search:1000000", "engine:600s", "stuck"])
def slow(request, tmp_path):
    """An engine whose player would think for far longer than any test waits."""
    script = tmp_path / "stuck.py"
    script.write_text(
        "import time\nprint('noise')\nclass Stuck:\n"
        "  def choose(self, boards, *, seed): print('noise'); time.sleep(600)\n"
        "  def close(self): pass\n"
    )
    session = Session(f"{script}:Stuck" if request.param == "stuck" else request.param)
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


def test_twenty_timed_games_in_roundrobin(tmp_path):
    (tmp_path / "roundrobin.cfg").write_text(
        "[global]\nrounds = 20\nloglevel = WARN\npgn_filename = games.pgn\nwrite_pgn = true\n"
        "timecontrol = 2s/10s/100/20s/10m\nbots = ours simple\n"
        "[ours]\ncmdline = arimaa aei engine:64\n[simple]\ncmdline = simple_engine\n"
    )
    environment = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([SCRIPTS / "roundrobin"], cwd=tmp_path, env=environment, check=True, timeout=600)
    games = list(arimaa.read_games(tmp_path / "games.pgn", errors="raise"))
    assert len(games) == 20
    assert all(game.outcome == game.board().outcome() is not None for game in games)


def test_equal_boards_get_an_answer_each():
    with AEIPlayer([*ENGINE, "random"]) as player:
        match = play_match(player, player, games=6, start=Board(), max_turns=1)
    assert len({game.moves for game in match.games}) == 6


def test_the_engine_shows_its_thinking_and_takes_its_options():
    session, board = Session("engine"), Board.standard()
    options = [f"setoption name {text}" for text in ("threads value 2", "hash value 1")]
    answer = session.ask(*options, f"setposition {board.short()}", "go")
    said = dict(line.split(" ", 2)[1:] for line in session.said[:-1])
    assert list(said) == ["depth", "time", "score", "nodes", "pv"]
    assert said["pv"].split(" s ")[0] == answer.removeprefix("bestmove ")
    assert int(said["nodes"]) > 5000
    print("go  ponder", file=session.process.stdin, flush=True)
    assert session.lines.get(timeout=20).startswith("info")
    assert session.ask("stop").removeprefix("bestmove ") in board.legal_moves()
    assert session.ask("setoption name threads value many", "isready") == "readyok"
    assert "Warning: threads cannot be 'many'" in session.said[0]
    session.ask("setoption name depth value 12", "go")
    assert int(session.said[-6].split()[2]) >= 8
    session.process.stdin.close()
    assert session.process.wait(20) == 0


def test_the_engines_line_goes_on_with_the_reply():
    session, position = Session("engine"), f"setposition {Board.standard().short()}"
    answer = session.ask("setoption name depth value 12", position, "go")
    assert session.said[-2].startswith(f"info pv {answer.removeprefix('bestmove ')} s ")
    session.process.stdin.close()
    assert session.process.wait(20) == 0


def test_a_slow_player_is_loaded_after_the_greeting_and_a_fallback_is_logged(tmp_path):
    (tmp_path / "slow.py").write_text(
        f"import os, time\nwhile not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.01)\n"
        "class Stuck:\n  def choose(self, boards, *, seed): time.sleep(600)\n"
        "  def close(self): pass\n"
    )
    session = Session(f"{tmp_path / 'slow.py'}:Stuck")
    assert session.ask("aei") == "protocol-version 1"
    (tmp_path / "go").touch()
    print("go", file=session.process.stdin)
    session.process.stdin.close()
    assert session.process.wait(20) == 0
    said = [session.lines.get(timeout=20) for _ in range(6)]
    assert ("GreedyPlayer chose 8 actions" in said[4], said[5][:8]) == (True, "bestmove")
    assert "is not a player" in command("aei", "engine:").stderr


def test_ordinary_messages_do_not_end_the_session():
    messages = b"aei\nsetoption\tname opponent\tvalue Ren\xe9\nsetoption name \xe9\n"
    messages += b"newgame\nmakemove resign\nisready\n"
    finished = subprocess.run(ENGINE, input=messages, capture_output=True, timeout=60)
    assert (finished.returncode, finished.stdout.split()[-1]) == (0, b"readyok")


def test_analysis_by_an_outside_engine():
    silver = played(Board.standard().passed(), "ed7s", "Ee2n")
    with AEIPlayer(ENGINE, move_time=0.3) as player:
        analysis = player.analyse(silver, time=30, nodes=2000)
        won = player.analyse(position("rb7", "s"))
        with pytest.raises(ValueError, match="a turn in progress"):
            player.analyse(stepped(position("Ed4"), "Ed4n"))
    assert (analysis.nodes >= 2000, len(analysis.line) > 1, abs(analysis.value) <= 1) == (True,) * 3
    played(silver, *analysis.line)
    assert (won.win_in, won.value, len(won.line)) == (2, 1, 3)


ALWAYS_GOLD = """
import sys, arimaa
log, board = open(sys.argv[1], "w", buffering=1), arimaa.Board()
for line in sys.stdin:
    log.write(line)
    kind, _, rest = line.strip().partition(" ")
    if kind == "setposition": board = arimaa.Board.parse("g" + rest[1:])
    if kind == "makemove": board.play(rest)
    if kind == "go": print("log Warning: guessing\\nbestmove", board.legal_moves()[0], flush=True)
    print({"aei": "aeiok", "isready": "readyok"}.get(kind, ""), flush=True)
"""


@pytest.mark.parametrize("start", [position("Ed4 ed7 rc4", "s"), None])
def test_an_engine_that_ignores_the_side_is_told_the_true_time(tmp_path, caplog, start):
    start = start or Board.parse(
        Board.standard().short().translate(dict.fromkeys(b"emhdcr", " ")).replace("g", "s")
    )
    with AEIPlayer([sys.executable, "-c", ALWAYS_GOLD, tmp_path / "log"], move_time=0.25) as player:
        (game,) = play_match(RandomPlayer(), player, 1, start=start, max_turns=4, seed=0).games
    assert game.outcome.termination != "forfeit"
    assert "setoption name tcmove value 0.25\n" in (tmp_path / "log").read_text()
    assert "Warning: guessing" in caplog.text
