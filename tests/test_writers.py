"""Each call and command that writes: with a foreign file in the way, killed, and resumed."""

import contextlib
import csv
import inspect
import io
import itertools
import os
import shutil
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import interface
import numpy as np
import pytest
from helpers import everything, hashed, position, zeros
from in_process import forked

import arimaa
from arimaa import Board, Dataset, GreedyPlayer, Network, RandomPlayer, SearchPlayer
from arimaa._cli.main import main

# Small shards and rounds, so that a kill falls between some of them.
SMALL = {
    "arimaa._shards.shard_writer.SHARD_GAMES": 1,
    "arimaa._data.reanalysis._LEAST_ROWS": 1,
    "arimaa._base.resuming._SYNC_SECONDS": 0,
}
START = position("Ed4 Cc2 ed7 cf7")


@dataclass
class Job:
    """`target` is the function or the command, and `arguments` lack only the path to write."""

    target: Callable | str
    arguments: dict
    # What the path holds, as a sorted list with an item for each piece of finished work.
    read: Callable
    # Files in the folder that are someone else's; None if the path is a file.
    foreign: tuple | None = None
    # For each argument that decides the results: another value, and the words of the refusal.
    refused: dict = field(default_factory=dict)
    # Other values of the rest. They add to what the path holds, or leave it as it is.
    accepted: dict = field(default_factory=dict)
    # What a second run after a kill must give: "the same" as an unbroken run, or "as many".
    resumes_to: str = "the same"
    # The kill comes at this call of fsync.
    killed_at: int = 5
    # A command's standard input.
    typed: str = ""

    def run(self, out, **changes):
        arguments = self.arguments | changes
        with contextlib.ExitStack() as stack:
            for name, value in SMALL.items():
                stack.enter_context(mock.patch(name, value))
            if callable(self.target):
                self.target(out=out, **arguments)
                return
            line = [self.target, "--out", out]
            for flag, value in arguments.items():
                values = [] if value is True else value if isinstance(value, list) else [value]
                line += [flag] * flag.startswith("--") + values
            said = stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
            stack.enter_context(mock.patch("sys.stdin", io.StringIO(self.typed)))
            if main(list(map(str, line))):
                raise ValueError(said.getvalue())

    def parameters(self):
        if isinstance(self.target, str):
            flags = (name.split() for name in interface.commands())
            names = {words[1] for words in flags if words[0] == self.target}
            return names - {"-h", "--help", "--out"}
        real = getattr(self.target, "stands_for", self.target)
        found = inspect.signature(real).parameters.values()
        return {p.name for p in found if p.kind != p.VAR_KEYWORD} - {"self", "out", "path"}


def stands_for(real):
    return lambda function: (setattr(function, "stands_for", real), function)[1]


def stored_games(out):
    games = list(Dataset(out, errors="skip").games()) if os.path.exists(out) else []
    return sorted(" ".join(map(str, game.moves)) for game in games)


def stored_targets(out):
    rows = everything(Dataset(out, errors="skip"))
    return sorted(rows.policy[rows.game_id == game].tobytes() for game in set(rows.game_id))


def whole_games(out):
    """Without a last one that the kill tore."""
    text = Path(out).read_text() if os.path.exists(out) else ""
    return sorted(str(game.moves) for game in arimaa.read_games(io.BytesIO(text.encode())))


def stored_moves(out):
    moves = next(arimaa.read_games(out)).moves if os.path.exists(out) else ()
    return [f"{ply} {move}" for ply, move in enumerate(moves)]


def games_of_run(out):
    return stored_games(Path(out) / "games")


def saved_network(out):
    return [repr(Network.load(out))] if os.path.exists(out) else []


def games(count=4):
    data = arimaa.self_play(zeros, count, simulations=0, seed=0, max_turns=3, start=START)
    return sorted(data.games(), key=lambda game: game.tags["index"])


@stands_for(Dataset.reanalyse)
def reanalyse(out, evaluate=hashed, **options):
    Dataset("source").reanalyse(evaluate, out, **{"simulations": 2, "batch_size": 1} | options)


@stands_for(arimaa.Writer)
def write(out):
    """A Writer is told what to add, so its user resumes it."""
    held = len(stored_games(out))
    with arimaa.Writer(out) as writer:
        for game in games()[held:]:
            writer.add(game, extra={"depth": np.ones(len(game.actions))})


