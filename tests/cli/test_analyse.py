import csv
import json
import re
import signal
import subprocess
import sys

import pytest
from helpers import played, position
from in_process import command
from stand_ins import random_game

import arimaa
from arimaa import (
    Board,
    Engine,
    Network,
    read_games,
)
from arimaa._cli.common import seconds
from arimaa._cli.main import main
from arimaa._reviews.verdicts import review

MIDDLE = played(Board.standard(), "Ee2n Ee3n Md2n Hb2n", "ed7s ed6s hg7s hb7s")


def test_the_command(tmp_path):
    (tmp_path / "a").write_text(str(MIDDLE))
    (tmp_path / "b").write_text(str(arimaa.Game.from_board(MIDDLE)))
    best = Engine(nodes=300).analyse(MIDDLE, lines=3).move
    for source in (tmp_path / "a", tmp_path / "b", f"3{MIDDLE.short()}"):
        shown = command("analyse", source, "--nodes", 300).stdout
        assert (shown.count("  3g "), f"3g {best}" in shown) == (3, True)
    assert "  2s " in command("analyse", tmp_path / "b", "--ply", 3, "--nodes", 9).stdout
    assert "has no position 9" in command("analyse", tmp_path / "b", "--ply", 9).stderr
    shown = command("match", "engine:9", "engine:0.001s", "--games", 1, "--max-turns", 2).stdout
    assert "Engine(nodes=9) against Engine(time=0.001)" in shown


@pytest.fixture
def job(tmp_path, capsys):
    """Runs `analyse --out` on three games, and gives its status and all that it said."""
    games = [random_game(4, seed) for seed in range(3)]
    games[2].annotations[2].comment = 'A } and\n1-0\n\n[AnalysisJob "x"]\n{ more'
    (tmp_path / "in").write_text("".join(game.pgn() for game in games), encoding="utf-8")

    def run(*changes, source="in", out="out"):
        line = [tmp_path / source, "--out", tmp_path / out, "--nodes", 20, *changes]
        return main(["analyse", *map(str, line)]), "".join(capsys.readouterr())

    return run


def test_a_file_cut_anywhere_resumes_to_the_same_file(job, tmp_path):
    assert job()[0] == 0
    whole = (out := tmp_path / "out").read_bytes()
    assert "3 of the games were in" in job()[1]
    ends = [found.end() for found in re.finditer(rb"\n\*", whole)]
    in_comment = whole.index(b"1-0") + 9
    for size in [*range(1, len(whole), 97), *ends, ends[1] - 1, ends[1] + 1, in_comment]:
        out.write_bytes(whole[:size] + b"\0" * (size % 2))
        status, said = job()
        assert (status, out.read_bytes()) == (0, whole), size
        earlier = sum(end <= size for end in ends)
        assert (f"{earlier} of the games were in" in said) == bool(earlier)


def test_another_job_is_refused_with_the_difference(job, tmp_path):
    job()
    (out := tmp_path / "out").write_bytes(torn := out.read_bytes()[:-20])
    Network(0).save(tmp_path / "net")
    (tmp_path / "other").write_bytes((tmp_path / "in").read_bytes().replace(b"\xa9 1", b"\xa9 7"))
    (tmp_path / "fewer").write_text(random_game(4).pgn(), encoding="utf-8")
    for (status, said), reason in [
        (job("--nodes", 21), "nodes 20, not 21"),
        (job("--time", 5), "time None, not 5"),
        (job("--network", tmp_path / "net"), "annotated games with evaluator"),
        (job(source="other"), "another input (game 2 differs)"),
        (job(source="fewer"), "more games than the input's 1"),
    ]:
        assert (status, reason in said, out.read_bytes()) == (1, True, torn), said


def test_a_file_that_is_not_its_own_is_refused_untouched(job, tmp_path):
    job()
    ours, games = (tmp_path / "out").read_bytes(), (tmp_path / "in").read_bytes()
    resaved = ours.replace(b'[Result "*"]\n', b"").replace(b"\n*\n", b"\n")
    one_resaved = resaved[: resaved.index(b"\n\n[Analysis")]
    unclosed = ours[:-3] + b"{my note\n*\n"
    for text in [b"notes", games, ours + b"notes", ours + games, resaved, one_resaved, unclosed]:
        (tmp_path / "out").write_bytes(text)
        status, said = job()
        assert (status, "choose another file" in said) == (1, True)
        assert (tmp_path / "out").read_bytes() == text
    (tmp_path / "out").unlink()
    assert "part of the input" in job(out="in")[1]
    assert "part of the input" in job(source=".")[1]
    assert (tmp_path / "in").read_bytes() == games


def test_its_own_output_is_an_input_like_any_other(job, tmp_path):
    job("--nodes", 5, out="weak")
    job(source="weak", out="again")
    job()
    again, fresh = (list(read_games(tmp_path / name)) for name in ("again", "out"))
    assert [game.annotations for game in again] == [game.annotations for game in fresh]


