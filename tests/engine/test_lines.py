"""Analyses of given moves, and ever deeper ones."""

import itertools

import pytest
from helpers import played, position, stepped

from arimaa import Board, Engine, IllegalMoveError, Move

ENGINE = Engine(nodes=3000)


def test_each_given_move_gets_the_line_of_the_position_after_it():
    board = Board.standard()
    found = ENGINE.analyse(board, moves=["Cc2n", "Ee2n Md2n", Move.parse("Md2n Ee2n")])
    assert [str(line.move) for line in found.lines] == ["Ee2n Md2n", "Cc2n Cc3x"]
    reply = Engine(nodes=1500).analyse(played(board.copy(), "Cc2n"))
    worst = found.lines[1]
    assert (worst.board, worst.line[1:], worst.value) == (board, reply.line, -reply.value)
    assert board == Board.standard()


def test_proofs_count_the_given_move():
    board = position("Ra6 rg3", rabbits="Rh1")
    found = ENGINE.analyse(board, moves=["Ra6n", "Ra6n Ra7n"])
    assert [(line.value, line.win_in) for line in found.lines] == [(1, 1), (-1, -1)]
    assert ENGINE.analyse(position("Ra6"), moves=["Ra6n"]).win_in == 2
    assert ENGINE.analyse(stepped(position("Ra6"), "a6n"), moves=["Ra7n"]).win_in == 1


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"moves": ["Ee2n", "Ra1n"]}, IllegalMoveError, "Ra1n"),
        ({"moves": []}, ValueError, "moves is empty"),
        ({"moves": "Ee2n"}, TypeError, r"such as \['Ee2n'\]"),
        ({"moves": ["Ee2n"], "lines": 2}, ValueError, "not both"),
    ],
)
def test_bad_moves(options, error, words):
    with pytest.raises(error, match=words):
        ENGINE.analyse(Board.standard(), **options)


@pytest.mark.parametrize("lines", [1, 3])
def test_an_analysis_deepens_past_the_engines_limit(lines):
    board, engine = Board.standard(), Engine(nodes=10)
    deepening = engine.analysis(board, lines=lines)
    board.play("Ee2n")
    found = list(itertools.islice(deepening, 5))
    assert all(len(each.lines) == lines and each.board == Board.standard() for each in found)
    assert all(b.nodes > 1.8 * a.nodes and b.time > a.time for a, b in itertools.pairwise(found))
    assert engine.analyse(board).nodes < 40


def test_it_ends_with_a_proof_and_refuses_a_finished_game_at_once():
    assert [each.win_in for each in ENGINE.analysis(position("Ra6"))] == [1]
    with pytest.raises(ValueError, match="the game is over"):
        ENGINE.analysis(position("Ra8"))