@stands_for(Network.save)
def save(out):
    Network(0).save(out)


@stands_for(arimaa.write_puzzles)
def write_puzzles(out, puzzles):
    arimaa.write_puzzles(puzzles, out)


@stands_for(arimaa.Explorer.save)
def save_explorer(out, games):
    arimaa.Explorer(games).save(out)


def explored_games(out):
    found = arimaa.Explorer(out).games() if os.path.exists(out) else []
    return sorted(str(game.moves) for game, _ in found)


def stored_puzzles(out):
    return list(map(repr, arimaa.read_puzzles(out))) if os.path.exists(out) else []


PUZZLES = [arimaa.Puzzle(position(pieces), "goal", pieces) for pieces in ("Ra4", "Rb4")]
OTHER_GAMES = arimaa.self_play(games=1, simulations=0, seed=9, max_turns=2, threads=1)
RECIPE = {"max_round_rows": 50, "simulations": 2, "max_turns": 2, "max_rating_games": 2}
DATASET = ("notes.txt", "table.parquet", ".mine.tmp", "inner/a.parquet")
RUN = ("notes.txt", "curve.csv", "curve.svg", "state.json", "network.safetensors", "games/a")
TERMS = {
    "refused": {
        "seed": (1, "another seed"),
        "start": (Board.standard(), "other starting boards"),
        "max_turns": (3, "MaxTurns 2, not 3"),
        "time_control": ("9s", "TimeControl None, not 9s"),
    },
    "accepted": {"games": 6, "concurrency": 2, "progress": False, "resume": True},
}
TERM_FLAGS = {
    "refused": {
        "--seed": (1, "another seed"),
        "--start": ("start.txt", "other starting boards"),
        "--max-turns": (3, "MaxTurns 2, not 3"),
        "--time-control": ("9s", "TimeControl None, not 9s"),
    },
    "accepted": {"--games": 6, "--concurrency": 2, "--move-time": 2, "--resume": True},
}
SEARCHING = SearchPlayer(hashed, 2)
JOBS = {
    "self_play": Job(
        arimaa.self_play,
        {"evaluate": hashed, "games": 4, "simulations": 2, "seed": 0, "max_turns": 2},
        stored_games,
        DATASET,
        refused={
            "evaluate": (zeros, "other evaluator values"),
            "simulations": (3, "simulations 2, not 3"),
            "start": (START, "another start"),
            "max_turns": (3, "max_turns 2, not 3"),
            "temperature": (0.5, "temperature 1.0, not 0.5"),
            "algorithm": ("puct", "algorithm Gumbel"),
            "full_search_share": (0.5, "full_search_share 1.0, not 0.5"),
            "cheap_simulations": (1, "cheap_simulations 0, not 1"),
            "opponent": (RandomPlayer(), "opponent class unset, not RandomPlayer"),
            "names": (("a", "b"), "names None"),
            "resign": (-0.9, "resign None, not -0.9"),
            "played_out_share": (0.5, "played_out_share 0.1, not 0.5"),
        },
        accepted={"games": 6, "seed": 1, "batch_size": 2, "pad": True, "dtype": np.uint8}
        | {"channels_last": False, "cache_size": 0, "threads": 1, "progress": False}
        | {"resume": True},
    ),
    "arimaa self-play": Job(
        "self-play",
        {"--games": 4, "--simulations": 2, "--seed": 0, "--max-turns": 2},
        stored_games,
        DATASET,
        refused={
            "--network": ("other.safetensors", "evaluator Network"),
            "--simulations": (3, "simulations 2, not 3"),
            "--start": ("start.txt", "another start"),
            "--max-turns": (3, "max_turns 2, not 3"),
            "--resign": (-0.9, "resign None"),
            "--player": ("greedy", "simulations"),
        },
        accepted={"--games": 6, "--seed": 1, "--threads": 1, "--resume": True},
    ),
    "Dataset.from_games": Job(
        Dataset.from_games,
        {"games": games()},
        stored_games,
        DATASET,
        accepted={"games": games(6), "progress": False},
    ),
    "arimaa import": Job(
        "import",
        {"#0": "games.pgn"},
        stored_games,
        DATASET,
        accepted={"#0": "more.pgn", "--min-rating": 9, "--rated": True, "--players": "bots"}
        | {"--ending": "goal", "--strict": True},
    ),
    "Dataset.reanalyse": Job(
        reanalyse,
        {"temperature": 1},
        stored_targets,
        DATASET,
        refused={
            "evaluate": (zeros, "other evaluator values"),
            "simulations": (3, "simulations 2, not 3"),
            "algorithm": ("puct", "algorithm Gumbel"),
            "temperature": (0.5, "temperature 1.0, not 0.5"),
            "seed": (1, "seed 0, not 1"),
        },
        accepted={"progress": False, "batch_size": 4, "threads": 1, "resume": True}
        | {"pad": True, "dtype": "uint8", "channels_last": False, "cache_size": 0},
    ),
    "Writer": Job(write, {}, stored_games, DATASET),
    "Network.save": Job(save, {}, saved_network, killed_at=1),
    "train": Job(
        arimaa.train,
        {"games": 4, "seed": 0, "config": arimaa.TrainConfig(**RECIPE)},
        games_of_run,
        RUN,
        refused={
            "seed": (1, "seed 0, not 1"),
            "network": (Network(1), "another network"),
            "config": (arimaa.TrainConfig(**RECIPE, reuse=7), "reuse .*, not 7"),
            "mix": ((OTHER_GAMES, 0.5), "mixes in nothing, not 0.5 of"),
        },
        accepted={"games": 6, "minutes": 9, "threads": 2, "progress": False}
        | {"reconfigure": True, "callback": len, "resume": True, "validation": OTHER_GAMES},
        killed_at=10,
    ),
    "arimaa train": Job(
        "train",
        {"--games": 4, "--seed": 0, "--config": "recipe.toml"},
        games_of_run,
        RUN,
        refused={
            "--seed": (1, "seed 0, not 1"),
            "--from": ("builtin", "another network"),
            "--width": (32, "another network"),
            "--activation": ("screlu", "another network"),
            "--features": ("goals", "another network"),
            "--config": ("other.toml", "reuse .*, not 7"),
            "--set": ("reuse=7", "reuse .*, not 7"),
        },
        accepted={"--games": 6, "--minutes": 9, "--threads": 2, "--reconfigure": True},
        killed_at=10,
    ),
    "play_match": Job(
        arimaa.play_match,
        {"first": SEARCHING, "second": GreedyPlayer(), "games": 4, "seed": 0, "max_turns": 2},
        whole_games,
        refused=TERMS["refused"]
        | {
            "first": (SearchPlayer(zeros, 2), "other evaluator values"),
            "second": (RandomPlayer(), "games of .* against"),
            "names": (("a", "b"), "games of .* against"),
        },
        accepted=TERMS["accepted"] | {"sprt": (0, 50)},
        resumes_to="as many",
        killed_at=2,
    ),
    "arimaa match": Job(
        "match",
        {"#0": "engine:9", "#1": "greedy", "--names": ["a", "b"]}
        | {"--games": 4, "--seed": 0, "--max-turns": 2},
        whole_games,
        refused=TERM_FLAGS["refused"]
        | {
            "#0": ("engine:8", "a with nodes 9, not 8"),
            "#1": ("random", "b with class GreedyPlayer, not RandomPlayer"),
            "--names": (["a", "c"], "games of a against b"),
        },
        accepted=TERM_FLAGS["accepted"] | {"--sprt": [0, 50]},
        resumes_to="as many",
        killed_at=2,
    ),
    "tournament": Job(
        arimaa.tournament,
        {"players": {"a": SEARCHING, "b": GreedyPlayer()}, "games": 4, "seed": 0, "max_turns": 2},
        whole_games,
        refused=TERMS["refused"]
        | {
            "players": (
                {"a": SearchPlayer(hashed, 2, temperature=1), "b": GreedyPlayer()},
                "a with temperature 0, not 1",
            )
        },
        accepted=TERMS["accepted"] | {"gauntlet": "b", "anchor": "a"},
        resumes_to="as many",
        killed_at=2,
    ),
    "arimaa tournament": Job(
        "tournament",
        {"#0": ["a=search:2", "greedy"], "--games": 4, "--seed": 0, "--max-turns": 2},
        whole_games,
        refused=TERM_FLAGS["refused"]
        | {"#0": (["a=search:2:other.safetensors", "greedy"], "a with evaluator Network")},
        accepted=TERM_FLAGS["accepted"] | {"--gauntlet": "greedy", "--anchor": "a"},
        resumes_to="as many",
        killed_at=2,
    ),
    "annotate_games": Job(
        arimaa.annotate_games,
        {"engine": arimaa.Engine(nodes=5), "games": games()},
        whole_games,
        refused={
            "engine": (arimaa.Engine(nodes=6), "nodes 5, not 6"),
            "games": (games()[::-1], "another input"),
        },
        accepted={"games": games(6), "resume": True},
        killed_at=2,
    ),
    "arimaa analyse": Job(
        "analyse",
        {"#0": "games.pgn", "--nodes": 5},
        whole_games,
        refused={
            "#0": ("reversed.pgn", "another input"),
            "--nodes": (6, "nodes 5, not 6"),
            "--time": (9, "time None, not 9"),
            "--network": ("other.safetensors", "evaluator Network"),
            "--threads": (2, "threads 1, not 2"),
            "--ply": (1, "annotates whole games"),
            "--format": ("json", "exists"),
        },
        accepted={"#0": "more.pgn", "--lines": 1, "--resume": True},
        killed_at=2,
    ),
    "write_puzzles": Job(
        write_puzzles,
        {"puzzles": PUZZLES[:1]},
        stored_puzzles,
        refused={"puzzles": (PUZZLES[1:], "holds something else")},
        killed_at=1,
    ),
    "arimaa puzzles": Job(
        "puzzles",
        {"#0": "tactics.pgn"},
        stored_puzzles,
        refused={"#0": ("games.pgn", "other games"), "--kind": ("goal", "other kinds")},
        accepted={"#0": "more tactics.pgn"},
        killed_at=2,
    ),
    "arimaa play": Job(
        "play",
        {"--color": "silver", "--seed": 0},
        stored_moves,
        refused={
            "--color": ("gold", "color silver, not gold"),
            "--handicap": ("M", "handicap none, not M"),
            "--seed": (1, "seed 0, not 1"),
        },
        accepted={"--level": 1},
        resumes_to="as many",
        killed_at=3,
        typed="ok",
    ),
    "Explorer.save": Job(
        save_explorer,
        {"games": games()},
        explored_games,
        refused={"games": (games()[1:], "holds other games")},
        killed_at=1,
    ),
    "arimaa games": Job(
        "games",
        {"#0": "games.pgn"},
        explored_games,
        refused={
            "#0": ("reversed.pgn", "--overwrite"),
            "--player": ("nobody", "--overwrite"),
            "--pieces": ("Ma1", "--overwrite"),
            "--ply": (1, "needs a game"),
            "--moves": (True, "are for games"),
        },
        accepted={"--position": "start.txt", "--limit": 1, "--overwrite": True},
        killed_at=1,
    ),
    "arimaa export": Job(
        "export",
        {"#0": "source"},
        whole_games,
        refused={"#0": ("other source", "--overwrite"), "--format": ("pgn", "--overwrite")},
        accepted={"--skip-damaged": True, "--overwrite": True},
        killed_at=1,
    ),
}
each_job = pytest.mark.parametrize("name", JOBS)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    tactics = [arimaa.Game.from_board(position(f"Ra6 Db7 ca8 rc8 dc7 C{f}2")) for f in "abde"]
    files = {"games": games(), "more": games(6), "reversed": games()[::-1]}
    for name, some in (files | {"tactics": tactics[:3], "more tactics": tactics}).items():
        (folder / f"{name}.pgn").write_text("\n".join(game.pgn() for game in some))
    for name, settings in [("recipe", RECIPE), ("other", RECIPE | {"reuse": 7})]:
        (folder / f"{name}.toml").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
    (folder / "start.txt").write_text(str(START))
    Network(1).save(folder / "other.safetensors")
    with mock.patch("arimaa._shards.shard_writer.SHARD_GAMES", 1):
        Dataset.from_games(games(), folder / "source")
    Dataset.from_games(games()[2:], folder / "other source")
    return folder


