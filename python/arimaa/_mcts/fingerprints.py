"""Fingerprints of evaluators and searches, by which a job knows its own results."""

from __future__ import annotations

import functools
import random
from dataclasses import replace

import numpy as np

from arimaa import _core
from arimaa._base.resuming import DEFAULT_PARAMS, RELEASE, Fingerprint, difference
from arimaa._base.types import NUM_ACTIONS
from arimaa._core import Board
from arimaa._evaluators.evaluators import AnyEvaluator, NativeNetwork, evaluator_name
from arimaa._mcts.options import Options, default_params
from arimaa._mcts.search import StepSearch

# The planes of pushes, pulls, each number of steps used, set-ups and repetitions.
_PROBED_PLANES = 14, 15, 17, 18, 19, 20, 21, 23
_PROBES_PER_PLANE = 6
_MIN_PROBABILITY = 1e-9


@functools.cache
def probes() -> tuple[Board, ...]:
    """Varied positions from random games. Files hold outputs for these, so they never change."""
    draw, boards = random.Random(0).random, list[Board]()
    for game in range(8):
        board = Board.standard() if game % 2 else Board()
        for move in ("e2n", "e7s", "e3s", "e6n") if game % 2 else ():
            board.play(move)
        while actions := sorted(board.legal_actions()):
            boards.append(board.copy())
            board.step(actions[int(draw() * len(actions))])
    has_plane = _core.to_numpy(boards, np.bool_).max(axis=(2, 3))
    parts = (
        np.array_split(has_plane[:, p].nonzero()[0], _PROBES_PER_PLANE) for p in _PROBED_PLANES
    )
    return tuple(boards[part[len(part) // 2]] for of_plane in parts for part in of_plane)


def _outputs(evaluate: AnyEvaluator, options: Options) -> Fingerprint:
    """Each probe's value and a projection of its centred logits, and each action's mean logit."""
    plain = replace(options, simulations=0, algorithm="gumbel", teacher=None, threads=1)
    found = StepSearch(probes(), evaluate, plain, 1.0, 0).result()
    is_legal = np.array([board.action_mask() for board in probes()])
    logits = np.log(np.maximum(found.policy, _MIN_PROBABILITY, dtype=np.float64))
    centred = is_legal * (logits - logits.mean(axis=1, keepdims=True, where=is_legal))
    policy = centred @ np.cos(np.arange(NUM_ACTIONS)) / np.sqrt(is_legal.sum(axis=1))
    is_probed = is_legal.any(axis=0)
    by_action = centred[:, is_probed].mean(axis=0, where=is_legal[:, is_probed])
    outputs = {"evaluator values": found.value, "evaluator policy": np.append(policy, by_action)}
    return {name: [round(float(x), 4) for x in each] for name, each in outputs.items()}


def evaluator_fingerprint(evaluate: AnyEvaluator, options: Options) -> Fingerprint:
    """A Network's checksum, or a function's outputs. `options` give its observations' layout."""
    if isinstance(evaluate, NativeNetwork | None):
        return {"evaluator": evaluator_name(evaluate)}
    first, second = _outputs(evaluate, options), _outputs(evaluate, options)
    # An evaluator with random outputs is no function of the position.
    return {"evaluator": None} if difference(first, second) else first


def default_params_fingerprint() -> Fingerprint:
    return {DEFAULT_PARAMS: ",".join(f"{name}={x:g}" for name, x in default_params().items())}


def search_fingerprint(evaluate: AnyEvaluator, options: Options) -> Fingerprint:
    """The release, the evaluator, and those options of a search that decide its results."""
    found: Fingerprint = {
        RELEASE: _core.VERSION,
        "simulations": str(options.budget),
        "algorithm": repr(options.search_algorithm()),
    }
    if options.teacher:
        found |= default_params_fingerprint()
    return evaluator_fingerprint(evaluate, options) | found
