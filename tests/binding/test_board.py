"""Board, Move and their text, as a user meets them."""

import copy
import gc
import pickle
import random
from collections.abc import Sequence

import pytest
from helpers import played, position, random_board, stepped
from hypothesis import given
from hypothesis import strategies as st

import arimaa
from arimaa import Animal, Board, Color, IllegalMoveError, Move, ParseError, Piece, Step

seeds = st.integers(0, 2**32)


def test_a_random_game_from_the_empty_board():
    rng, board = random.Random(0), Board()
    while not board.outcome():
        board.play(rng.choice(board.legal_moves()))
    assert played(Board(), *board.moves) == board
    while board.ply:
        board.undo()
    assert board == Board()
    for undo in (board.undo, board.undo_step):
        with pytest.raises(IndexError):
            undo()


def test_every_setup_has_an_index():
    moves = Board().legal_moves()
    assert len(moves) == 64_864_800
    for index in [0, len(moves) - 1, *random.Random(0).sample(range(len(moves)), 300)]:
        assert moves.index(moves[index]) == index
    board = Board()
    for number in [256, 259, 270, 257, 266]:
        board.step(number)
    ends = {played(board.copy(), move).short() for move in board.legal_moves()}
    assert len(ends) == len(board.legal_moves()) == 11 * 45


def test_legal_moves_is_a_sequence_and_a_snapshot():
    board = position("Ed4")
    moves = board.legal_moves()
    board.play("Ed4n")
    assert isinstance(moves, Sequence)
    assert list(moves) == moves[:] == list(reversed(moves))[::-1]
    assert moves[-1] == moves[len(moves) - 1]
    assert moves.index("Ed4n Ed5e") == moves.index("Ed4e Ee4n") == moves.index("d4e e4n pass")
    assert [moves.count(value) for value in ("Ed4n", "Ed5n", "nonsense", 3)] == [1, 0, 0, 0]
    for index in (len(moves), -len(moves) - 1, 2**80):
        with pytest.raises(IndexError):
            moves[index]
    with pytest.raises(ValueError, match="iterate"):
        Board().legal_moves()[:]
    assert len(repr(Board.standard().legal_moves())) < 100


def test_mid_turn_moves_are_the_remaining_steps():
    board = stepped(position("Ed4 rd5"), "rd5n")
    assert {str(move.steps[0]) for move in board.legal_moves()} == {"Ed4n"}
    assert str(board.steps_so_far) == "rd5n"
    stepped(board, "Ed4n")
    assert Move.parse("pass") in list(board.legal_moves())
    with pytest.raises(IllegalMoveError, match="3 were given, with 2 left"):
        board.play("Ed5e Ee5e Ef5e")
    with pytest.raises(ValueError, match="turn in progress"):
        board.short()
    board.play("Ed5e")
    assert str(board.undo()) == "rd5n Ed4n Ed5e"
    assert str(stepped(board, "Ed4e").undo()) == "Ed4e"
    assert board == position("Ed4 rd5")


@given(seeds)
def test_moves_and_actions_convert_both_ways(seed):
    board = random_board(seed)
    if not board.outcome():
        move = random.Random(seed).choice(board.legal_moves())
        actions = board.move_to_actions(move)
        assert str(board.actions_to_move(actions)) == str(move)
        by_steps = board.copy()
        for number in actions:
            by_steps.step(number)
        assert by_steps == played(board, move)


def test_actions_that_are_not_one_turn():
    board = position("Ed4 rd5")
    assert str(board.actions_to_move([64 + 27])) == "Ed4e"
    for actions, reason in [
        ([35], "unfinished"),
        ([91, 272, 7], "already ended"),
        ([], "one step"),
    ]:
        with pytest.raises(IllegalMoveError, match=reason):
            board.actions_to_move(actions)


@given(seeds)
def test_text_and_pickles_round_trip(seed):
    board = random_board(seed)
    assert Board.parse(str(board)) == eval(repr(board)) == board
    assert str(Board.parse(str(board))) == str(board)
    for twin in (
        board.copy(),
        copy.copy(board),
        copy.deepcopy(board),
        pickle.loads(pickle.dumps(board)),
    ):
        assert (twin, twin.moves, twin.key()) == (board, board.moves, board.key())
        assert twin.legal_actions() == board.legal_actions()
    for move in board.moves:
        assert str(pickle.loads(pickle.dumps(move))) == str(eval(repr(move))) == str(move)


def test_copies_keep_the_repetition_history():
    board = played(Board.standard(), "Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s")
    stepped(board, "ed6n")
    for twin in (board.copy(), pickle.loads(pickle.dumps(board)), board.mirrored()):
        assert "pass" not in twin.legal_moves()
        twin.undo()
    assert board.steps_left == 3


def test_move_equality():
    assert Move.parse("Ec4s Ec3x rc5s") == Move.parse("c4s c5s pass")
    assert len({Move.parse("Ed2n"), Move.parse("d2n"), Move.parse("Ed2e")}) == 2
    assert Move.parse("Ed2n Ha2n") != Move.parse("Ha2n Ed2n")
    assert {Move.parse("Ra1 Eb1")} == {Move.parse("Eb1 Ra1")} != {Move.parse("Ea1 Rb1")}
    assert Move.parse("Ed2n") != "Ed2n"