@pytest.fixture(autouse=True)
def beside_inputs(inputs, monkeypatch):
    monkeypatch.chdir(inputs)


def contents(path):
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file: file.read_bytes() for file in files}


def test_the_table_has_every_writer_and_every_argument():
    commands = {f"arimaa {name.split()[0]}" for name in interface.commands() if "--out" in name}
    calls = {
        name
        for name, promise in interface.names(arimaa).items()
        if any(parameter[0] == "out" for parameter in promise.get("parameters") or [])
    }
    # For these, `out` is an array.
    calls -= {"to_numpy", "BoardBatch.to_numpy", "VecEnv.reset", "VecEnv.step"}
    commands.remove("arimaa analyze")  # another spelling
    assert commands | calls | {"Network.save", "Explorer.save", "write_puzzles"} == JOBS.keys()
    for name, job in JOBS.items():
        assert job.parameters() - {*job.refused, *job.accepted, "mirror"} == set(), name


@each_job
def test_a_foreign_file_survives(tmp_path, name):
    job = JOBS[name]
    for number, foreign in enumerate([None, *(job.foreign or ())]):
        out = tmp_path / str(number)
        (path := out / foreign if foreign else out).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("my notes\n")
        if foreign is None or (job.foreign is RUN and foreign != "notes.txt"):
            with pytest.raises((OSError, ValueError), match=str(out)):
                job.run(out)
            assert contents(out) == {path: b"my notes\n"}
        else:
            job.run(out)
            assert (path.read_text(), len(job.read(out)) > 0) == ("my notes\n", True)


