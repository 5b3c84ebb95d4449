"""What a release promises: its names, its commands, pickles of its classes, and its files.

Run with a release installed, this writes its fixtures: python tests/support/interface.py FOLDER
"""

import argparse
import dataclasses
import enum
import hashlib
import importlib
import importlib.metadata
import inspect
import json
import lzma
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import arimaa

EXTRAS = ["gymnasium", "notebook", "onnx", "pettingzoo", "ray", "torch"]
_SPECIAL = {"__call__", "__contains__", "__enter__", "__exit__", "__getitem__", "__iter__"}
_SPECIAL |= {"__len__", "__next__", "__reversed__", "_repr_html_", "_repr_svg_"}


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in found
        if p.name != "self"
    ]


def members(cls):
    """Those that the package defines, whichever of its classes holds them."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("arimaa")]
    names = {name for base in ours for name in vars(base)}
    names |= set(getattr(cls, "__dataclass_fields__", ()))
    return sorted(name for name in names if not name.startswith("_") or name in _SPECIAL)


def names(module):
    """Each public name, with its parameters, its fields or its value."""
    found = {}
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, enum.EnumType):
            found |= {f"{name}.{m.name}": {"value": repr(m.value)} for m in value}
        elif isinstance(value, type):
            found[name] = {"parameters": parameters(value)}
            if issubclass(value, tuple):
                found[name]["fields"] = list(value._fields)
            for member in members(value):
                method = getattr(value, member, None)
                is_method = callable(method) and not isinstance(method, type)
                found[f"{name}.{member}"] = {"parameters": parameters(method)} if is_method else {}
        elif inspect.isroutine(value):
            found[name] = {"parameters": parameters(value)}
        else:
            is_data = isinstance(value, int | tuple | np.ndarray)
            found[name] = {"value": repr(np.asarray(value).tolist())} if is_data else {}
    return found


def commands():
    """Each command's arguments, by their flags or their place."""
    parsers = []

    def capture(parser, *_):
        parsers.append(parser)
        raise SystemExit

    (script,) = importlib.metadata.entry_points(group="console_scripts", name="arimaa")
    with mock.patch.object(argparse.ArgumentParser, "parse_args", capture):
        try:
            script.load()([])
        except SystemExit:
            (top,) = parsers
    (choices,) = (action.choices for action in top._actions if action.choices)
    found = {}
    for command, parser in {"": top, **choices}.items():
        places = iter(range(100))
        for action in parser._actions:
            for flag in action.option_strings or [f"#{next(places)}"]:
                found[f"{command} {flag}".strip()] = {
                    "default": repr(action.default),
                    "required": action.required,
                    "nargs": action.nargs,
                    "choices": sorted(action.choices or []),
                }
    return found


TERMS = {"seed": 0, "max_turns": 2}
# Gold misses a goal in each game.
GAMES = "\n".join(
    f"1g Ra6 Db7 C{file}2\n1s ca8 rc8 dc7\n2g C{file}2e {{mine}}\n2s rc8e\n" for file in "ad"
)


def players():
    return {"search": arimaa.SearchPlayer(Tilted(), 2), "random": arimaa.RandomPlayer()}


