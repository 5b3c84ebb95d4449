"""examples/jax_mctx.py, in a process of its own: one that has started JAX cannot fork."""

import importlib.util
import json
import os
import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("mctx"), reason="needs mctx")

SCRIPT = """
import json
import numpy as np
import arimaa
import jax_mctx

player = jax_mctx.Mctx()
match = arimaa.play_match(player, arimaa.GreedyPlayer(), games=10, seed=0)

# To end the turn here would be a third repetition.
board = arimaa.Board.standard()
for move in ["Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s"]:
    board.play(move)
board.step(64 * 2 + 8 * 2 + 3)  # ed6n
unpacked = arimaa.BoardBatch.unpack(arimaa.BoardBatch(board).pack())[0]

def ends_turns(boards):
    logits = np.where(boards.action_mask(), 0, jax_mctx.ILLEGAL).astype(np.float32)
    logits[:, arimaa.END_TURN] += 20
    return logits, np.zeros(len(boards), np.float32)

jax_mctx.evaluate = ends_turns
actions = player.choose([board, unpacked], seed=0).tolist()
print(json.dumps({"score": match.score, "actions": actions, "legal": board.legal_actions()}))
"""


@pytest.fixture(scope="module")
def result():
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT],
        cwd=ROOT / "examples",
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
    )
    return json.loads(output)


def test_it_beats_greedy(result):
    assert result["score"] >= 0.7


def test_it_keeps_to_the_rule_of_repetition(result):
    with_history, without = result["actions"]
    assert with_history in result["legal"]
    assert without not in result["legal"]
