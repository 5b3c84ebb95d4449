"""Each rule on a small position, with the words of its refusal."""

import pytest
from helpers import action, played, position, stepped

from arimaa import END_TURN, Board, Color, IllegalMoveError, Outcome, Termination

GOLD, SILVER = Color
GOLD_SETUP = "Ee2 Md2 Ha2 Hh2 Db2 Dg2 Cc2 Cf2 Ra1 Rb1 Rc1 Rd1 Re1 Rf1 Rg1 Rh1"
SHUFFLE = ["Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s"]


@pytest.mark.parametrize(
    ("pieces", "move", "result"),
    [
        ("Ed4", "Ed4n Ed5e Ee5s", "Ee4"),
        ("Rd4", "Rd4e Re4n Re5w", "Rd5"),
        ("Cd4 hc4 Rd3", "Cd4n", "Cd5 hc4 Rd3"),
        ("Hd4 hc4", "Hd4n", "Hd5 hc4"),
        ("Ed4 rd5", "rd5e Ed4n", "Ed5 re5"),
        ("Ed4 rd5", "rd5n Ed4n", "Ed5 rd6"),
        ("Ed4 rd5", "Ed4e rd5s", "Ee4 rd4"),
        ("Ed4 rd5", "rd5n Ed4n rd6n Ed5n", "Ed6 rd7"),
        ("Ec4 rc5", "Ec4s Ec3x rc5s", "rc4"),
        ("Cd4 rd5 he3", "Cd4s rd5s", "Cd3 rd4 he3"),
        ("Ed4 rd5 He5 cf5", "Ed4s rd5s He5w cf5w", "Ed3 rd4 Hd5 ce5"),
        ("Ed4 rd5 He5", "Ed4s rd5s", "Ed3 rd4 He5"),
        ("Ec4 rc5", "rc5n rc6x Ec4n", "Ec5"),
        ("Cc3 Ed3", "Ed3n Cc3x", "Ed4"),
        ("Cc2 Ed3", "Cc2n", "Cc3 Ed3"),
        ("cc6 rc5 Ec4", "rc5e cc6x Ec4n", "rd5 Ec5"),
        ("Ha4", "Ha4n Ha5n Ha6e Hb6e Hc6x", ""),
        ("Ee3 rd2 Ed3", "rd2s Ed3s Ed2e rd1n", "Ee3 Ee2 rd2"),
    ],
)
def test_legal_moves(pieces, move, result):
    board = position(pieces)
    bare = " ".join(step[1:] for step in move.split() if not step.endswith("x"))
    assert str(board.play(bare)) == move
    assert board == position(result, "s")
    assert board.outcome() is None


@pytest.mark.parametrize(
    ("pieces", "move", "reason"),
    [
        ("Cd4 hc4", "Cd4n", "the cat on d4 is frozen by the horse on c4"),
        ("Cd4 hc4 rd5", "rd5n Cd4n", "the cat on d4 is frozen by the horse on c4"),
        ("Cd4 hc4 rd5 Ee5", "rd5n Cd4n", "the cat on d4 is frozen by the horse on c4"),
        ("Rd4", "Rd4s", "the rabbit on d4 cannot step backward"),
        ("Ea4", "Ea4w", "the elephant on a4 would step off the board"),
        ("Ed4 Rd5", "Ed4n", "d5 is occupied"),
        ("Ed4", "Ed5n", "there is no piece on d5"),
        ("Ed4", "Hd4n", "the piece on d4 is a gold elephant, not a gold horse"),
        ("Ed4", "Ed4n Cc3x", "that step captures no gold cat on c3"),
        ("Hd4 hd5", "hd5n Hd4n", "no stronger piece can push or pull the silver horse on d5"),
        ("Ed4 rd5 cc4", "rd5n Ed4n cc4e", "no stronger piece can push or pull the silver cat"),
        ("Ed4 rd5", "rd5n", "the push is unfinished: a stronger piece must step into d5"),
        ("Ed4 rd5", "rd5n Ed4e", "the push is unfinished"),
        ("Ed4 cd5 Ce5", "cd5n Ce5w", "the cat on e5 is too weak to finish the push"),
        ("Ed4 rd5 Ha2", "Ha2n Ha3n Ha4n rd5n", "cannot begin on the fourth step"),
        ("Ha2", "Ha2n Ha3n Ha4n Ha5n Ha6n", "a turn has four steps"),
        ("Ed4", "pass", "a turn needs at least one step"),
        ("Ed4", "Ed4n Ed5s", "the board unchanged"),
        ("Dd4 De4", "Dd4n De4w Dd5e De5s", "the board unchanged"),
        ("Ed4 rd5", "rd5n Ed4n Ed5s rd6s", "the board unchanged"),
        ("Ed4", "Ed4", "pieces are placed only during set-up"),
    ],
)
def test_illegal_moves_name_their_rule(pieces, move, reason):
    board = position(pieces)
    with pytest.raises(IllegalMoveError, match=reason):
        board.play(move)
    assert board == position(pieces)
    assert move not in board.legal_moves()


def test_reasons_name_real_squares_for_silver():
    with pytest.raises(IllegalMoveError, match="the cat on b7 is frozen by the horse on b6"):
        stepped(position("cb7 Hb6", "s"), "cb7e")
    with pytest.raises(IllegalMoveError, match="the rabbit on b6 cannot step backward"):
        position("rb6", "s").play("rb6n")