def plain_values():
    board = arimaa.Board.standard()
    move = board.play("Ee2n Ee3n")
    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=2)
    match = arimaa.play_match(arimaa.RandomPlayer(), arimaa.GreedyPlayer(), 2, seed=0, max_turns=2)
    engine = arimaa.AEIPlayer(["python", "-c", ""], move_time=2.5, options={"hash": 8})
    engine.close()
    env = arimaa.VecEnv(1, seed=0)
    search = {"batch_size": 7, "dtype": np.uint8, "cache_size": 9, "threads": 1}
    functions = [f for name in arimaa.__all__ if inspect.isroutine(f := getattr(arimaa, name))]
    puzzle = arimaa.Puzzle(arimaa.Board.parse("Ra6 Db7 ca8 rc8 dc7 Cd2 g"), "goal", "composed")
    metrics = arimaa.Metrics(2.5, 0.25, 0.5)
    return {
        "AEIPlayer": engine,
        "Analysis": arimaa.Engine(Tilted(), nodes=40).analyse(board, lines=2),
        "Animal": arimaa.Animal.CAMEL,
        "Annotation": arimaa.Annotation("bold [%value 0.25]", "!?", [match.games[1]]),
        "Batch": next(data.batches(1, seed=0, dtype=np.uint8)),
        "Board": board,
        "Color": arimaa.Color.SILVER,
        "Dataset": data,
        "DatasetError": arimaa.DatasetError("damaged"),
        "Engine": arimaa.Engine(),
        "Engine, called": arimaa.Engine(Tilted(), 9.0, 30, memory=8, batch_size=7, pad=True),
        "Engine, level": arimaa.Engine(level=2, params={"cpuct": 0.5}),
        "ForfeitError": arimaa.ForfeitError("tired", 3),
        "Game": match.games[0],
        "GreedyPlayer": arimaa.GreedyPlayer(),
        "Gumbel": arimaa.Gumbel(4),
        "IllegalMoveError": arimaa.IllegalMoveError("frozen"),
        "Losses": arimaa.Losses(2.5, 0.5),
        "Match": match,
        "Match, tested": arimaa.play_match(*players().values(), 4, sprt=(0, 50), **TERMS),
        "Metrics": metrics,
        "Move": move,
        "Outcome": board.score(),
        "ParseError": arimaa.ParseError("unclear", "a.txt", 4),
        "Piece": board["e4"],
        "PUCT": arimaa.PUCT(2.0, 0.5, 0.125),
        "Puzzle": puzzle,
        "PuzzleScore": arimaa.solve(arimaa.GreedyPlayer(), [puzzle]),
        "RandomPlayer": arimaa.RandomPlayer(),
        "SearchPlayer": arimaa.SearchPlayer(simulations=5),
        "SearchPlayer, padded": arimaa.SearchPlayer(
            Tilted(), 24, algorithm=arimaa.PUCT(2.0, 0.5, 0), pad=True, **search
        ),
        "SearchResult": arimaa.search(board, Tilted(), simulations=4, seed=0),
        "Step": move.steps[0],
        "Termination": arimaa.Termination.TIME,
        "TimeStep": env.reset(),
        "Tournament": arimaa.tournament(players(), 2, **TERMS),
        "TrainConfig": arimaa.TrainConfig(reuse=2, engine_params={"cpuct": 0.5}),
        "ValidatedLosses": arimaa.ValidatedLosses(2.5, 0.5, metrics),
        "VecEnv": env,
        "functions": functions,
        "picture": arimaa.Board().svg(size=10),
    }


class Tilted:
    """An evaluator that pickles, and notes what it is given."""

    def __call__(self, observations):
        self.given = observations.shape, observations.dtype.name
        values = observations[:, 0].sum((1, 2), dtype=np.float32) / 16
        return np.tile(np.arange(273) % 7 / 4, (len(observations), 1)), values


def extra_values():
    import torch

    import arimaa.gymnasium
    import arimaa.onnx
    import arimaa.pettingzoo
    import arimaa.torch

    start, greedy = arimaa.Board.standard(), arimaa.GreedyPlayer()
    envs = {
        "ArimaaEnv": arimaa.gymnasium.ArimaaEnv(greedy, color=0, start=start),
        "ArimaaVectorEnv": arimaa.gymnasium.ArimaaVectorEnv(2, color=0, start=start),
        "raw_env": arimaa.pettingzoo.raw_env(start=start, max_turns=9),
    }
    for name, env in envs.items():
        env.reset(seed=0)
        env.step([12, 12] if "Vector" in name else 12)
    data = arimaa.self_play(games=1, simulations=0, seed=0, max_turns=2)
    # It pickles as a path, which a test can fill only if it is relative.
    with mock.patch.object(arimaa.onnx.Evaluator, "_load"), mock.patch("os.path.abspath", str):
        model = arimaa.onnx.Evaluator("model.onnx", threads=1)
    return envs | {
        "onnx": model,
        "Batches, named": arimaa.torch.Batches(data, 3, ["action"], unroll=2, shuffle=False),
        "Batches": arimaa.torch.Batches(data, 5, seed=3, dtype=np.uint8),
        "Evaluator": arimaa.torch.Evaluator(torch.nn.Identity(), half=True),
        "ResNet": arimaa.torch.ResNet(1, 2),
    }


