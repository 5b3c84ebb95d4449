import random

import numpy as np
import pytest
from helpers import played, position, random_board, stepped, zeros

import arimaa
from arimaa import Board, GreedyPlayer, RandomPlayer, SearchPlayer, play_match
from arimaa._players.asking import choose_actions
from arimaa._players.players import traits_of


def turn(player, board):
    ply = board.ply
    while board.ply == ply:
        board.step(player.choose([board], seed=0)[0])
    return board


@pytest.mark.parametrize("player", [RandomPlayer(), GreedyPlayer(), SearchPlayer(zeros, 4)])
def test_players_act_legally_at_any_moment(player):
    boards = [board for seed in range(40) if not (board := random_board(seed)).outcome()]
    before = [board.copy() for board in boards]
    actions = player.choose(boards, seed=1)
    assert isinstance(player, arimaa.Player)
    assert (boards, actions.dtype) == (before, np.int64)
    assert np.array_equal(actions, player.choose(boards, seed=1))
    assert all(a in board.legal_actions() for a, board in zip(actions, boards, strict=True))


def test_greedy_takes_a_goal_and_a_piece():
    assert turn(GreedyPlayer(), position("Rb4 Ee5 mf5")).outcome().termination == "goal"
    assert "m" not in turn(GreedyPlayer(), position("Ee5 mf5")).short()
    assert turn(GreedyPlayer(), stepped(position("Rb5"), "Rh1n")).outcome().termination == "goal"


def test_greedy_allows_a_goal_only_if_it_must():
    rng, threatened = random.Random(0), 0
    for _ in range(40):
        squares = rng.sample([file + rank for file in "abde" for rank in "2345"], 5)
        board = position(" ".join(p + s for p, s in zip("rrCEm", squares, strict=True)))
        replies = (played(board.copy(), move) for move in board.legal_moves())
        safe = [not (r.goal_move() or (r.outcome() and r.outcome().winner)) for r in replies]
        threatened += any(safe) and not all(safe)
        assert (turn(GreedyPlayer(), board).goal_move() is None) == any(safe)
    assert threatened > 10


def test_search_beats_random_and_more_search_beats_less():
    assert play_match(SearchPlayer(), RandomPlayer(), games=20, seed=0).score >= 0.98
    strong, weak = SearchPlayer(simulations=32), SearchPlayer(simulations=2)
    assert play_match(strong, weak, games=30, seed=0).score >= 0.65


class Constant(RandomPlayer):
    def __init__(self, answer):
        self.answer = answer

    def choose(self, boards, *, seed=None):
        return self.answer


@pytest.mark.parametrize(
    ("answer", "error", "reason"),
    [([256], ValueError, r"shape \(1,\) for 2 boards"), ([256.0] * 2, TypeError, "not integers")],
)
def test_a_bad_answer_from_choose_names_the_player(answer, error, reason):
    with pytest.raises(error, match=rf"Constant chose .*{reason}"):
        choose_actions(Constant(answer), [Board()] * 2, 0)


def test_only_a_built_in_player_without_python_is_stateless():
    players = [RandomPlayer(), GreedyPlayer(), SearchPlayer(), SearchPlayer(zeros), Constant(0)]
    assert [traits_of(player).is_stateless for player in players] == [True] * 3 + [False] * 2
