"""`tests/core/tactics.rs` compares the solvers with brute force on seeded positions."""

import itertools
import signal
import threading

import pytest
from helpers import played, position, shared, stepped

import arimaa
from arimaa import Board, Color, Piece


def after(board, move):
    return played(board.copy(), move)


def has_won(board):
    """For the side that has just moved."""
    return bool(board.outcome()) and board.outcome().winner != board.to_move


def every_reply_loses(board):
    def loses(reply):
        then = after(board, reply)
        return not has_won(then) if then.outcome() else has_won_by(then, then.forced_win(1))

    return has_won(board) if board.outcome() else all(map(loses, board.legal_moves()))


def has_won_by(board, move):
    return move is not None and has_won(after(board, move))


def victims(board, move):
    """Where the enemies that a move takes stood before it."""
    origins, taken = {square: square for square in board.pieces()}, []
    for step in move.steps:
        origins[step.target] = origins.pop(step.origin)
        if step.captured and step.captured.color != board.to_move:
            taken.append(origins[step.trap])
    return taken


@pytest.fixture(scope="module")
def endings():
    games = arimaa.read_games(shared("archives/allgames202602.txt"))
    return [game for game in games if game.board().outcome()]


def test_last_turns_of_real_games_against_brute_force(endings):
    for game in endings:
        assert has_won_by(game.board(-2), game.board(-2).forced_win(1))
    for game, back in itertools.product(endings[::12], (2, 3, 4)):
        board, shortest = game.board(-back), {}
        moves = board.legal_moves()
        assert any(has_won_by(board, move) for move in moves) == bool(board.forced_win(1))
        for move in (move for move in moves if "x" in str(move)):
            for square in victims(board, move):
                shortest.setdefault(square, len(move.steps))
        captures = board.captures()
        assert {square: len(move.steps) for square, move in captures.items()} == shortest
        assert all(square in victims(board, move) for square, move in captures.items())


def test_wins_in_two_of_real_games(endings):
    wins = []
    for game in (game for game in endings if game.outcome.termination == "goal"):
        board = game.board(-4)
        if len(wins) < 6 and not board.forced_win(1):
            if move := board.forced_win(2):
                assert every_reply_loses(after(board, move))
                wins.append(board)
            else:
                assert not every_reply_loses(game.board(-3))
    assert [arimaa.Engine(nodes=20_000).analyse(board).win_in for board in wins] == [2] * 6


@pytest.mark.parametrize(
    ("board", "ending"),
    [
        (position("Rb4"), "goal"),
        (position("Ed4 rc4 eh8", rabbits="Rh1"), "elimination"),
        (position("Ca5 ra8", rabbits="Rh1"), "immobilization"),
        (stepped(position("Ed4 rc4 eh8", rabbits="Rh1"), "Ed4n Ed5s"), "elimination"),
    ],
)
def test_each_kind_of_win(board, ending):
    assert after(board, board.forced_win(1)).outcome() == arimaa.Outcome(Color.GOLD, ending)
    assert board.forced_win() == board.forced_win(1)


def test_what_has_no_answer():
    assert Board().forced_win() is position("Ra8").forced_win() is None
    assert Board().captures() == position("Ra8 Ed4 rc4").captures() == {}
    assert position("Rb2").forced_win(1) is None is not position("Rb2").forced_win(2)
    for turns in (0, 3, 10**30):
        with pytest.raises(ValueError, match="turns must be 1 or 2"):
            Board.standard().forced_win(turns)


def test_a_long_search_can_be_interrupted():
    blockade = Board.parse(f"g [.rcdh.r.rrDDMrehRC..HRrRR.E..HRR.R....CR{'.' * 24}]")
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        list(iter(lambda: blockade.forced_win() or 1, None))


def test_passed_asks_what_the_other_side_threatens():
    board = position("ed4 Cc4 ra2")
    other = board.passed()
    assert (other.to_move, other.pieces(), other.moves) == (Color.SILVER, board.pieces(), [])
    assert (list(other.captures()), str(other.goal_move())) == (["c4"], "ra2s")
    assert (other.passed() == board, other.passed().move_number) == (True, 3)
    for refused in (Board(), position("Ra8"), stepped(position("Ed4 rd5"), "rd5n")):
        with pytest.raises(ValueError, match="the turn cannot be passed"):
            refused.passed()


def test_from_pieces():
    board = position("Ed4 rd5", "s")
    assert Board.from_pieces(board.pieces(), Color.SILVER) == board
    assert (
        Board.from_pieces({"d4": "E", "d5": "r", "h1": Piece.parse("R"), "h8": "r"}, "silver")
        == board
    )
    for pieces, side, reason in [
        ({"c3": "E"}, 0, "stands on a trap"),
        ({"i9": "E"}, 0, "i9"),
        ({"a1": "K"}, 0, "not one of the piece letters"),
        ({1: "E"}, 0, "a square must be text"),
        (["Ea1"], 0, "must be a mapping"),
        ({}, "red", "a colour is"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            Board.from_pieces(pieces, side)
