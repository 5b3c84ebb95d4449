"""The engine's set-ups, which vary from game to game at no cost in strength."""

from __future__ import annotations

import numpy as np

from arimaa import _core
from arimaa._base.types import Seed
from arimaa._core import Board
from arimaa._searchers.evaluators import AnyEvaluator
from arimaa._searchers.options import Options
from arimaa._searchers.search import StepSearch

# So many set-ups are drawn from the policy, at this temperature.
_CANDIDATES = 32
_TEMPERATURE = 0.5
# Those whose value is within this of the best count as equally good.
_MARGIN = 0.02


def draw_setup(board: Board, evaluate: AnyEvaluator, options: Options, seed: Seed) -> list[int]:
    """The actions that finish the mover's set-up: one of the candidates with the best values."""
    boards, placements = [board.copy() for _ in range(_CANDIDATES)], []
    for placed in range(board.steps_left):
        actions = (
            StepSearch(boards, evaluate, options, _TEMPERATURE, (seed, placed)).result().action
        )
        placements.append(actions)
        for each, action in zip(boards, actions, strict=True):
            each.step(action)
    values = -StepSearch(boards, evaluate, options, 0.0, seed).result().value
    good = np.flatnonzero(values >= values.max() - _MARGIN)
    chosen = np.random.default_rng(_core.seed_key(seed)).choice(good)
    return [int(actions[chosen]) for actions in placements]
