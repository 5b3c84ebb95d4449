"""examples/flax_learner.py, in a process of its own: one that has started JAX cannot fork."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest
from helpers import ROOT

SCRIPT = """
import json, shutil, sys
import arimaa
from flax_learner import FlaxLearner

def train(out, **options):
    settings = {"batch_size": 32, "max_round_rows": 400, "max_rating_games": 0, "max_turns": 20}
    config = arimaa.TrainConfig(**settings, warm_up_rows=1, simulations=1)
    return arimaa.train(out, network=FlaxLearner(), games=50, seed=0, config=config, **options)

run, copy = sys.argv[1:]
trained = train(run, callback=lambda figures: figures["round"] == 1 and shutil.copytree(run, copy))
train(copy, resume=True)
held_out = arimaa.self_play(games=4, simulations=0, seed=0, max_turns=30)
learners = FlaxLearner(), trained
print(json.dumps([arimaa.validate(x.evaluate, held_out, pad=True).policy_loss for x in learners]))
"""


@pytest.mark.skipif(not importlib.util.find_spec("flax"), reason="needs flax")
def test_it_learns_plays_and_resumes_exactly(tmp_path):
    run, copy = tmp_path / "run", tmp_path / "copy"
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT, run, copy],
        cwd=ROOT / "examples",
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
    )
    before, after = json.loads(output)
    assert after < before - 0.05
    assert ",self," in (run / "rounds.csv").read_text()
    assert (run / "network.bin").read_bytes() == (copy / "network.bin").read_bytes()
