import sys
import sysconfig
import time
from pathlib import Path

import pytest
from helpers import is_running, played, position, stepped

import arimaa
from arimaa import AEIPlayer, Board, RandomPlayer, play_match
from arimaa._aei.process import Process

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
        ("while True: print('x' * 100000, end=''); time.sleep(0.01)", "sent no bestmove within"),
        ("print('log Error: secret'); sys.exit(3)", "died (exit status 3)"),
        ("print('log Error: secret\\nbestmove resign')", "resigned after an error"),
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
        assert "secret" not in str(game)
    started, deadline = pids.read_text().split(), time.monotonic() + 5
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert (len(started), any(map(is_running, started))) == (4, False)


@pytest.mark.parametrize("start", [None, Board()])
def test_our_engine_against_our_controller(start):
    with AEIPlayer([*ENGINE, "search:8"], move_time=5, options={"hash": 1}) as player:
        match = play_match(player, RandomPlayer(), games=2, seed=0, start=start)
    assert {game.outcome.termination for game in match.games} <= {
        "goal",
        "elimination",
        "immobilization",
    }


def test_nobody_finishes_a_turn_for_an_engine():
    with AEIPlayer([*ENGINE, "random"]) as player:
        with pytest.raises(ValueError, match="cannot finish a turn in progress"):
            player.choose([stepped(position("Ed4"), "Ed4n")])
        assert player.choose([Board.standard()])[0] in Board.standard().legal_actions()


BOT = """
import sys
class Bot:
    def choose(self, boards, *, seed):
        {}
    def close(self): pass
"""


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("raise ValueError('my bug')", "in choose"),
        ("return {4: boards[0].legal_actions()[:1]}[boards[0].steps_left]", "KeyError: 3"),
        ("sys.exit(0)", "SystemExit"),
        ("return [0]", "IllegalMoveError"),
        ("return None", "TypeError"),
    ],
)
def test_a_served_player_that_fails_forfeits_and_shows_why(tmp_path, capfd, caplog, body, shown):
    (tmp_path / "bot.py").write_text(BOT.format(body))
    with AEIPlayer([*ENGINE, "bot.py:Bot"], cwd=tmp_path, move_time=60, grace=60) as player:
        (game,) = play_match(player, RandomPlayer(), 1, start=Board.standard()).games
    assert (game.board(), game.outcome.winner) == (Board.standard(), 1)
    assert game.tags["Reason"] == "the engine resigned after an error"
    assert "Error: the player failed" in caplog.text
    assert shown in capfd.readouterr().err.partition("Traceback")[2]


@pytest.mark.parametrize("source", ["raise KeyError('mine')", "def Bot(): raise TypeError('mine')"])
def test_a_served_player_that_fails_to_load_shows_why(tmp_path, capfd, caplog, source):
    (tmp_path / "bot.py").write_text(source)
    player = AEIPlayer([*ENGINE, "bot.py:Bot"], cwd=tmp_path, grace=60)
    with pytest.raises(OSError, match="failed to start"):
        play_match(player, RandomPlayer(), 1)
    assert "Error('mine')" in caplog.text
    assert 'bot.py", line 1' in capfd.readouterr().err


def test_an_outside_engine_and_a_missing_one():
    with AEIPlayer([SCRIPTS / "simple_engine"]) as player:
        match = play_match(arimaa.SearchPlayer(), player, games=2, seed=0)
    assert [game.outcome for game in match.games] == [
        game.board().outcome() for game in match.games
    ]
    with pytest.raises(FileNotFoundError):
        AEIPlayer("no-such-engine --fast")


def test_equal_boards_get_an_answer_each():
    with AEIPlayer([*ENGINE, "random"]) as player:
        match = play_match(player, player, games=6, start=Board(), max_turns=1)
    assert len({game.moves for game in match.games}) == 6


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


# Answers `go` with its argument.
SCRIPTED = """
import sys
for line in sys.stdin:
    print({"aei": "aeiok", "isready": "readyok", "go": sys.argv[1]}.get(line.strip()), flush=True)
"""


