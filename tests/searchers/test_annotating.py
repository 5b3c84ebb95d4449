"""Annotating a game again, the work that it takes, and `arimaa analyse --out`."""

import copy
import pickle
import random
import re
import signal
import subprocess
import sys

import pytest
from helpers import played, position

from arimaa import Analysis, Board, Dataset, Engine, Game, Network, read_games
from arimaa._cli.main import main
from arimaa._searchers.annotating import annotate


def random_game(plies, seed=0):
    """Without captures or rabbits' steps, so that it lasts."""
    rng, board = random.Random(seed), Board.standard()
    while board.ply < plies:
        board.play(quiet_move(board, rng))
    return Game.from_board(board, {"Event": f"caf\xe9 {seed}"})


def quiet_move(board, rng):
    while True:
        after = board.copy()
        while after.ply == board.ply:
            after.step(rng.choice(after.legal_actions()))
        if not re.search("[Rrx]", str(move := after.undo())):
            return move


def judge(value):
    """Stands in for an engine that gives the mover this value, so each move loses twice that."""

    def analyse(board):
        rng, after = random.Random(f"{value} {board.ply}"), board.copy()
        line = tuple(after.play(quiet_move(after, rng)) for _ in range(2))
        return Analysis(board, line, value, None, 1, 8, 0.0)

    return analyse


def annotated(game, value):
    """The better move keeps its value, so it passes the test a turn deeper."""
    boards = [game.board(ply) for ply in range(len(game.moves) + 1)]
    return annotate(game, lambda b: judge(value if b in boards else -value)(b), False)


GAME = random_game(6)
WAYS = {
    "memory": lambda game: game,
    "pgn": lambda game: Game.parse(game.pgn().replace('[Result "*"]\n', "").removesuffix("*\n")),
    "pickle": lambda game: pickle.loads(pickle.dumps(game)),
    "dataset": lambda game: next(Dataset.from_games(game).games()),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("value", [0, 0.2])
def test_annotating_again_replaces_the_engines_notes(way, value):
    weak = annotated(GAME, 0.4)
    assert [(n.mark, len(n.variations)) for n in weak.annotations[2:]] == [("??", 1)] * 4
    stored = WAYS[way](weak)
    assert annotated(stored, value) == annotated(GAME, value)
    assert stored == weak


@pytest.mark.parametrize("way", WAYS)
def test_a_persons_edits_stay(way):
    game = annotated(random_game(10), 0.4)
    notes = game.annotations
    notes[2].mark, notes[3].value, notes[4].comment = "?", 0.5, "Written over."
    notes[5].variations[0].annotations[6].comment = "Why?"
    notes[6].variations[0].annotations[6].mark = "??"
    board = (ours := notes[7].variations[0]).board()
    longer = Game.from_board(played(board, quiet_move(board, random.Random(0))))
    longer.annotations[7].comment, notes[7].variations = ours.annotations[7].comment, [longer]
    notes[8].variations[0].comment = "An introduction."
    notes[9].variations[0].annotations[9].value = 0.25
    again = annotated(WAYS[way](game), 0)
    for result in (again, annotated(annotated(again, 0.4), 0)):
        notes = result.annotations
        assert [note.mark for note in notes[2:]] == ["?"] + [""] * 7
        assert [note.value for note in notes[2:]] == [0, 0.5] + [0] * 6
        assert notes[4].comment.startswith("Written over. [%value")
        assert [len(note.variations) for note in notes[2:]] == [0] * 3 + [1] * 5
        lines = {ply: notes[ply].variations[0] for ply in range(5, 10)}
        assert (lines[5].annotations[6].comment, lines[6].annotations[6].mark) == ("Why?", "??")
        assert (lines[7].moves, lines[8].comment) == (longer.moves, "An introduction.")
        assert [line.annotations[ply].value for ply, line in lines.items()] == [None] * 4 + [0.25]


def test_a_persons_notes_stay_where_the_engine_agreed():
    game = copy.copy(GAME)
    better = annotated(GAME, 0.4).annotations[2].variations[0]
    note = game.annotations[2]
    note.mark, note.value, note.variations = "??", 0.4, [Game.from_board(better.board())]
    agreed = annotated(game, 0.4)
    assert agreed.annotations[2] == annotated(agreed, 0).annotations[2] == note


def test_of_unsigned_notes_only_a_whole_set_of_values_is_replaced():
    old = Game.parse(re.sub(r" \[%auto.*?\]", "", str(annotated(GAME, 0.4))))
    for before, after in zip(old.annotations[1:], annotated(old, 0).annotations[1:], strict=True):
        assert (after.value, after.mark, after.variations) == (0, before.mark, before.variations)


def test_the_engines_variations_read_back():
    game = Game.from_board(played(position("Ed4 mc4 Ha1 eh7"), "Ha1n", "eh7s"))
    found = Engine().annotate(game, nodes=300)
    assert re.search(r"\(\n[^)]*[cf][36]x", str(found))
    assert Game.parse(str(found)) == found
    assert Engine().annotate(Game.parse(str(found)), nodes=300) == found


class CountingRecord:
    """Counts the plies that a record replays or writes."""

    def __init__(self, record, work):
        self.record, self.work = record, work

    def __getattr__(self, name):
        return getattr(self.record, name)

    def __len__(self):
        return len(self.record)

    def board(self, ply):
        self.work.append(ply % (len(self) + 1))
        return self.record.board(ply)

    def text(self, first, end):
        self.work.append(end - first)
        return self.record.text(first, end)


def test_the_work_is_linear_in_the_games_length():
    def work(plies):
        game, done = random_game(plies), []
        boards = [game.board(ply) for ply in range(plies + 1)]
        game._record = CountingRecord(game._record, done)
        for _ in range(2):
            game = annotate(game, lambda b: judge(0.4 if b in boards else -0.4)(b), False)
            assert game.pgn().count("(") == plies - 2
        assert isinstance(game._record, CountingRecord)
        return sum(done)

    assert work(60) <= 3.1 * work(20)


def test_a_games_notes_do_not_depend_on_earlier_games():
    engine = Engine(nodes=200)
    engine.analyse(GAME.board(2), nodes=5000)
    assert engine.annotate(GAME) == Engine(nodes=200).annotate(GAME)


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
        (job("--network", tmp_path / "net"), "annotated with evaluator"),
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
        assert (status, "cannot be resumed" in said) == (1, True)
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
    assert "another process is adding games" in said
    assert "1 of the games were in" in job()[1]
    job(out="whole")
    assert (tmp_path / "out").read_bytes() == (tmp_path / "whole").read_bytes()
