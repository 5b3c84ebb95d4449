"""A game's values agree with one another, and every fall of them has a mark."""

import itertools

import pytest
from helpers import played, position, shared
from stand_ins import scripted_review

import arimaa
from arimaa import Board, Engine, Game

BOARD = position("Ed4 Hb2 ed6 hb7 Rb1 rb8 Ra2 ra7")
MOVES = ["Hb2n", "hb7s", "Ed4e", "ed6e", "Hb3n", "hb6n", "Ee4w", "ee6w"]


def reviewed(*opinions, others=None):
    """`opinions` are for the game's positions in turn, and `others` for any beside them."""
    script = {", ".join(MOVES[:ply]): own for ply, own in enumerate(opinions)}
    return scripted_review(BOARD, MOVES[: len(opinions) - 1], script | (others or {}))


def notes(game):
    return [(note.value, note.mark) for note in game.annotations]


def test_a_notebook_shows_the_summary_and_no_value_is_minus_zero():
    game = reviewed([("Ed4e", -0.002), (None, -0.7)], [(None, -0.7)])
    assert "turning point 2g, from +0.00 to -0.70" in game.text
    assert game.text in game._repr_html_()


def test_a_later_value_is_carried_back_to_the_last_move_that_had_a_choice():
    forced = [("Ed4e", 0.0), (None, -0.8)]
    game = reviewed([(None, 0.0)], [("hb7s", 0.0)], forced, [(None, -0.7)])
    assert notes(game) == [(-0.7, "??"), (-0.7, ""), (-0.7, "")]


def test_the_engines_own_move_is_marked_if_another_holds():
    game = reviewed([(None, 0.0)], [("hb7s", 0.0)], [("Ed4e", 0.0), ("Ed4w", -0.1)], [(None, -0.7)])
    assert notes(game) == [(-0.1, ""), (-0.1, ""), (-0.7, "??")]
    assert str(game.annotations[2].variations[0].moves[2]) == "Ed4w"


def test_a_mark_does_not_rest_on_a_value_that_the_next_move_discards():
    game = reviewed([(None, 0.0)], [("hb7s", -0.7), (None, 0.1)], [(None, 0.0)])
    assert notes(game) == [(0, ""), (0, "")]


def test_a_better_move_must_stand_the_reply_that_refutes_the_played_one():
    opinions = [("Ed4w", 0.0), (None, -0.6)], [("hb7s", -0.6)]
    assert notes(reviewed(*opinions, others={"Ed4w": [(None, 0.0)]})) == [(-0.6, "??")]
    refuted = {"Ed4w": [(None, 0.0)], "Ed4w, hb7s": [(None, -0.6)]}
    assert notes(reviewed(*opinions, others=refuted)) == [(-0.6, "")]


def test_a_proof_is_carried_back():
    game = reviewed([(None, 0.49)], [(None, 0.49)], [("Ed4e", -1.0, -3)])
    assert notes(game) == [(-1, "??"), (-1, "")]
    assert game.annotations[0].text == "Allows a win in 4: hb7s. Better is Rh1w."


def test_a_proof_is_carried_forward_and_a_guess_is_never_shown_as_one():
    game = reviewed([("Hb2n", 1.0, 5)], [(None, 0.5)], [("Ed4e", 0.5)])
    assert notes(game) == [(1, ""), (1, "")]
    assert notes(reviewed([(None, 0.9999)], [(None, 0.9999)])) == [(0.99, "")]


def test_a_proof_that_is_not_found_again_is_said_to_be_missing():
    note = reviewed([(None, -1.0, -4)], [("hb7s", -0.7)], [(None, -0.7)]).annotations[1]
    assert note.text == "The engine had proven a win, and proves none after this move."
    assert (note.mark, note.variations) == ("?!", [])


def test_a_longer_proven_win_and_the_summary():
    game = reviewed([("Ed4w", 1.0, 4)], [(None, 0.7)], [(None, 0.7)])
    assert (
        game.annotations[0].text == "The engine proves a win in 4 by Ed4w, and none by this move."
    )
    assert game.text == (
        "Gold: accuracy 50%; 1 inaccuracy; turning point 2g, from +1.00 to +0.70 for gold.\n"
        "Silver: accuracy 100%; no mistakes."
    )


def test_a_slide_marks_its_costliest_move():
    values = [0, -0.09, -0.09, -0.22, -0.22, -0.3, -0.3, -0.4]
    game = reviewed(*([(None, value)] for value in values))
    assert [note.mark for note in game.annotations] == ["", "", "?!", "", "", "", ""]
    assert game.annotations[2].text.endswith(
        "It is the costliest move of a slide: from 2g to 5g gold's value falls from +0.00 to -0.40."
    )


@pytest.mark.parametrize("index", [4, 7])
def test_real_games(index):
    whole = next(
        itertools.islice(arimaa.read_games(shared("archives/allgames202602.txt")), index, None)
    )
    start = Board.parse(whole.board(-21).short())
    game = Engine(nodes=30).annotate(Game.from_board(played(start, *whole.moves[-20:])))
    values = [note.value for note in game.annotations]
    for first, last in itertools.combinations(range(len(values)), 2):
        sign = (-1) ** game.board(last).to_move
        fall = round(sign * (values[first] - values[last]), 3)
        assert fall >= 0 or last > first + 1
        assert fall < 0.35 or any(note.mark for note in game.annotations[last:first:-2])
    assert any(note.mark for note in game.annotations)
