import math
import sys
import time

import pytest
from helpers import hashed

import arimaa
from arimaa import Engine, RandomPlayer, SearchPlayer, play_match

SHORT = {"games": 4, "max_turns": 4, "seed": 0}
BUSY_ENGINE = """
import subprocess, sys
BUSY = "import time\\nwhile time.process_time() < 0.2: pass"
for line in sys.stdin:
    if line == "go\\n":
        subprocess.run([sys.executable, "-c", BUSY])
        print("info nodes 7\\nbestmove Ee2n", flush=True)
    print({"aei\\n": "aeiok", "isready\\n": "readyok"}.get(line, "info depth 1"), flush=True)
"""


class Idle(RandomPlayer):
    def choose(self, boards, *, seed=None):
        time.sleep(0.01)
        return super().choose(boards, seed=seed)


class Busy(RandomPlayer):
    seconds = 0

    def choose(self, boards, *, seed=None):
        began = time.process_time()
        while time.process_time() < began + 0.01:
            pass
        self.seconds += 0.01
        return super().choose(boards, seed=seed)


def test_seconds_are_the_processors():
    match = play_match(Idle(), busy := Busy(), **SHORT)
    assert match.seconds[0] < busy.seconds / 2
    assert busy.seconds <= match.seconds[1] < 2 * busy.seconds
    assert match.evaluations == (0, 0)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_evaluations_are_those_of_each_players_searches(concurrency):
    class Wrapper:
        count = 0

        def choose(self, boards, *, seed):
            found = arimaa.search(boards, hashed, simulations=3, seed=seed)
            self.count += found.evaluations.sum()
            return found.action

        def close(self):
            pass

    for other, low, high in [(Engine(nodes=50), 8 * 50, 8 * 74), (SearchPlayer(None, 0), 8, 32)]:
        match = play_match(wrapper := Wrapper(), other, concurrency=concurrency, **SHORT)
        assert match.evaluations[0] == wrapper.count > 0
        assert low <= match.evaluations[1] <= high
        assert match.seconds[1] > 0
        # Beside other threads' games, the time of a player's own threads cannot be told apart.
        assert math.isnan(match.seconds[0]) == (concurrency > 1 and isinstance(other, Engine))


def test_a_resumed_match_counts_the_stored_games(tmp_path):
    players, out = (Engine(nodes=20), SearchPlayer(None, 2)), tmp_path / "match.pgn"
    first = play_match(*players, out=out, **SHORT)
    again = play_match(*players[::-1], out=out, **SHORT)
    assert again.evaluations == first.evaluations[::-1]
    assert again.seconds == pytest.approx(first.seconds[::-1], abs=1e-5)
    out.write_text(out.read_text().replace("[WhiteSeconds", "[Other", 1))
    assert list(map(math.isnan, play_match(*players, out=out, **SHORT).seconds)) == [True, False]


def test_an_outside_engines_processes_count():
    with arimaa.AEIPlayer([sys.executable, "-c", BUSY_ENGINE], move_time=60) as engine:
        start = arimaa.Board.standard()
        match = play_match(engine, RandomPlayer(), 1, start=start, max_turns=1)
    assert (match.evaluations, 0.18 < match.seconds[0] < 1) == ((7, 0), True)
