"""What the cases of breadth.toml work on. It all comes from seeded self-play."""

from __future__ import annotations

import contextlib
import importlib
import io
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet

import arimaa
from arimaa._cli.main import main

SEED = 38
# Each input that is one expression. It is computed once, when a case first names it.
RECIPES: dict[str, Callable[[Any], object]] = {
    # Sizes, for cheap, costly and very costly items.
    "many": lambda s: 4096 if s.large else 1,
    "some": lambda s: 128 if s.large else 2,
    "few": lambda s: 16 if s.large else 2,
    "nodes": lambda s: 20_000 if s.large else 20,
    "network": lambda s: arimaa.Network(SEED, width=256 if s.large else 64),
    "network_file": lambda s: s.written(s.network.save),
    "torch": lambda s: importlib.import_module("torch"),
    "builtin": lambda s: arimaa.Network.builtin(),
    "engine": lambda s: arimaa.Engine(nodes=20),
    "greedy": lambda s: arimaa.GreedyPlayer(),
    "random": lambda s: arimaa.RandomPlayer(),
    "searcher": lambda s: arimaa.SearchPlayer(simulations=8, threads=1),
    "aei_command": lambda s: [sys.executable, "-m", "arimaa", "aei", "engine:20"],
    "remote": lambda s: arimaa.AEIPlayer(s.aei_command),
    # Games.
    "folder": lambda s: s.written(
        lambda out: arimaa.self_play(None, s.some, out, simulations=2, seed=SEED, progress=False)
    ),
    "data": lambda s: arimaa.Dataset(s.folder),
    "rows": lambda s: pyarrow.parquet.read_table(s.folder)[: s.many],
    "games": lambda s: list(s.data.games()),
    "explorer": lambda s: arimaa.Explorer(s.data, progress=False),
    "longest": lambda s: max(s.games, key=lambda game: len(game.moves)),
    "game": lambda s: s.longest if s.large else arimaa.Game.from_board(s.longest.board(4)),
    "pgn": lambda s: s.game.pgn(),
    "game_file": lambda s: s.file(s.pgn),
    "games_file": lambda s: s.file("\n".join(game.pgn() for game in s.games)),
    # Boards at the start of a turn: the first after set-up, or late ones with their histories.
    "positions": lambda s: [game.board(-4 if s.large else 2) for game in s.games[: s.few]],
    "turns": lambda s: [(board, board.legal_moves()[-1]) for board in s.positions],
    "moves": lambda s: [move for game in s.games[:2] for move in game.moves[2:]],
    "boards": lambda s: s.data.sample_boards(s.many, seed=SEED),
    "batch": lambda s: arimaa.BoardBatch(s.boards),
    "actions": lambda s: s.batch.action_mask().argmax(1),
    "planes": lambda s: arimaa.to_numpy(s.boards[: s.some]),
    "searched": lambda s: arimaa.Engine().analyse(s.games[0].board(10), nodes=s.nodes, tree=True),
    "puzzles": lambda s: [
        arimaa.Puzzle(board, "goal")
        for game in s.games
        if (board := game.board(len(game.moves) - 1)).can_goal()
    ],
    "solved": lambda s: arimaa.solve(s.random, s.puzzles, progress=False),
    "puzzles_file": lambda s: s.written(lambda out: arimaa.write_puzzles(s.puzzles, out)),
    "match": lambda s: arimaa.play_match(s.greedy, s.random, s.some, seed=SEED, progress=False),
    "league": lambda s: {f"p{number}": s.random for number in range(s.few)},
    "table": lambda s: arimaa.tournament(s.league, 2, seed=SEED, max_turns=4, progress=False),
    "config": lambda s: arimaa.TrainConfig(simulations=2, max_turns=20, warm_up_rows=0),
    "aei_session": lambda s: (
        "aei\nnewgame\n"
        + "".join(f"makemove {move}\nisready\n" for move in s.game.moves[:-1])
        + "go\nquit\n"
    ),
}


def flat(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An evaluator that costs next to nothing."""
    count = len(observations)
    return np.zeros((count, arimaa.NUM_ACTIONS), np.float32), np.zeros(count, np.float32)


def command(*arguments: object) -> None:
    """Runs a command in this process, so that the start of Python does not hide its cost."""
    output = io.TextIOWrapper(written := io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = main([str(argument) for argument in arguments])
    if status:
        raise RuntimeError(written.getvalue().decode())


def python(*arguments: str, stdin: str = "") -> None:
    line = [sys.executable, *arguments]
    subprocess.run(line, input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)


def fresh(value: object) -> Any:
    """A copy that shares nothing, by way of a pickle."""
    return pickle.loads(pickle.dumps(value))


def started(env: Any) -> Any:
    env.reset(seed=SEED)
    return env


HELPERS = flat, command, python, fresh, started


class Inputs:
    """The small or the large inputs."""

    def __init__(self, scratch: Path, *, large: bool) -> None:
        self.scratch, self.large = scratch, large

    def __getattr__(self, name: str) -> Any:
        if name not in RECIPES:
            raise AttributeError(name)
        setattr(self, name, RECIPES[name](self))
        return getattr(self, name)

    def close(self) -> None:
        if "remote" in vars(self):
            self.remote.close()

    def named_in(self, source: str) -> dict[str, Any]:
        """The inputs, public names and extras that some code uses."""
        for extra in re.findall(r"\barimaa\.\w+(?=\.)", source):
            importlib.import_module(extra)
        names = {"arimaa": arimaa, "np": np, "pickle": pickle}
        names |= {function.__name__: function for function in HELPERS}
        for name in set(re.findall(r"(?<![.\w'-])\w+\b(?!=)", source)):
            if name in RECIPES or name in vars(Inputs):
                names[name] = getattr(self, name)
            elif name in arimaa.__all__:
                names[name] = getattr(arimaa, name)
        return names

    def new_path(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "out"

    def written(self, write: Callable[[Path], object]) -> Path:
        write(path := self.new_path())
        return path

    def file(self, text: str) -> Path:
        return self.written(lambda path: path.write_text(text, encoding="utf-8"))

    @cached_property
    def env(self) -> arimaa.VecEnv:
        """Random games. The large one has run for so long that most have a finished game too."""
        env = arimaa.VecEnv(self.many, seed=SEED, threads=1)
        for _ in range(1000 if self.large else 40):
            env.step(env.sample())
        return env

    @cached_property
    def onnx_file(self) -> Path:
        """A model of one linear layer."""
        import onnx.parser

        model = onnx.parser.parse_model("""
            <ir_version: 8, opset_import: ["": 17]>
            linear (float[N, 24, 8, 8] planes) => (float[N, 273] logits, float[N] values) {
                shape = Constant <value_ints = [1536, 273]> ()
                weights = ConstantOfShape (shape)
                features = Flatten (planes)
                logits = MatMul (features, weights)
                values = ReduceMean <axes = [1], keepdims = 0> (logits)
            }""")
        return self.written(lambda path: path.write_bytes(model.SerializeToString()))
