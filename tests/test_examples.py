"""The example players of the guides. That of mctx is in extras/test_mctx_example.py."""

import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT, played, position

import arimaa

BOT, MCTS = ROOT / "examples" / "bot.py", ROOT / "examples" / "numpy_mcts.py"
needs_numpy_2 = pytest.mark.skipif(not hasattr(np, "bitwise_count"), reason="needs NumPy 2")


@pytest.fixture
def bot():
    return runpy.run_path(str(BOT))["Bot"]()


@pytest.fixture
def mcts():
    return runpy.run_path(str(MCTS))["MCTS"]()


@needs_numpy_2
def test_the_bot_beats_greedy(bot):
    match = arimaa.play_match(
        bot, arimaa.GreedyPlayer(), games=10, start=arimaa.Board(), max_turns=160, seed=0
    )
    assert match.score >= 0.7


@needs_numpy_2
def test_the_bot_takes_a_goal_and_stops_one(bot):
    board = position("Ra6 Ee4 ee6")
    assert played(board, bot.play(board, seed=0)).outcome().winner == arimaa.Color.GOLD
    board = position("Ee4 ee6 ra3")
    assert board.passed().can_goal()
    assert not played(board, bot.play(board, seed=0)).can_goal()


def test_the_mcts_beats_greedy(mcts):
    assert arimaa.play_match(mcts, arimaa.GreedyPlayer(), games=12, seed=0).score >= 0.75


def test_the_mcts_keeps_its_trees_apart_and_searches_past_the_end_of_a_game(mcts):
    goal = position("Ra7 Ee4 ee6")
    roots = arimaa.BoardBatch([arimaa.Board.standard(), goal, goal.swapped(), arimaa.Board()])
    visits = mcts.search(roots)
    assert (visits.sum(axis=1) == mcts.simulations).all()
    assert not visits[~roots.action_mask()].any()
    assert (visits == np.concatenate([mcts.search(roots[[i]]) for i in range(4)])).all()
    for board in roots[1:3]:
        mover = board.to_move
        while board.to_move == mover:
            board.step(mcts.choose([board])[0])
        assert board.outcome().winner == mover


def test_the_mcts_records_its_visits(mcts, tmp_path, monkeypatch):
    arguments = ["--out", str(tmp_path), "--games", "3", "--seed", "0"]
    monkeypatch.setattr(sys, "argv", ["numpy_mcts.py", *arguments])
    runpy.run_path(str(MCTS), run_name="__main__")
    data = arimaa.Dataset(tmp_path)
    assert len({tuple(game.moves) for game in data.games()}) == 3
    rows = next(data.arrays(64, ["board", "policy"], mirror=False, seed=0))
    visits = mcts.search(arimaa.BoardBatch(rows["board"]))
    np.testing.assert_allclose(rows["policy"], visits / mcts.simulations, atol=0.005)