STALLING = """
import sys, time, arimaa
from arimaa._cli.main import main
annotate = arimaa.Engine.annotate
def stall(engine, game):
    if game.tags["Event"].endswith("1"):
        print(flush=True)
        time.sleep(200)
    return annotate(engine, game)
arimaa.Engine.annotate = stall
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_a_second_run_is_locked_out_and_a_kill_keeps_the_finished_games(job, tmp_path):
    line = ["analyse", tmp_path / "in", "--out", tmp_path / "out", "--nodes", "20"]
    with subprocess.Popen([sys.executable, "-c", STALLING, *line], stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        _, said = job()
        first.send_signal(signal.SIGKILL)
    assert "another process is adding annotated games" in said
    assert "1 of the games were in" in job()[1]
    job(out="whole")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_review_as_a_page(tmp_path):
    text = arimaa.Game.from_board(played(position("Ra6"), "Ra6n")).pgn()
    (game := tmp_path / "game.pgn").write_text(text)
    line = "analyse", game, "--nodes", 50, "--out", (out := tmp_path / "review.html")
    assert "Gold: accuracy 100%; 1 inaccuracy" in command(*line).stdout
    assert "Misses a goal: Ra6n Ra7n." in (page := out.read_text("utf-8"))
    assert (f"{out} exists" in command(*line).stderr, out.read_text("utf-8")) == (True, page)
    game.write_text(f"{text}\n{text}")
    assert "a page holds one game, and the input has 2" in command(*line).stderr


@pytest.fixture
def games(tmp_path):
    """A game that is thrown away twice, under an awkward name, and one that is over at once."""
    board = played(position("Rb6 ra3"), "Rh1w", "rh8w", "Rb6n Rb7n")
    first = arimaa.Game.from_board(board, {"Gold": "=Ann\x1b[2J", "Silver": "Bob"})
    short = arimaa.Game.from_board(played(position("Rb7"), "Rb7n"), {"id": "77"})
    (tmp_path / "games.pgn").write_text(f"{first.pgn()}\n{short.pgn()}")
    return tmp_path / "games.pgn"


def test_the_table(games):
    shown = command("analyze", games, "--nodes", 50).stdout
    rows = [" ".join(row.split()) for row in shown.splitlines()]
    assert rows[:4] == [
        r"Game 1: =Ann\x1b[2J against Bob",
        f"Reviewed by arimaa {arimaa.__version__} (50 nodes). Values are for gold, from -1 to +1.",
        "",
        "2g Rh1w -1.00 ?? blunder",
    ]
    assert {
        "Misses a goal: Rb6n Rb7n. Allows a goal: ra3s ra2s.",
        "Better: 2g Rb6n Rb7n",
        "Refutation: 2g Rh1w 2s ra3s ra2s",
        "Before 2g After 2g",
        "1| . . . . . . . R | 1| . . . . . . R . |",
        "Result: gold wins (goal).",
        "Gold: accuracy 0%; 1 blunder; turning point 2g, from +1.00 to -1.00 for gold.",
        "Game 77",
    } <= set(rows)
    assert "[%" not in shown


def test_json_and_csv(games, tmp_path):
    for name in ("a.json", "a.CSV"):
        line = "analyse", games, "--nodes", 50, "--out", tmp_path / name
        assert "has 2 reviews" in command(*line).stdout
        written = (tmp_path / name).read_text()
        assert ("exists" in command(*line).stderr, (tmp_path / name).read_text()) == (True, written)
        assert command(*line[:4], "--format", name[2:].lower()).stdout == written
    first, second = json.loads((tmp_path / "a.json").read_text())
    assert (first["silver"], first["result"], second["game"]) == ("Bob", "1-0", "77")
    assert first["summary"]["silver"] == {
        "accuracy": 0,
        "average_loss": 2,
        "blunders": 1,
        "mistakes": 0,
        "inaccuracies": 0,
        "turning_point": "2s",
    }
    with open(tmp_path / "a.CSV", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[0]["gold"][:5], rows[0]["refutation"]) == (
        4,
        "'=Ann",
        "Rh1w, ra3s ra2s",
    )
    for row, move in zip(rows, first["moves"] + second["moves"], strict=True):
        assert all(row[k] == (", ".join(x) if type(x) is list else str(x)) for k, x in move.items())


def test_json_is_whole_after_ctrl_c(games, tmp_path, monkeypatch):
    def once(game, *rest):
        if "id" in game.tags:
            raise KeyboardInterrupt
        return review(game, *rest)

    monkeypatch.setattr("arimaa._cli.analyse.review", once)
    assert command("analyse", games, "--nodes", 9, "--out", tmp_path / "a.json").returncode == 130
    assert len(json.loads((tmp_path / "a.json").read_text())) == 1


def test_a_short_game_does_not_end_the_run(games):
    games.write_text("\n".join(game.pgn() for game in [*read_games(games)][::-1]))
    done = command("analyse", games, "--ply", "3g", "--time", "10ms")
    assert (done.returncode, "3g Rb6n Rb7n" in done.stdout) == (0, True)
    assert re.match(r"Game 77\nSkipped: the game has no position 3g.*\n\nGame 2: ", done.stdout)
    assert "none of the games reaches" in command("analyse", games, "--ply", "9s").stderr
    assert 'a label such as "12g"' in command("analyse", games, "--ply", "soon").stderr


@pytest.mark.parametrize(("text", "time"), [("2", 2), ("1.5s", 1.5), ("250ms", 0.25), ("2 m", 120)])
def test_times_as_people_type_them(text, time):
    assert seconds(text) == time
    assert "invalid seconds value" in command("analyse", "-", "--time", f"{text}x").stderr


def test_puzzles_and_solve_take_what_people_type(games, tmp_path):
    kinds = "--kind", "Defense", "--kind", "win-in-two"
    assert command("puzzles", games, *kinds).stdout.startswith("position")
    (table := tmp_path / "a.tsv").write_text(
        f"position\tkind\n{position('Eb2 ra3').short()}\tdefense"
    )
    for player in ("engine", "engine:builtin"):
        assert (
            "time=0.02) solved 1 of 1" in command("solve", player, table, "--time", "20ms").stdout
        )
    assert "not for engine:50" in command("solve", "engine:50", table, "--time", 1).stderr
