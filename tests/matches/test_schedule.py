import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from helpers import is_running, position, zeros
from in_process import command
from stand_ins import Counting, as_match, as_tournament

import arimaa
from arimaa import (
    RandomPlayer,
    SearchPlayer,
    play_match,
    read_games,
)
from arimaa._base.resuming import AppendedFile
from arimaa._matches.live_game import LiveGame
from arimaa._players.clock import GameClock, TimeControl, start_turn


def test_engines_play_the_same_games_in_threads():
    def games(concurrency):
        engine = arimaa.Engine(nodes=40)
        return play_match(engine, Counting(), 6, seed=0, max_turns=8, concurrency=concurrency).games

    assert games(3) == games(None)
    before = threading.active_count()
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        play_match(arimaa.Engine(time=1000), RandomPlayer(), 6, concurrency=2)
    assert threading.active_count() == before


RECORDING = """
import os, sys, time, arimaa
log, board = open(f"{sys.argv[1]}/{os.getpid()}", "w", buffering=1), None
for line in sys.stdin:
    log.write(line)
    kind, _, rest = line.strip().partition(" ")
    if kind == "newgame": board = arimaa.Board()
    if kind == "makemove": board.play(rest)
    if kind == "go": time.sleep(float(sys.argv[2])); print("bestmove", board.legal_moves()[0])
    print({"aei": "aeiok", "isready": "readyok"}.get(kind, ""), flush=True)
"""


@pytest.mark.parametrize("concurrency", [None, 2])
def test_an_outside_engine_plays_one_game_at_a_time(tmp_path, concurrency):
    options = {"max_turns": 6, "time_control": "30s/1", "concurrency": concurrency}
    with arimaa.AEIPlayer([sys.executable, "-c", RECORDING, tmp_path, "0"]) as player:
        match = play_match(player, RandomPlayer(), 4, **options)
    logs = [text for file in tmp_path.iterdir() if (text := file.read_text()).startswith("aei")]
    assert {game.outcome.termination for game in match.games} == {"score"}
    assert len(logs) == (concurrency or 1)
    counts = ["".join(logs).count(f"\n{word}") for word in ("newgame", "go", "makemove")]
    assert counts == [4, 12, 2 * 6 + 2 * 7]
    assert all("setoption name tcmove value 30\n" in log for log in logs)
    # One copy of the engine may have played only silver.
    assert all("setoption name sreserve value 60\n" in log for log in logs)
    assert "".join(logs).count("setoption name greserve value 60\n") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_no_engine_outlives_us(tmp_path, name):
    (script := tmp_path / "engine.py").write_text(RECORDING)
    (logs := tmp_path / "logs").mkdir()
    line = ["match", f"aei:{sys.executable} {script} {logs} 200", "random", "--concurrency", "2"]
    process = subprocess.Popen([sys.executable, "-m", "arimaa", *line, "--move-time", "200"])
    while sum("\ngo" in file.read_text() for file in logs.iterdir()) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.Signals[name])
    process.wait(20)
    deadline = time.monotonic() + 20
    while any(map(is_running, os.listdir(logs))) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(map(is_running, os.listdir(logs)))


@pytest.mark.parametrize("concurrency", [1, 2])
def test_an_engine_that_never_shakes_hands_is_an_error(concurrency):
    failed = command(
        "match", f"aei:{sys.executable} -c pass", "random", "--concurrency", concurrency
    )
    assert failed.returncode == 1
    assert "does not speak AEI" in failed.stderr
    assert "Elo" not in failed.stdout


def test_an_engine_with_swapped_colours_is_told_its_own_reserve(tmp_path, monkeypatch):
    told, player = [], arimaa.AEIPlayer([sys.executable, "-c", RECORDING, tmp_path, "0"])
    board = position("Ed4 ed7", "s")
    answer = board.swapped().legal_moves()[0], {}
    monkeypatch.setattr(player, "_think", lambda b, given, _: (told.append(given), answer)[1])
    with player:
        player.play(board, clock=start_turn(GameClock(TimeControl.parse("1s/9s"), (3, 7)), 1))
    assert (told[0]["greserve"], told[0]["sreserve"]) == (7, 3)


@pytest.fixture
def options(tmp_path):
    return {"seed": 0, "max_turns": 2, "out": tmp_path / "games.pgn"}


@pytest.mark.parametrize("play", [as_match, as_tournament])
def test_a_long_match_never_has_much_work_unsaved(monkeypatch, options, play):
    """Work is counted in actions, of which each of these games has about as many as the next."""
    actions, saved = [0], []

    def act(contest, action, act=LiveGame.act):
        actions[0] += 1
        act(contest, action)

    def add(*arguments, add=AppendedFile.append):
        add(*arguments)
        saved.append(actions[0])
        if len(saved) == 200:
            raise KeyboardInterrupt

    monkeypatch.setattr(LiveGame, "act", act)
    monkeypatch.setattr(AppendedFile, "append", add)
    with pytest.raises(KeyboardInterrupt):
        play(RandomPlayer(), 2000, **options | {"max_turns": 10})
    unsaved = np.array(saved) / 40 - np.arange(200)
    assert (unsaved[0] <= 10, unsaved.max() <= 35) == (True, True)
    assert len(list(read_games(options["out"]))) == 200


def test_a_python_evaluator_soon_gets_full_batches_and_the_same_games(options):
    sizes = []

    def evaluate(planes):
        sizes.append(len(planes))
        return zeros(planes)

    player = SearchPlayer(evaluate, 0, cache_size=0)
    match = as_match(player, 1200, seed=0, max_turns=4)
    assert (sizes[0] <= 10, max(sizes) > 192) == (True, True)
    assert np.average(sizes, weights=sizes) > 128
    again = as_match(player, 1200, **options | {"max_turns": 4})
    assert [game.moves for game in again.games] == [game.moves for game in match.games]