@pytest.mark.parametrize(
    ("pieces", "steps", "masked", "reason"),
    [
        ("Ed4 rd5", "Ed4s rd5s", "rd4n", "only way to finish that push leaves the board unchanged"),
        ("Ed4", "Ed4n Ed5e Ee5s", "Ee4w", "the board unchanged"),
        ("Ed4", "Ed4n Ed5s", "pass", "the board unchanged"),
        ("Ed4 rd5", "rd5n", "pass", "the push is unfinished"),
    ],
)
def test_dead_ends_are_masked(pieces, steps, masked, reason):
    board = stepped(position(pieces), steps)
    assert not board.action_mask()[action(board, masked)]
    with pytest.raises(IllegalMoveError, match=reason):
        stepped(board, masked)


def test_third_repetition():
    board = played(Board.standard(), *SHUFFLE)
    with pytest.raises(IllegalMoveError, match="third repetition"):
        board.play("ed6n")
    fresh = Board.parse(board.short())
    assert len(board.legal_moves()) == len(fresh.legal_moves()) - 1
    assert END_TURN not in stepped(board, "ed6n").legal_actions()
    assert END_TURN in stepped(fresh, "ed6n").legal_actions()


def test_a_position_taken_back_does_not_count():
    board = played(Board.standard(), *SHUFFLE[:3])
    for _ in range(3):
        board.play("ed6n")
        board.undo()
    assert "ed6n" in board.legal_moves()


def test_immobilization_by_repetition():
    board = position("Rb4 ra5 rb5 rc4 eh8", "s", rabbits="")
    played(board, "eh8w", "Rb4w", "eg8e", "Ra4e", "eh8w", "Rb4w")
    assert board.outcome() is None
    board.play("eg8e")
    assert board.outcome() == Outcome(SILVER, Termination.IMMOBILIZATION)


@pytest.mark.parametrize(
    ("pieces", "move", "winner", "termination"),
    [
        ("Rd7 ra7", "Rd7n", GOLD, "goal"),
        ("Rd7 ra7", "Rd7n Rd8e", GOLD, "goal"),
        ("Ed3 rd2 Ra2", "rd2s Ed3s", SILVER, "goal"),
        ("Ed3 rd2 Ra7", "rd2s Ed3s Ra7n", GOLD, "goal"),
        ("Ec4 rc5 Ra2", "rc5n Ec4n", GOLD, "elimination"),
        ("Rc2 ra7 Eh4", "Rc2n", SILVER, "elimination"),
        ("Ec4 rc5 Rf2", "rc5n Ec4n Rf2n", GOLD, "elimination"),
        ("Eb3 rb2 Rf2", "Rf2n rb2s Eb3s", SILVER, "goal"),
        ("Ea6 ra8 Rh2", "Ea6n", GOLD, "immobilization"),
    ],
)
def test_endings_and_their_order(pieces, move, winner, termination):
    board = position(pieces, rabbits="")
    board.play(move)
    assert board.outcome() == Outcome(winner, Termination(termination))
    assert not board.legal_moves()
    assert board.legal_actions() == []
    assert not board.action_mask().any()
    with pytest.raises(IllegalMoveError, match=f"the game is over: {winner} won by {termination}"):
        board.step(0)


def test_the_game_is_judged_only_when_a_turn_ends():
    board = stepped(position("Rd7"), "Rd7n")
    assert board.outcome() is None
    assert played(board, "pass").outcome().winner == GOLD


def test_score_rule():
    board = position("Ec4 rc5 Ca2 ch5")
    assert board.score() == Outcome(SILVER, Termination.SCORE)
    assert played(board, "rc5n Ec4n").score().winner == GOLD
    assert played(board, "ch5s", "Ca2e Cb2e Cc2n").score().winner == GOLD
    assert played(board, "ch4s", "Ec5n").score().winner == SILVER
    board.undo()
    assert board.score().winner == GOLD
    assert Board.standard().score().winner == SILVER


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        (GOLD_SETUP.removesuffix(" Rh1"), "lacks 1"),
        (GOLD_SETUP.replace("Md2", "Ed2"), "one gold elephant too many"),
        (GOLD_SETUP.replace("Md2", "Md3"), "gold sets up on ranks 1 and 2, not on d3"),
        (GOLD_SETUP.replace("Md2", "Me2"), "e2 is occupied"),
        (GOLD_SETUP.replace("Md2", "md2"), "cannot place a silver camel"),
        ("Ee2n", "gold has to set up its pieces first"),
    ],
)
def test_illegal_setups(setup, reason):
    with pytest.raises(IllegalMoveError, match=reason):
        Board().play(setup)


def test_setup_by_actions():
    board = Board()
    for left, square in zip(range(8, 0, -1), [12, 11, 8, 15, 9, 14, 10, 13], strict=True):
        assert (board.steps_left, board.to_move, board.in_setup) == (left, GOLD, True)
        board.step(256 + square)
    assert board == played(Board(), GOLD_SETUP)
    board.step(256)
    assert str(board["a8"]) == "e"
    with pytest.raises(IllegalMoveError, match="a8 is occupied"):
        board.step(256)
