"""A hand-written bot: it scores every move with bitboards, and then looks at the replies.

    arimaa match examples/bot.py:Bot greedy --games 100 --seed 0

It needs NumPy 2, for `bitwise_count`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

import arimaa

SETUPS = (
    "Ra1 Rb1 Rc1 Dd1 De1 Rf1 Rg1 Rh1 Ra2 Hb2 Cc2 Md2 Ee2 Cf2 Hg2 Rh2",
    "ra8 rb8 rc8 dd8 de8 rf8 rg8 rh8 ra7 hb7 cc7 ed7 me7 cf7 hg7 rh7",
)
WIN = 1e6
WORTH = np.array([100, 150, 200, 320, 550, 1000])  # by Animal, from rabbit to elephant
# In a bitboard a1 is bit 0, h1 is bit 7 and h8 is bit 63.
CENTRE = np.uint64(0x00003C3C3C3C0000)
BESIDE_TRAPS = np.uint64(0x00245A24245A2400)
RANKS = np.array([0xFF << 8 * rank for rank in range(8)], np.uint64)
# The worth of a rabbit's rank, and of another piece's, counted from its own side.
RABBIT_RANKS = np.array([3, 0, 0, 2, 8, 25, 60, 0])
PIECE_RANKS = np.array([0, 4, 6, 6, 5, 4, 0, 0])


def strength(boards: arimaa.BoardBatch, color: arimaa.Color) -> NDArray[np.float64]:
    """What one side has on each board."""
    pieces = boards.bitboards()[:, 6 * color : 6 * color + 6]
    everyone = boards.bitboard(color)
    rabbits, elephant = pieces[:, arimaa.Animal.RABBIT], pieces[:, arimaa.Animal.ELEPHANT]
    ranks = RANKS if color == arimaa.Color.GOLD else RANKS[::-1]
    total: NDArray[np.float64] = (
        np.bitwise_count(pieces) @ WORTH
        + 20.0 * np.bitwise_count(elephant & CENTRE)
        + 8.0 * np.bitwise_count(everyone & BESIDE_TRAPS)
        + np.bitwise_count(rabbits[:, None] & ranks) @ RABBIT_RANKS
        + np.bitwise_count((everyone & ~rabbits)[:, None] & ranks) @ PIECE_RANKS
        - 6.0 * np.bitwise_count(boards.frozen(color))
    )
    return total


def danger(board: arimaa.Board) -> float:
    """The most that the side to move can take in this turn."""
    if board.can_goal():
        return WIN
    pieces = board.pieces()
    return max((float(WORTH[pieces[square].animal]) for square in board.captures()), default=0)


class Bot:
    """It looks at the replies to its best `candidates` moves, or to more if all allow a goal."""

    def __init__(self, candidates: int = 200) -> None:
        self.candidates = int(candidates)  # the command line gives text

    def play(
        self, board: arimaa.Board, *, clock: arimaa.Clock | None = None, seed: int | None = None
    ) -> arimaa.Move | str:
        if board.in_setup:
            return SETUPS[board.to_move]
        us, them = board.to_move, board.to_move.opponent
        moves, after = board.legal_moves(), board.successors()
        scores = strength(after, us) - strength(after, them)
        scores += np.random.default_rng(seed).random(len(after))  # breaks ties
        scores[after.winner == them] = -2 * WIN
        if (wins := np.flatnonzero(after.winner == us)).size:
            return moves[int(wins[0])]

        order = np.argsort(-scores)
        best, best_score = order[0], -np.inf
        for tried, index in enumerate(order, 1):
            # A reply can only lower a score, so no later move can be better.
            if scores[index] <= best_score:
                break
            score = scores[index] - danger(after[index])
            if score > best_score:
                best, best_score = index, score
            has_defence = best_score > -WIN / 2
            is_late = clock is not None and clock.budget == 0
            if is_late or (has_defence and tried >= self.candidates):
                break
        return moves[int(best)]
