"""SIGTERM and SIGHUP stop a command like Ctrl-C, and the library leaves their handlers alone."""

import signal
import subprocess
import sys

import pytest
from helpers import zeros

import arimaa
from arimaa import Dataset, Game, self_play

QUICK = {"simulations": 0, "max_turns": 6}
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals and file names")
# The command, which tells how many games have ended, and is signalled after the 88th.
SIGNALLED = """
import os, sys
from arimaa._cli.main import main
from arimaa._shards.shard_writer import ShardWriter
from arimaa._matches.match import Pairing
ended = []
for kind, name in [(ShardWriter, "add"), (Pairing, "_count")]:
    def counting(*arguments, original=getattr(kind, name)):
        ended.append(1)
        if len(ended) == 88:
            os.kill(os.getpid(), int(sys.argv[1]))
        original(*arguments)
    setattr(kind, name, counting)
status = main(sys.argv[2:])
print(len(ended))
sys.exit(status)
"""


@posix
@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("SIGTERM", "self-play --games 99999 --simulations 0 --out games"),
        ("SIGHUP", "self-play --games 99999 --simulations 0 --out games"),
        ("SIGTERM", "import many.pgn --out games"),
        ("SIGTERM", "train --out ."),
        ("SIGHUP", "match random random --games 999 --out games"),
        ("SIGTERM", "tournament a=random b=random --games 999 --out games"),
    ],
)
def test_a_signal_keeps_every_finished_game(tmp_path, name, job):
    (tmp_path / "many.pgn").write_text(Game.from_board(arimaa.Board.standard()).pgn() * 200)
    number = signal.Signals[name]
    line = [sys.executable, "-c", SIGNALLED, str(int(number)), *job.split()]
    finished = subprocess.run(
        line,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    games = tmp_path / "games"
    kept = Dataset(games).num_games if games.is_dir() else len(list(arimaa.read_games(games)))
    assert (finished.returncode, int(finished.stdout.split()[-1])) == (128 + number, kept)
    assert kept >= 88
    assert games.is_dir() or "%" in finished.stdout


@posix
def test_the_library_leaves_handlers_alone_and_the_command_heeds_nohup(tmp_path):
    def evaluate(planes):
        seen.add((signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)))
        return zeros(planes)

    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)
    seen = set()
    self_play(evaluate, 2, tmp_path / "a", **QUICK)
    assert seen == {before}
    job = ["self-play", "--games", "100", "--simulations", "0", "--out", tmp_path / "b"]
    line = ["nohup", sys.executable, "-c", SIGNALLED, str(int(signal.SIGHUP)), *job]
    assert subprocess.run(line, capture_output=True).returncode == 0