@each_job
@pytest.mark.parametrize("ending", [".jsonl", ".XLSX", ".pgn.gz"])
def test_a_name_that_asks_for_another_format_is_refused(tmp_path, name, ending):
    with pytest.raises(
        ValueError, match=f"would be .*, not a .{ending.split('.')[-1].lower()} file"
    ):
        JOBS[name].run(tmp_path / f"out{ending}")
    assert list(tmp_path.iterdir()) == []


def run_until_killed(job, out):
    calls, fsync = itertools.count(1), os.fsync

    def fatal(file):
        if next(calls) == job.killed_at:
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(file)

    os.fsync = fatal
    job.run(out)


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
@each_job
def test_a_kill_loses_only_what_was_in_progress(tmp_path, name):
    job, out = JOBS[name], tmp_path / "killed"
    job.run(tmp_path / "unbroken")
    process = forked(lambda: run_until_killed(job, out))
    process.join()
    assert process.exitcode == -signal.SIGKILL
    kept, whole = job.read(out), job.read(tmp_path / "unbroken")
    # What is written in one piece is there whole or not at all.
    assert (0 < len(kept) <= len(whole)) if job.killed_at > 1 else kept == []
    job.run(out)
    resumed = job.read(out)
    assert set(kept) <= set(resumed)
    assert {
        "the same": resumed == whole,
        "as many": len(resumed) == len(whole),
    }[job.resumes_to]


