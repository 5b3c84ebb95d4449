"""The engine's levels, and its set-ups."""

import pickle

import numpy as np
import pytest
from helpers import played, position, zeros

import arimaa
from arimaa import Board, Engine
from arimaa._engine.variety import turn_overlooking


def score(first, second, games):
    return arimaa.play_match(first, second, games, seed=0).score


def test_the_lowest_level_lies_between_the_simple_players():
    assert score(Engine(level=1), arimaa.RandomPlayer(), 20) > 0.8
    assert score(Engine(level=1), arimaa.GreedyPlayer(), 30) < 0.4


@pytest.mark.parametrize("level", [1, 4, 7])
def test_three_levels_are_a_clear_step(level):
    assert score(Engine(level=level + 3), Engine(level=level), 16) > 0.75


def test_a_move_is_the_best_on_the_board_as_it_was_seen():
    board, seen = played(Board.standard(), "Ee2n", "ed7s ed6s"), []

    def best_move(shown):
        seen.append((shown, Engine(nodes=20).analyse(shown).move))
        return seen[-1][1]

    sizes = set()
    for seed in range(20):
        actions = turn_overlooking(board, 0.5, seed, best_move)
        shown, move = seen[-1]
        assert shown.pieces().items() <= board.pieces().items()
        assert shown["d5"] == board["d5"]
        assert actions == shown.move_to_actions(move)
        sizes.add(len(shown.pieces()))
    assert min(sizes) < 20


def test_a_low_level_plays_on_with_few_pieces_and_repeats_with_its_seed():
    def moves(seed):
        start = position("Ec3 Cc2 ed6")
        match = arimaa.play_match(Engine(level=1), Engine(level=2), 4, seed=seed, start=start)
        return [game.moves for game in match.games]

    assert moves(0) == moves(0) != moves(1)


def test_arguments_and_pickles():
    assert repr(pickle.loads(pickle.dumps(Engine(level=3)))) == "Engine(level=3)"
    for options, words in [
        ({"level": 0}, "level must be at least 1"),
        ({"level": 11}, "level must be at most 10"),
        ({"level": 2, "nodes": 5}, "a level has its own limit"),
        ({"level": 2, "time": 1.0}, "a level has its own limit"),
    ]:
        with pytest.raises(ValueError, match=words):
            Engine(**options)
    with pytest.raises(ValueError, match="none of time or level"):
        arimaa.self_play(games=1, simulations=0, max_turns=1).reanalyse(Engine(level=1))


def set_up(engine, seed):
    (board := Board()).play(engine.play(board, seed=seed))
    return board


def test_set_ups_vary():
    assert len({set_up(Engine(), seed).short() for seed in range(10)}) > 5


def test_a_set_up_that_the_evaluator_dislikes_is_not_drawn():
    def dislikes_a_rear_elephant(planes):
        """Silver is to set up, and sees gold's elephant in plane 11."""
        return zeros(planes)[0], 0.5 * planes[:, 11, 7].sum(1, dtype=np.float32)

    for seed in range(8):
        pieces = set_up(Engine(dislikes_a_rear_elephant), seed).pieces()
        assert [at[1] for at, piece in pieces.items() if str(piece) == "E"] == ["2"]
