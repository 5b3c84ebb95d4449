"""Where the engine leaves its best move: its set-ups vary, and its lower levels overlook pieces."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base.errors import IllegalMoveError
from arimaa._base.types import Animal, Color, Piece, Seed
from arimaa._core import Board, Move
from arimaa._drawing.board import TRAPS
from arimaa._evaluators.evaluators import AnyEvaluator
from arimaa._mcts.options import Options
from arimaa._mcts.search import StepSearch

# How many candidate set-ups are drawn from the policy, and at what temperature.
_CANDIDATES = 32
_TEMPERATURE = 0.5
# Candidates whose value is within this of the best count as equally good.
_MARGIN = 0.02


class Level(NamedTuple):
    nodes: int
    # The chance that a piece is overlooked, for one turn.
    overlooked: float


# Level 1 is first. docs/strength.md has the matches that these were chosen by.
LEVELS = (
    Level(8, 0.7),
    Level(8, 0.55),
    Level(8, 0.4),
    Level(8, 0.27),
    Level(8, 0.165),
    Level(8, 0.075),
    Level(8, 0.028),
    Level(10, 0),
    Level(17, 0),
    Level(27, 0),
)
# The solver for wins in two would give a beginner's opponent a master's eye for them.
LEVEL_PARAMS = {"solver_boards": 0.0, "solver_boards_per_node": 0.0}


def _distance(a: str, b: str) -> int:
    return abs(ord(a[0]) - ord(b[0])) + abs(ord(a[1]) - ord(b[1]))


def _as_seen(board: Board, unseen: set[str]) -> Board | None:
    """The board without these pieces, if a game could go on from that."""
    pieces = {square: piece for square, piece in board.pieces().items() if square not in unseen}
    with suppress(ValueError):
        if not (seen := Board.from_pieces(pieces, board.to_move)).outcome():
            return seen
    return None


def _always_seen(board: Board, rng: random.Random) -> set[str | None]:
    """The pieces that have just moved, those at occupied traps, and a rabbit of each side."""
    pieces, last = board.pieces(), next(reversed(board.moves), None)
    seen = {step.target for step in last.steps} if last and not last.is_setup else set()
    for trap in TRAPS:
        seen |= {at for at in pieces if trap in pieces and _distance(at, trap) <= 1}
    for side in Color:
        seen.add(rng.choice([at for at in pieces if pieces[at] == Piece(side, Animal.RABBIT)]))
    return seen


def turn_overlooking(
    board: Board, share: float, seed: Seed, best_move: Callable[[Board], Move]
) -> list[int]:
    """The actions of the best move on the board without a random share of its pieces.

    So each move has a purpose, but may walk into a threat or miss a chance. If it turns out to be
    illegal, the overlooked piece nearest to its steps is noticed, and the search is made again.
    """
    rng, unseen = random.Random(_core.seed_key(seed)), set()
    if board.steps_so_far is None:
        unseen = {at for at in board.pieces() if rng.random() < share} - _always_seen(board, rng)
    while unseen and (seen := _as_seen(board, unseen)) is not None:
        actions = seen.move_to_actions(move := best_move(seen))
        with suppress(IllegalMoveError):
            return board.move_to_actions(board.actions_to_move(actions))
        squares = [step.target for step in move.steps if step.target]
        unseen.remove(min(sorted(unseen), key=lambda at: min(_distance(at, to) for to in squares)))
    return board.move_to_actions(best_move(board))


def draw_setup(board: Board, evaluate: AnyEvaluator, options: Options, seed: Seed) -> list[int]:
    """The actions that finish the mover's set-up: one of the candidates with the best values."""
    boards, placements = [board.copy() for _ in range(_CANDIDATES)], []
    for placed in range(board.steps_left):
        search = StepSearch(boards, evaluate, options, _TEMPERATURE, (seed, placed))
        actions = search.result().action
        placements.append(actions)
        for each, action in zip(boards, actions, strict=True):
            each.step(action)
    values = -StepSearch(boards, evaluate, options, 0.0, seed).result().value
    good = np.flatnonzero(values >= values.max() - _MARGIN)
    chosen = np.random.default_rng(_core.seed_key(seed)).choice(good)
    return [int(actions[chosen]) for actions in placements]