class First:
    """A user's own player."""

    def choose(self, boards, *, seed):
        return [board.legal_actions()[0] for board in boards]

    def close(self):
        pass


def patterned_network(**settings):
    """Its weights repeat, so that its file packs small. It cannot play."""
    learner = arimaa._core.Learner(arimaa.Network(0, width=64, **settings)._weights)
    state = learner.state()
    pattern = np.resize(np.arange(61, dtype=np.float32) * 23 % 61 - 30, len(state["weights"])) / 512
    learner.restore(state | {"weights": pattern, "average": pattern})
    network = arimaa.Network(0, width=64)
    network._weights = learner.weights()
    return network


def describe_network(network):
    rng, board, boards = np.random.RandomState(0), arimaa.Board(), []
    while not board.outcome():
        boards.append(board.copy())
        board.step(board.legal_actions()[rng.randint(len(board.legal_actions()))])
    logits, values = network.evaluate(boards)
    digest = hashlib.sha256(logits.tobytes()).hexdigest()
    return {"repr": repr(network), "logits": digest, "values": values[::8].tolist()}


def record_network(folder, **settings):
    folder.mkdir()
    (network := patterned_network(**settings)).save(file := folder / "network.safetensors")
    (folder / "network.safetensors.xz").write_bytes(lzma.compress(file.read_bytes()))
    file.unlink()
    (folder / "network.pickle.xz").write_bytes(lzma.compress(pickle.dumps(network)))
    (folder / "expected.json").write_text(json.dumps(describe_network(network), indent=1) + "\n")


def record_run(path, network):
    """Weights that learn next to nothing keep a run's files small when packed."""
    config = arimaa.TrainConfig(
        max_round_rows=20, simulations=2, max_turns=2, learning_rate=1e-9, warm_up_rows=0
    )
    config = dataclasses.replace(config, empty_starts=1e6)
    with tempfile.TemporaryDirectory() as run:
        for _ in range(2):
            arimaa.train(run, 0, network, threads=1, seed=7, config=config)
        shutil.make_archive(path, "xztar", run)


def record_files(folder):
    """What each job writes."""
    import arimaa.torch

    arimaa.play_match(*players().values(), 4, out=folder / "match.pgn", **TERMS)
    arimaa.play_match(First(), arimaa.Engine(nodes=8), 2, out=folder / "own-player.pgn", **TERMS)
    arimaa.tournament(players(), 2, out=folder / "tournament.pgn", **TERMS)
    data = arimaa.self_play(Tilted(), 2, folder / "self-play", simulations=2, **TERMS)
    data.reanalyse(Tilted(), folder / "reanalysis", simulations=2)
    record_network(folder / "network")
    record_run(folder / "run", patterned_network())
    record_run(folder / "module-run", arimaa.torch.ResNet(1, 2))
    (folder / "games.txt").write_text(GAMES)
    for name, *more in [("puzzles.tsv", "puzzles"), ("review.pgn", "analyse", "--nodes", "50")]:
        line = [*more, folder / "games.txt", "--out", folder / name]
        subprocess.run([sys.executable, "-m", "arimaa", *line], check=True)


def record(folder):
    modules = [arimaa, *(importlib.import_module(f"arimaa.{name}") for name in EXTRAS)]
    found = {module.__name__: names(module) for module in modules} | {"commands": commands()}
    lines = (
        json.dumps([part, name, promise]) + "\n"
        for part, promises in found.items()
        for name, promise in promises.items()
    )
    (folder / "interface.jsonl").write_text("".join(lines))
    (folder / "classes.pickle").write_bytes(pickle.dumps(plain_values()))
    (folder / "extras.pickle").write_bytes(pickle.dumps(extra_values()))
    record_files(folder)


if __name__ == "__main__":
    # Imported by its name, which is the one that the pickles must hold.
    importlib.import_module("interface").record(Path(sys.argv[1]))
