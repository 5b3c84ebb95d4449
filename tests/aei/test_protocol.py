"""Agreement with AEI's specification, and with the controllers that come with it."""

import io
import re
import sys
import time

import pytest
from helpers import position
from pyrimaa.util import TimeControl as Reference

from arimaa import AEIPlayer, Board, Engine, RandomPlayer, _core, play_match
from arimaa._aei import info
from arimaa._aei.process import Process
from arimaa._aei.server import _Session
from arimaa._searchers.clock import TimeControl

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


@pytest.fixture
def now(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    clock = [0.0]
    return clock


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
        assert server.session._search.request.seconds[0] == 17
        now[0] += 3562
        assert server.session._clock().allot(1) == (1, 1)


def test_reserves_hold_until_a_new_game():
    server = Server(RandomPlayer())
    server.set(greserve=5, tcreserve=90)
    assert server.session._clock().reserves == (5, 90)
    server.send("newgame")
    assert server.session._clock().reserves == (90, 90)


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
    unfinished = info.lines(Engine(nodes=400).analyse(Board.standard()), is_final=False)
    assert unfinished[0] == "info depth 4+"


def test_the_first_rabbit_scores_a_hundred():
    def score(without):
        pieces = {s: str(p) for s, p in Board.standard().pieces().items() if str(s) != without}
        analysis = Engine(nodes=1000).analyse(Board.from_pieces(pieces, "gold"))
        return int(info.lines(analysis, is_final=True)[2].split()[2])

    swings = [(score(f"{file}8") - score(f"{file}1")) / 2 for file in "abcd"]
    assert sum(swings) / 4 == pytest.approx(100, abs=15)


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
    assert (engine._options.threads, made[1][2]) == (
        option.get("threads", 1),
        option.get("hash", 512) * 2**20,
    )


def test_a_hash_of_zero_is_the_engines_own_and_a_second_go_is_logged():
    server = Server(engine := Engine(time=600, memory=64))
    server.set(hash=1)
    server.set(hash=0)
    assert engine._memory == 64
    server.send(STANDARD, "go", "go", "stop")
    said = server.output.getvalue()
    assert (said.count("log Error: go came during a search"), said.count("bestmove")) == (1, 1)


@pytest.mark.parametrize(
    "text",
    ["15s/90s", "1:30/:45/50/2/1:30:15/4:30", "1h30/1d2h/100/0/60t", "0/5/0/0/8/1m30s", "2/2:"],
)
def test_time_controls_read_as_in_aei(text):
    theirs = Reference(text)
    assert TimeControl.parse(text) == (
        *(theirs.move, theirs.reserve, theirs.percent, theirs.max_reserve),
        *(theirs.time_limit, theirs.max_turntime, theirs.turn_limit),
    )


@pytest.mark.parametrize("text", ["1m30/1", "1:2:3/1", "1x/1"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(ValueError, match="not a time control"):
        TimeControl.parse(text)


class Clocked(Engine):
    """Takes a second for each turn, and notes its reserve."""

    def __init__(self, now):
        super().__init__(nodes=1)
        self.now, self.reserves = now, []

    def _turn(self, board, seed):
        self.reserves.append(self._clock.reserves[board.to_move])
        self.now[0] += 1
        return board.move_to_actions(board.goal_move() or board.legal_moves()[0])


@pytest.mark.parametrize(
    ("control", "reserves"), [("15s/90s", [90, 90, 104]), ("15s/90s/100/1", [90, 90, 60])]
)
def test_the_reserve_changes_only_after_the_set_ups(now, control, reserves):
    player = Clocked(now)
    play_match(player, RandomPlayer(), 1, start=Board(), max_turns=4, time_control=control, seed=0)
    assert player.reserves == reserves


def test_a_goal_after_the_games_time_does_not_count(now):
    options = {"start": position("Rb7 ee5 me4"), "time_control": "15s/0/100/0/0.5s"}
    (game,) = play_match(Clocked(now), RandomPlayer(), 1, **options).games
    assert (game.moves, game.outcome.winner, game.outcome.termination) == ((), 1, "score")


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