@each_job
def test_a_changed_job_is_refused_by_name_or_keeps_what_is_there(tmp_path, name):
    job, out = JOBS[name], tmp_path / "first"
    job.run(out)
    files, first = contents(out), job.read(out)
    for argument, (value, words) in job.refused.items():
        with pytest.raises((OSError, ValueError), match=words):
            job.run(out, **{argument: value})
        assert contents(out) == files, argument
    repeats = [{}] + [{key: value} for key, value in job.accepted.items()]
    for number, changes in enumerate(repeats):
        (shutil.copy if out.is_file() else shutil.copytree)(out, copy := tmp_path / str(number))
        job.run(copy, **changes)
        now = job.read(copy)
        adds = {"games", "--games", "seed", "--seed", "#0"} & {*changes}
        assert set(first) < set(now) if adds else now == first, changes
        assert len(set(now)) == len(now), changes


def test_a_format_that_a_name_asks_for_is_written(tmp_path):
    JOBS["arimaa export"].run(tmp_path / "a.pgn")
    assert (tmp_path / "a.pgn").read_text().count("[Result ") == 4
    with pytest.raises(ValueError, match=r"would be move lists, not a \.pgn file"):
        JOBS["arimaa export"].run(tmp_path / "b.pgn", **{"--format": "moves"})
    for name in ("write_puzzles", "arimaa puzzles"):
        for _ in range(2):
            JOBS[name].run(out := tmp_path / f"{name}.csv")
        rows = list(csv.DictReader(out.read_text().splitlines()))
        assert [row["source"] for row in rows] == [each.source for each in arimaa.read_puzzles(out)]
        with pytest.raises(ValueError, match=r"end the name in \.tsv or \.csv"):
            JOBS[name].run(tmp_path / "p.html")
