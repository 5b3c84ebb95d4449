"""Every instruction set gives the same answers."""

import os
import re
import subprocess
import sys

from helpers import command

from arimaa import _core

# The logits, values and moves of 1,000 positions, the planes of a batch, and a fit.
ANSWERS = """
import hashlib, arimaa, numpy as np
boards, network = arimaa.training_starts(1000, seed=0), arimaa.Network.builtin()
engine = arimaa.Engine(nodes=32, threads=1, params={"solver_boards": 0})
data = arimaa.self_play(games=20, start=boards, simulations=4, max_turns=30, seed=0)
fitted = arimaa.Network(0, width=224)
fitted.fit(data, epochs=1, seed=0, threads=1)
answers = [
    *network.evaluate(boards),
    engine.choose(boards, seed=0),
    [len(board.legal_moves()) for board in boards[:100]],
    *arimaa.VecEnv(1000, start=boards).reset(),
    *fitted.evaluate(boards),
]
print(arimaa._core.SIMD, [hashlib.sha256(np.asarray(each).data).hexdigest() for each in answers])
"""


def with_level(name):
    return os.environ | {"ARIMAA_SIMD": name}


def available_levels():
    refusal = command("--version", env=with_level("mmx"))
    assert refusal.returncode == 1
    found = re.search('ARIMAA_SIMD is "mmx", but this processor has only (.+)', refusal.stderr)
    return found[1].split(", ")


def test_the_version_names_the_level_in_use():
    levels = available_levels()
    assert levels[0] == "portable"
    for given, used in [("", levels[-1]), ("Portable", "portable")]:
        printed = command("--version", env=with_level(given)).stdout
        assert printed == f"arimaa {_core.VERSION} ({used})\n"


def test_all_levels_agree():
    answers = set()
    for level in available_levels():
        line = [sys.executable, "-c", ANSWERS]
        used, rest = subprocess.check_output(line, env=with_level(level), text=True).split(" ", 1)
        assert used == level
        answers.add(rest)
    assert len(answers) == 1
