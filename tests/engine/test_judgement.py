"""What the engine makes of whole kinds of position, with the built-in network."""

import numpy as np
import pytest
from helpers import played, shared, table

import arimaa
from arimaa import Board, Engine, GreedyPlayer, Network

NO_SOLVERS = {"solver_boards": 0, "solver_boards_per_node": 0}
# It counts as a short search, on any machine, though only its nodes limit it.
HURRIED = {"time": 100, "params": {"solver_always_seconds": 1000}}


def without(board, letters):
    """The board with one piece less for each letter."""
    pieces = board.pieces()
    for letter in letters:
        del pieces[next(at for at, piece in pieces.items() if str(piece) == letter)]
    return Board.from_pieces(pieces, board.to_move)


def set_ups(count):
    games = arimaa.play_match(GreedyPlayer(), GreedyPlayer(), 2 * count, seed=0, max_turns=1).games
    return [game.board(2) for game in games[::2]]


def played_out(board, *engines):
    while not board.outcome():
        board.play(engines[board.to_move].analyse(board).move)
    return board


def test_it_proves_most_real_wins_in_three():
    rows = [row for row in table("analysis.tsv") if row["kind"] == "win in three"]
    found = [Engine(nodes=200_000).analyse(Board.parse(row["position"])) for row in rows]
    assert sum(analysis.win_in == 3 for analysis in found) >= 7


def real_wins_in_two():
    games = arimaa.read_games(shared("archives/allgames202602.txt"))
    late = [game.board(ply) for game in games for ply in range(len(game.moves))[2:][-4:]]
    return [board for board in late if not board.goal_move() and board.forced_win(2)]


def test_a_hurried_player_still_solves_most_real_wins_in_two():
    boards = real_wins_in_two()
    # With one node, only the solver finds them.
    same = [Engine(nodes=1, **HURRIED).play(b) == Engine(nodes=1).play(b) for b in boards]
    assert len(same) > 50
    assert np.mean(same) > 0.9


def test_a_young_network_does_not_turn_the_solver_off():
    young = Network(0, width=32)
    young.fit(arimaa.self_play(games=6, simulations=0, seed=0), seed=0)
    for board in real_wins_in_two()[::4]:
        hurried, plain = Engine(young, nodes=1, **HURRIED), Engine(young, nodes=1)
        assert hurried.play(board) == plain.play(board)


def test_it_blockades_an_elephant():
    (row,) = (row for row in table("analysis.tsv") if row["kind"] == "blind spot")
    board = Board.parse(row["position"])
    found = Engine(nodes=200_000).analyse(board).move
    assert played(board.copy(), found) == played(board, "md7s rd8e cc7e md6e")


@pytest.mark.parametrize("officers", ["M", "HC"])
def test_its_values_of_one_rabbit_against_fewer_officers_are_near_the_results(officers):
    engine, values, results = Engine(nodes=100, params=NO_SOLVERS), [], []
    for start in set_ups(40):
        board = without(start, officers + 7 * "r")
        values.append(engine.analyse(board).value)
        winner = played_out(board, engine, engine).outcome().winner
        results.append(1 if winner == arimaa.Color.GOLD else -1)
    assert abs(np.mean(values) - np.mean(results)) < 0.35


def test_far_ahead_it_finishes_sooner_for_its_haste():
    def plies(start, params):
        engines = Engine(nodes=1500, params=params), Engine(nodes=300, params=NO_SOLVERS)
        return len(played_out(without(start, "mhhdd"), *engines).moves)

    hasty, plain = (
        sum(plies(start, NO_SOLVERS | params) for start in set_ups(8))
        for params in ({}, {"haste": 0})
    )
    assert hasty < 0.8 * plain


def test_haste_leaves_the_reported_value_alone():
    for lost in ("m", "hh", "hhdd"):
        board = without(Board.standard(), lost)
        hasty, plain = (Engine(nodes=3000, params=p).analyse(board) for p in ({}, {"haste": 0}))
        assert plain.value > 0.6
        assert abs(hasty.value - plain.value) < 0.035


def test_values_predict_the_results_of_real_games():
    values, results = [], []
    for game in arimaa.read_games(shared("archives/allgames202602.txt")):
        if game.tags["termination"] in "gemr":
            boards = [game.board(ply) for ply in range(2, len(game.moves), 3)]
            values += list(Network.builtin().evaluate(boards)[1])
            results += [1 if board.to_move == game.outcome.winner else -1 for board in boards]
    values, results = np.array(values), np.array(results)
    # The slope of results against values is 1 if these are neither too sure nor too timid.
    assert 0.75 < values @ results / (values @ values) < 1.2
    assert np.mean((values - results) ** 2) < 0.74