def test_steps_and_pieces():
    elephant = Piece(Color.GOLD, Animal.ELEPHANT)
    assert Move.parse("Ec4s Ec3x").steps == (Step(elephant, "c4", "c3", "s", elephant, "c3"),)
    assert Move.parse("Ea1").steps == (Step(elephant, None, "a1"),)
    board = position("Ed4 cd5", "s")
    assert (board["d4"], board["a1"], str(board["d5"])) == (elephant, None, "c")
    assert set(board.pieces()) == {"d4", "d5", "h1", "h8"}
    assert [board.is_frozen(square) for square in ("d4", "d5")] == [False, True]
    with pytest.raises(ParseError, match="not a square"):
        board["i9"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "empty"),
        ("Ed2q", '"Ed2q" is not a step'),
        ("Ed9n", "is not a step"),
        ("cf3x Ed2n", "must follow the step"),
        ("Ed2n Ra1", "mixes placements and steps"),
        ("pass Ed2n", "comes after"),
        ("\ud800", "is not a step"),
    ],
)
def test_bad_move_text(text, reason):
    with pytest.raises(ParseError, match=reason):
        Move.parse(text)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("2g\n", "", "needs a header"),
        ("5| . . . . . . . . |\n", "", "lacks rank 5"),
        ("5| .", "5| Q", "line 6: 'Q' on a5 is not a piece letter"),
        ("5| .", "5| x", "line 6: a5 is marked as a trap"),
        ("5| . . . . . . . . |", "5|  E              |", "line 6: 'E' on rank 5 stands between"),
        ("5| . . . . . . . . |", "5| E |", "line 6: rank 5 is 3 characters wide"),
        ("3| . . x", "3| . . r", "c3 stands on a trap with no friend"),
        ("2g", "2g Ee2n", "line 1: the steps in the header: they do not lead"),
        ("a b c d e f g h", "h g f e d c b a", "files must run from a"),
    ],
)
def test_bad_diagrams(old, new, reason):
    with pytest.raises(ParseError, match=reason):
        Board.parse(str(Board.standard()).replace(old, new))


def test_what_parses_as_setup():
    army = Board.standard().short()[51:67]
    assert Board.parse(f"g [{' ' * 64}]").in_setup
    assert Board.parse(f"s [{' ' * 48}{army}]").in_setup
    assert Board.parse(f"g [{' ' * 48}{army}]").outcome().winner == Color.GOLD
    assert Board.parse(str(Board.standard()).replace("2g", "1w")) == Board.standard()
    assert len(position("Ea1 Eb1 Ec1").pieces()) == 5
    with pytest.raises(ParseError, match="3 squares, not 64"):
        Board.parse("g [R r]")


def test_keys():
    board = position("Ed4 rd5")
    pulling, not_pulling = stepped(board.copy(), "Rh1n Ed4e"), stepped(board.copy(), "Ed4e Rh1n")
    assert pulling.pieces() == not_pulling.pieces()
    assert pulling.key() != not_pulling.key()
    alone = position("Ed4")
    assert stepped(alone.copy(), "Rh1n Ed4e").key() == stepped(alone, "Ed4e Rh1n").key()
    assert board.key() != position("Ed4 rd5", "s").key()
    assert Board.standard().key() == 0xB3232A5AFCD5EC79  # Users store keys, so this never changes.


def test_a_key_in_mid_turn_covers_the_board_that_the_turn_began_with():
    returning = stepped(position("Ed4"), "Ed4n Rh1w Rg1e")
    passing = stepped(position("Ed6"), "Ed6s Rh1w Rg1e")
    assert returning.pieces() == passing.pieces()
    assert returning.legal_actions() != passing.legal_actions()
    assert returning != passing
    assert returning.key() != passing.key()
    assert returning.key() == 0xDA779912C0350BF9


@pytest.mark.parametrize("number", [-1, 273, 2**70])
def test_numbers_that_are_no_action(number):
    with pytest.raises(IllegalMoveError, match="from 0 to 272"):
        Board().step(number)


def test_wrong_types():
    for call in (lambda: Board().step(1.0), lambda: Board().play(3), lambda: hash(Board())):
        with pytest.raises(TypeError):
            call()


def test_everything_public_has_a_docstring():
    for name in set(arimaa.__all__) - {"Evaluator"}:
        public = getattr(arimaa, name)
        if callable(public):
            assert public.__doc__, name
        if isinstance(public, type):
            assert public.__module__ == "arimaa"
            for key, member in vars(public).items():
                if not key.startswith("_") and (callable(member) or isinstance(member, property)):
                    assert member.__doc__, f"{name}.{key}"


def test_listed_moves_give_the_garbage_collector_no_work():
    legal = Board.standard().legal_moves()
    assert not any(map(gc.is_tracked, [*legal, *reversed(legal), *legal[:9], legal[0]]))
