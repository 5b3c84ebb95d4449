import pytest
from in_process import command

import arimaa
from arimaa import (
    read_games,
)


def test_the_command_resumes_and_replaces_nothing(tmp_path):
    line = ["match", "random", "random", "--max-turns", 1, "--games"]
    command(*line, 2, "--out", out := tmp_path / "a.pgn")
    assert f"2 of the games were in {out} already" in command(*line, 4, "--out", out).stdout
    assert command(*line, 2, "--pgn", out).returncode == 2
    assert len(list(read_games(out))) == 4


def test_the_match_command(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text("import arimaa\ndef make(n): return arimaa.SearchPlayer(simulations=int(n))")
    shown = command(
        "match", f"{script}:make:3", "random", "--games", 4, "--out", tmp_path / "a.pgn"
    )
    assert "SearchPlayer(simulations=3) against RandomPlayer(): 4-0" in shown.stdout
    winners = {g.tags["Round"]: g.outcome.winner for g in arimaa.read_games(tmp_path / "a.pgn")}
    assert winners == {"1": 0, "2": 1, "3": 0, "4": 1}
    assert "'best' is not a player" in command("match", "best", "random").stderr


FAILING = """
import arimaa

class Bot(arimaa.RandomPlayer):
    def __init__(self, fault):
        self.fault = {"raise": 1, "illegal": 2, "silver": 3}[fault] if fault else int(fault)

    def choose(self, boards, *, seed):
        if self.fault == 1 or (self.fault == 3 and any(board.to_move for board in boards)):
            raise ValueError("my s3cret")
        return [256] * len(boards) if self.fault == 2 else super().choose(boards, seed=seed)
"""


@pytest.mark.parametrize("kind", ["match", "tournament"])
@pytest.mark.parametrize(
    ("fault", "rounds", "reason"),
    [
        ("raise", "1234", "raised ValueError in choose, line 10"),
        ("silver", "24", "raised ValueError"),
        ("illegal", "1234", "chose an illegal action"),
    ],
)
def test_a_failing_player_forfeits(tmp_path, caplog, kind, fault, rounds, reason):
    (script := tmp_path / "bot.py").write_text(FAILING)
    terms = "--games", 4, "--max-turns", 4, "--out", (out := tmp_path / "a.pgn")
    assert reason in command(kind, f"{script}:Bot:{fault}", "random", *terms).stdout
    lost = [game for game in read_games(out) if game.outcome.termination == "forfeit"]
    assert sorted(game.tags["Round"] for game in lost) == list(rounds)
    assert all(game.outcome.winner == int(game.tags["Round"]) % 2 for game in lost)
    assert caplog.text.count('raise ValueError("my s3cret")') == (fault != "illegal")
    assert "s3cret" not in out.read_text()


def test_an_error_in_a_users_code_has_its_traceback(tmp_path):
    (script := tmp_path / "bot.py").write_text(FAILING)
    said = command("match", f"{script}:Bot:", "random").stderr
    assert ("Traceback" in said, 'bot.py", line 6' in said) == (True, True)
    assert "Traceback" not in command("match", f"{script}:Other", "random").stderr
