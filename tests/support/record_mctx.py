"""Records what mctx's Gumbel search does on Arimaa positions, for test_search.py.

pip install mctx && python tests/support/record_mctx.py
"""

import json
from importlib.metadata import version

import jax
import mctx
import numpy as np
from helpers import ROOT, hashed, position, stepped

import arimaa


def evaluate(board):
    logits, values = hashed(board.to_numpy()[None])
    return np.where(board.action_mask(), logits, -1e30).astype(np.float32), values


def record(root, simulations, seed):
    boards = [root]

    def expand(parent, action):
        before = boards[int(parent[0])]
        board = before.copy()
        board.step(int(action[0]))
        # Our search passes through a forced action without evaluating it.
        while len(legal := board.legal_actions()) == 1:
            board.step(legal[0])
        assert not board.outcome()
        assert not board.goal_move(), "mctx knows nothing of proofs"
        boards.append(board)
        discount = np.float32([1 if board.to_move == before.to_move else -1])
        return *evaluate(board), discount, np.int32([len(boards) - 1])

    def recurrent(params, key, action, parent):
        shapes = (*evaluate(root), np.float32([0]), np.int32([0]))
        logits, value, discount, child = jax.experimental.io_callback(
            expand, shapes, parent, action
        )
        reward = 0 * discount
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), child

    logits, value = evaluate(root)
    output = mctx.gumbel_muzero_policy(
        None,
        jax.random.key(seed),
        mctx.RootFnOutput(prior_logits=logits, value=value, embedding=np.int32([0])),
        recurrent,
        simulations,
        invalid_actions=~root.action_mask()[None],
    )
    legal, summary = np.array(root.legal_actions()), output.search_tree.summary()
    return {
        "board": repr(root).split("'")[1] if root.steps_so_far is None else str(root),
        "simulations": simulations,
        "turns_reached": max(board.ply for board in boards) - root.ply,
        "noise": [float(f"{x:.8g}") for x in output.search_tree.extra_data.root_gumbel[0, legal]],
        "action": int(output.action[0]),
        "visits": summary.visit_counts[0, legal].astype(int).tolist(),
        "policy": [float(f"{x:.5g}") for x in output.action_weights[0, legal]],
        "value": float(summary.value[0]),
    }


def main():
    fight = "Ed4 dd5 Hc4 ce4 mb5 Ra1 ra8"
    roots = [
        arimaa.Board(),
        arimaa.Board.standard(),
        stepped(arimaa.Board.standard(), "Ee2n Ee3n Md2n"),
        position("Ca1 ca8"),
        position(fight),
        stepped(position(fight), "Ed4s"),
        stepped(position(fight, "s"), "mb5s mb4n mb5n"),
        stepped(position("Ed4 cd5 He5 Ra1 ra8"), "cd5n"),
    ]
    cases = [(root, simulations) for root in roots for simulations in (5, 32, 100)]
    trees = [record(arimaa.Board.parse(str(root)), n, seed) for seed, (root, n) in enumerate(cases)]
    lines = [json.dumps({"mctx": version("mctx"), **tree}) + "\n" for tree in trees]
    (ROOT / "tests" / "fixtures" / "mctx.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