@pytest.mark.parametrize("side", ["g", "s"])
@pytest.mark.parametrize(
    ("said", "value", "win_in"),
    [
        ("log Depth 12.0233+ Eval 1000 Time 2.8 Seed 47d0", 0.28, None),
        ("log Depth 12 Eval -71 Time 2.8 Seed 47d0", -0.02, None),
        ("log Depth 12 Eval 999988 Time 0.1 Seed 47d0", 1, 2),
        ("log Depth 12 Eval -999992 Time 0.1 Seed 47d0", -1, -1),
        ("log Depth 12 Eval 299950 Time 0.1 Seed 47d0", 1, None),
        ("log Depth 12 Eval 800000 Time 0.1 Seed 47d0", 1, None),
        ("info depth 12+\ninfo proven loss 3\ninfo score -40", -1, -3),
        ("info depth 12\ninfo proven win\ninfo score 40", 1, None),
    ],
)
def test_sharps_log_and_proven_results(side, said, value, win_in):
    verbose = "log ID Depth:  11  Eval:  Win9 Time: 2.3/4.8  PV: Ee2n qpss  ed7s ed6s qpss  Ee3n\n"
    board = position("Ee2 ed7") if side == "g" else position("ee7 Ed2", "s")
    with AEIPlayer([sys.executable, "-c", SCRIPTED, f"{verbose}{said}\nbestmove Ee2n"]) as player:
        found = player.analyse(board)
    assert (found.value, found.win_in) == (pytest.approx(value, abs=0.005), win_in)
    line = ["Ee2n", "ed7s ed6s", "Ee3n"] if side == "g" else ["ee7s", "Ed2n Ed3n", "ee6s"]
    assert (found.depth, list(map(str, found.line))) == (12, line)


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


# Logs its clock options at each `go`.
RECORDING = """
import sys, arimaa
options, log = {}, open(sys.argv[1], "w", buffering=1)
for line in sys.stdin:
    kind, *rest = line.split()
    if kind == "setoption": options[rest[1]] = float(rest[3])
    if kind == "go": print(options, file=log); print("bestmove", sys.argv[2])
    print({"aei": "aeiok", "isready": "readyok"}.get(kind, ""), flush=True)
"""


def test_move_time_is_a_whole_time_control(tmp_path):
    line, board = [sys.executable, "-c", RECORDING, tmp_path / "log", "Ee2n"], Board.standard()
    with AEIPlayer(line, move_time=20, options={"tcmax": 7}) as player:
        play_match(player, RandomPlayer(), 1, start=board, max_turns=1, time_control="30s/1/50/2/1")
        player.choose([board])
        player.analyse(board, time=40)
        player.analyse(board)
    timed, own, longer, again = map(eval, (tmp_path / "log").read_text().splitlines())
    assert (timed["greserve"], timed["tctotal"]) == (60, 3600)
    assert own == again == dict.fromkeys(timed, 0) | {"tcmove": 20, "tcturntime": 20, "tcmax": 7}
    assert (longer["tcmove"], longer["tcturntime"], longer["greserve"]) == (40, 40, 0)


def test_an_engine_is_not_charged_for_starting_a_game(tmp_path, monkeypatch):
    def ask(process, lines, *rest, ask=Process.ask):
        lost[0] += 1000 * ("newgame" in lines)
        return ask(process, lines, *rest)

    lost, monotonic = [0], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + lost[0])
    monkeypatch.setattr(Process, "ask", ask)
    options = {"start": Board.standard(), "max_turns": 1, "time_control": "30s/0"}
    with AEIPlayer([sys.executable, "-c", RECORDING, tmp_path / "log", "Ee2n"]) as player:
        (game,) = play_match(player, RandomPlayer(), 1, **options).games
    assert (lost[0], game.outcome.termination) == (1000, "score")


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["-c", "key = 'secret'"], ""),
        (["secret/bot.py", "--api-key=secret"], " bot.py"),
        (["-m", "this", "secret"], " -m this"),
        ([], ""),
    ],
)
def test_the_name_leaves_out_arguments(arguments, shown):
    with AEIPlayer([sys.executable, *arguments], options={"key": "secret"}) as player:
        assert repr(player) == f"AEIPlayer('{Path(sys.executable).name}{shown}')"
