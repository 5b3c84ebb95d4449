import csv
import hashlib
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arimaa

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared" / "data"
NO_SHARED_DATA = "the optional outside data in ../shared/data is absent"
# A recipe whose rounds and ratings take a few milliseconds.
SMALL_RUN = arimaa.TrainConfig(
    simulations=2,
    max_turns=10,
    max_round_rows=500,
    min_window_rows=2000,
    max_window_rows=2000,
    rating_simulations=2,
    max_rating_games=2,
    max_rating_seconds=0,
)
# Turns the ratings of such a run off, with the settings that would then be refused.
UNRATED = {"max_rating_games": 0, "rating_simulations": None, "max_rating_seconds": 1800}


def shared(name):
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED_DATA)
    return SHARED / name


def table(name):
    with shared(name).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def position(pieces, side="g", rabbits="Rh1 rh8"):
    """A board from placements such as "Ed4 rd5", with a rabbit each so that the game is on."""
    squares = [" "] * 64
    for letter, file, rank in f"{pieces} {rabbits}".split():
        squares[8 * (8 - int(rank)) + "abcdefgh".index(file)] = letter
    return arimaa.Board.parse(f"{side} [{''.join(squares)}]")


def action(board, step):
    """The number of a step such as "Ed4n" or "d4n", by the encoding's own definition."""
    if step == "pass":
        return 272
    file, rank, direction = step[-3:]
    gold = board.to_move == arimaa.Color.GOLD
    row = int(rank) - 1 if gold else 8 - int(rank)
    return 64 * ("nesw" if gold else "senw").index(direction) + 8 * row + "abcdefgh".index(file)


def stepped(board, steps):
    for step in steps.split():
        board.step(action(board, step))
    return board


def played(board, *moves):
    for move in moves:
        board.play(move)
    return board


def random_board(seed, most=300):
    """A random game stopped at a random moment, perhaps in set-up, mid-turn or at its end."""
    rng, board = random.Random(seed), arimaa.Board()
    for _ in range(rng.choice([rng.randrange(20), rng.randrange(most), rng.randrange(most)])):
        if board.outcome():
            break
        board.step(rng.choice(board.legal_actions()))
    return board


def zeros(observations):
    return np.zeros((len(observations), 273), np.float32), np.zeros(len(observations), np.float32)


_WEIGHTS = np.random.default_rng(0).integers(-8, 9, (24 * 64, 274)).astype(np.float32)


def network(observations):
    """Arbitrary but exact: sums of small integers do not depend on the batch."""
    out = observations.reshape(len(observations), -1).astype(np.float32) @ _WEIGHTS
    return out[:, :273] % 17 / 4, out[:, 273] % 17 / 8 - 1


def everything(data, **options):
    """All of a dataset's rows as one Batch, in stored order unless told otherwise."""
    options = {"shuffle": False, "mirror": False, "dtype": np.uint8} | options
    return arimaa.Batch(*map(np.concatenate, zip(*data.batches(1000, **options), strict=True)))


def texts(data):
    return sorted(map(str, data.games()))


def command(*arguments, **options):
    line = [sys.executable, "-m", "arimaa", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=120, **options)


def hashed(observations):
    """An evaluator with no two numbers alike, and the same on every machine."""
    digests = [
        hashlib.shake_128(row.astype(np.uint8).tobytes()).digest(548) for row in observations
    ]
    numbers = (
        np.frombuffer(b"".join(digests), "<u2").reshape(-1, 274).astype(np.float32) / 32768 - 1
    )
    return 3 * numbers[:, :273], numbers[:, 273]


_WRITER = """
import sys, arimaa
from arimaa._shards import storage
from arimaa._shards import shard_writer
shard_writer.SHARD_GAMES, publish = 4, storage.publish_shard
storage.publish_shard = lambda folder, name: (publish(folder, name), print(name, flush=True))
out, seed, games = sys.argv[1:]
arimaa.self_play(None, int(games), out, seed=int(seed), simulations=0, max_turns=6, batch_size=4)
"""


def start_writer(folder, seed, games=10**9):
    """A process that spends most of its time committing, and prints each shard once it has."""
    line = [sys.executable, "-c", _WRITER, str(folder), str(seed), str(games)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, text=True)


def named(data, fields, **options):
    """All of a dataset's rows as one dict, in stored order unless told otherwise."""
    options = {"shuffle": False, "mirror": False, "dtype": np.uint8} | options
    batches = list(data.arrays(1000, fields, **options))
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False
