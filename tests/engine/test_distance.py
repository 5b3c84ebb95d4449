"""`win_in` is the shortest win that the limit can find, and agrees with `forced_win`."""

from collections import Counter

import pytest
from helpers import played, shared, table

import arimaa
from arimaa import Analysis, Board, Engine
from arimaa._engine.analysis import best_first
from arimaa._engine.engine import searcher_of
from arimaa._engine.turn_search import Limits


def positions(kind):
    return [Board.parse(row["position"]) for row in table("analysis.tsv") if row["kind"] == kind]


def solved(board):
    return next((turns for turns in (1, 2) if board.forced_win(turns)), 3)


def check_losses(analysis):
    for line in analysis.lines:
        after = played(analysis.board.copy(), line.move)
        if line.win_in and line.win_in < 0 and not after.outcome():
            assert min(-line.win_in, 3) == solved(after)


@pytest.mark.parametrize("nodes", [1000, 20_000])
def test_a_win_in_two_that_the_search_proves_in_three(nodes):
    board = positions("distance")[0]
    found = Engine().analyse(board, nodes=nodes)
    assert found.win_in == 2
    assert arimaa.Puzzle(board, "win in two").accepts(found.move)


def test_every_way_to_analyse_gives_that_distance():
    board = positions("distance")[0]
    assert {each.win_in for each in Engine().analysis(board)} - {None} == {2}
    assert [each.win_in for each in Engine(level=1).analysis(board)][-1] == 2
    assert Engine(nodes=3000).analyse(board, lines=2).win_in == 2
    assert Engine(nodes=100).analyse(board, moves=["Rh2n Rh4n Db6n"]).win_in == 2


def test_a_loss_is_as_long_as_the_move_that_is_given_holds():
    found = Engine(nodes=100_000).analyse(positions("distance")[1])
    assert found.win_in == -2
    check_losses(found)


def test_an_analysis_shortens_a_proof_that_a_player_stops_at():
    board = positions("win in three")[4]
    analysis = Engine(nodes=200_000).analyse(board)
    assert (analysis.win_in, len(analysis.line), analysis.value) == (3, 5, 1)
    with searcher_of(Engine()).searching(board, Limits(200_000)) as search:
        list(search)
        assert search.result().nodes < analysis.nodes <= 200_000


def test_a_search_for_a_shorter_proof_leaves_no_false_one_behind():
    board, engine = positions("win in three")[4], Engine()
    first = engine.analyse(board, nodes=62_000)
    assert (first.win_in, first.value) == (5, 1)
    assert 62_000 <= first.nodes <= 62_000 + 24
    assert engine.analyse(played(board.copy(), first.move), nodes=1000).win_in in (-2, -3, -4)


@pytest.mark.parametrize(
    ("found", "shown"),
    [
        ([-2, None, -1], [-2, -2, -1]),
        ([-3, None, -4, -2], [-3, None, -3, -2]),
        ([None, 3], [None, None]),
        ([None, 2, 3], [2, 3, None]),
    ],
)
def test_lines_claim_of_one_another_only_what_follows(found, shown):
    values = [0.0 if turns is None else turns / abs(turns) for turns in found]
    lines = [Analysis(Board(), (), *line, 0, 0, 0.0) for line in zip(values, found, strict=True)]
    assert [line.win_in for line in best_first(lines).lines] == shown


def test_the_ends_of_real_games():
    games, seen = arimaa.read_games(shared("archives/allgames202602.txt")), Counter()
    for game in [game for game in games if game.tags["termination"] in "gem"][:16]:
        for ply in range(max(len(game.moves) - 6, 2), len(game.moves)):
            board = game.board(ply)
            found = Engine(nodes=6000).analyse(board, lines=2)
            assert found.nodes <= 6000 + 2 * 24
            check_losses(found)
            if found.win_in:
                seen[found.win_in] += 1
                assert found.win_in < 0 or min(found.win_in, 3) == solved(board)
    assert seen.keys() >= {-2, -1, 1, 2, 3}
