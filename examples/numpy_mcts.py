"""AlphaZero's tree search in NumPy, on many boards at once, as a player and for self-play.

    arimaa match examples/numpy_mcts.py:MCTS greedy --games 100 --seed 0
    python examples/numpy_mcts.py --out runs/mcts --games 16

It uses the built-in network. Change `MCTS.evaluate` to use your own.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import arimaa

Array = NDArray[Any]


class MCTS:
    def __init__(self, simulations: int = 24, cpuct: float = 1.0) -> None:
        self.simulations, self.cpuct = int(simulations), cpuct  # the command line gives text
        self.network = arimaa.Network.builtin()

    def evaluate(self, boards: arimaa.BoardBatch) -> tuple[Array, Array]:
        """Priors, and values for the side to move. A finished game has no priors."""
        live = boards.winner < 0
        priors = np.zeros((len(boards), arimaa.NUM_ACTIONS), np.float32)
        values = np.where(boards.winner == boards.to_move, 1.0, -1.0)
        logits, values[live] = self.network.evaluate(boards[live])  # -inf where illegal
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        priors[live] = odds / odds.sum(axis=1, keepdims=True)
        return priors, values

    def search(self, roots: arimaa.BoardBatch) -> Array:
        """The visits of each action at each root. No game may be over."""
        # The trees share one pool of nodes, in which simulation s of tree t makes node s * n + t.
        n, trees = len(roots), np.arange(len(roots))
        pool = roots[np.tile(trees, self.simulations + 1)]
        shape = len(pool), arimaa.NUM_ACTIONS
        child = np.full(shape, -1, np.int32)
        prior, visits, total = np.zeros((3, *shape), np.float32)
        # Values and totals are kept for gold. An edge is a step, so the sign does not alternate.
        value, sign = np.zeros((2, len(pool)), np.float32)

        def expand(nodes: Array, boards: arimaa.BoardBatch) -> None:
            pool[nodes] = boards
            sign[nodes] = 1 - 2 * boards.to_move
            prior[nodes], for_mover = self.evaluate(boards)
            value[nodes] = sign[nodes] * for_mover

        def select(nodes: Array) -> Array:
            """PUCT. The node's own value counts as a first visit to each of its edges."""
            count, chance = visits[nodes], prior[nodes]
            q = sign[nodes, None] * (total[nodes] + value[nodes, None]) / (count + 1)
            u = self.cpuct * chance * np.sqrt(count.sum(axis=1, keepdims=True) + 1) / (count + 1)
            actions: Array = np.where(chance > 0, q + u, -np.inf).argmax(axis=1)
            return actions

        expand(trees, roots)
        for simulation in range(1, self.simulations + 1):
            # Each tree descends to an edge without a child. A finished game never gets one.
            parents, actions = trees.copy(), np.zeros(n, int)
            path, descending = [], trees
            while len(descending):
                nodes = parents[descending]
                actions[descending] = edges = select(nodes)
                path.append((descending, nodes, edges))
                below = child[nodes, edges]
                descending = descending[below >= 0]
                parents[descending] = below[below >= 0]

            leaves, before = simulation * n + trees, pool[parents]
            live = before.winner < 0
            expand(leaves, before.step(actions, where=live))
            child[parents[live], actions[live]] = leaves[live]
            for tree, nodes, edges in path:
                visits[nodes, edges] += 1
                total[nodes, edges] += value[leaves[tree]]
        return visits[:n].copy()

    def choose(self, boards: Sequence[arimaa.Board], *, seed: object = None) -> Array:
        actions: Array = self.search(arimaa.BoardBatch(boards)).argmax(axis=1)
        return actions


def record(
    mcts: MCTS, out: str | None, games: int, max_turns: int = 200, seed: int | None = None
) -> arimaa.Dataset:
    """Plays games side by side, and stores them with the visit counts as the policy."""
    rng = np.random.default_rng(seed)
    boards = arimaa.BoardBatch([arimaa.Board()] * games)
    policies: list[list[Array]] = [[] for _ in range(games)]
    with arimaa.Writer(out) as writer:
        while len(boards):
            visits = mcts.search(boards).astype(float)
            policy = visits / visits.sum(axis=1, keepdims=True)
            boards = boards.step(rng.multinomial(1, policy).argmax(axis=1))
            for rows, row in zip(policies, policy, strict=True):
                rows.append(row)
            over = (boards.winner >= 0) | (boards.ply >= 2 + max_turns)  # 2 plies are set-ups
            for index in np.flatnonzero(over):
                writer.add(boards[index], policy=policies[index])
            boards, policies = boards[~over], [policies[i] for i in np.flatnonzero(~over)]
    return writer.dataset


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record self-play games of a NumPy MCTS.")
    parser.add_argument("--out", required=True, help="the dataset's folder")
    parser.add_argument("--games", type=int, default=16)
    parser.add_argument("--simulations", type=int, default=24)
    parser.add_argument("--seed", type=int)
    args = parser.parse_args()
    print(record(MCTS(args.simulations), args.out, args.games, seed=args.seed))
