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
