"""Editing a game and its variations in code."""

import copy
import pickle

import pytest
from helpers import position

from arimaa import Board, Dataset, Engine, Game, IllegalMoveError, Move, ParseError

OPENING = str(Game.from_board(Board.standard()))


def after_setups(game):
    """The moves with their notes, on one line. It checks that every way of saving keeps them."""
    assert Game.parse(str(game)) == pickle.loads(pickle.dumps(game)) == copy.copy(game) == game
    assert Game.parse(game.pgn()).pgn() == game.pgn()
    return " ".join(str(game).partition("rh8\n")[2].split())


@pytest.fixture
def game():
    return Game.parse(OPENING + "2g Ee2n ! {bold}\n2s ed7s {calm}")


def test_extending_keeps_the_notes_and_leaves_copies_alone(game):
    before, note, actions = copy.copy(game), game.annotations["2g"], game.actions
    game.extend("Ee5", Move.parse("da7s"))
    game.extend(["Da2n"])
    assert after_setups(game) == "2g Ee2n ! {bold} 2s ed7s {calm} 3g Ee3n Ee4n 3s da7s 4g Da2n"
    assert game.annotations[2] is note
    assert (len(game.moves), len(game.annotations), len(game.actions) - len(actions)) == (7, 7, 7)
    assert len(before.moves) == 4


def test_a_game_is_built_from_nothing_and_ends_by_the_rules():
    game = Game.from_board(Board())
    game.extend(Board.standard().moves)
    assert str(game) == OPENING
    race = Game.parse(Game.from_board(position("Ra6 rh7")).pgn())
    race.extend("Ra8")
    assert race.pgn().endswith("Ra6n Ra7n\n1-0\n")
    with pytest.raises(IllegalMoveError, match="over"):
        race.extend("rh7s")


def test_a_handicap_game_keeps_its_set_ups():
    game = Game.parse(OPENING.replace(" Md2", ""))
    game.extend("Ee2w")
    game.add_variation("2g", "Cc2e")
    assert after_setups(game) == "2g Ee2w ( 2g Cc2e )"
    assert len(game.moves[0].steps) == 15


def test_variations_of_variations(game):
    line = game.add_variation("2g", "Md2nn", "me7s", comment="Or")
    line.annotations["2s"].mark = "?"
    line.extend("Md4e")
    inner = line.add_variation("2s", "ed5")
    assert after_setups(game) == (
        "2g Ee2n ! {bold} ( {Or} 2g Md2n Md3n 2s me7s ? ( 2s ed7s ed6s ) 3g Md4e ) 2s ed7s {calm}"
    )
    with pytest.raises(ValueError, match="shares move 1s with its game"):
        line.add_variation("1s", Board.standard().moves[1])
    copy.copy(line).add_variation("1s", Board.standard().moves[1])
    with pytest.raises(ValueError, match="none of this game's variations"):
        game.remove_variation(inner)
    line.remove_variation(inner)
    assert "ed6s" not in after_setups(game)
    game.remove_variation(line)
    assert after_setups(game) == "2g Ee2n ! {bold} 2s ed7s {calm}"


def test_a_line_from_the_end_becomes_an_alternative_when_the_game_goes_on(game):
    line = game.add_variation(-1, "Da2n")
    assert after_setups(game).endswith("{calm} ( 3g Da2n )")
    game.extend("Dh2n")
    assert after_setups(game).endswith("{calm} 3g Dh2n ( 3g Da2n )")
    assert game.annotations["3g"].variations[0] is line


@pytest.mark.parametrize(
    ("edit", "error", "words"),
    [
        (lambda game: game.extend("Da2n", "Da3n"), IllegalMoveError, "^3s: Da3n"),
        (lambda game: game.extend("Da2n", "what"), ParseError, "^3s: "),
        (lambda game: game.extend(5), TypeError, "int"),
        (lambda game: game.add_variation("2s", "Ee3n"), IllegalMoveError, "^2s: "),
        (lambda game: game.add_variation("9g", "Da2n"), IndexError, "1g to 3g"),
        (lambda game: game.add_variation("2g"), ValueError, "needs a move"),
        (lambda game: game.add_variation("2g", "Da2n", comment=1), TypeError, "comment"),
        (lambda game: game.promote_variation(game), ValueError, "none of this game's"),
    ],
)
def test_a_refused_edit_changes_nothing(game, edit, error, words):
    before = str(game)
    with pytest.raises(error, match=words):
        edit(game)
    assert str(game) == before


def test_a_recorded_result_is_not_played_past(game):
    game.tags.update(result="w", termination="r")
    with pytest.raises(ValueError, match=r"gold wins \(resignation\); go on with add_variation"):
        game.extend("Da2n")
    game.promote_variation(game.add_variation(-1, "Da2n"))
    assert game.outcome is None
    assert after_setups(game).endswith("2s ed7s {calm} ( 2s ed7s 1-0 r ) 3g Da2n")


def test_promoting_exchanges_two_lines_with_their_notes_and_results(game):
    game.tags.update(White="A", Result="1-0", ResultCode="r")
    game.add_variation("2g", "Da2n")
    line = game.add_variation("2g", "Md2n", "me7s")
    line.annotations["2s"].comment = "why"
    line.add_variation("2s", "da7s")
    before = after_setups(game)
    old = game.promote_variation(line)
    assert after_setups(game) == (
        "2g Md2n ( 2g Da2n ) ( 2g Ee2n ! {bold} 2s ed7s {calm} 1-0 r ) 2s me7s {why} ( 2s da7s )"
    )
    assert (game.tags, game.outcome, game.board()) == ({"White": "A"}, None, line.board())
    game.promote_variation(old)
    assert (after_setups(game), str(game.outcome)) == (before, "gold wins (resignation)")


def test_promoting_a_line_from_the_end_extends_the_game(game):
    game.add_variation("2s", "da7s")
    game.add_variation(-1, "Dh2n")
    assert game.promote_variation(game.add_variation(-1, "Da2n", comment="Next")) is None
    assert after_setups(game).endswith("2s ed7s {calm} ( 2s da7s ) 3g Da2n {Next} ( 3g Dh2n )")


def test_a_variations_tags_are_saved(game):
    tags = {"Source": "A & B = [1] {2}\n\u00e9\\", "Empty": "", "Result": "0-1", "ResultCode": "t"}
    game.add_variation("2g", "Da2n", comment="As in").tags.update(tags)
    stored = next(Dataset.from_games([game]).games())
    for again in (Game.parse(game.pgn()), pickle.loads(pickle.dumps(game)), stored):
        line = again.annotations["2g"].variations[0]
        assert (line.tags, line.comment) == (tags, "As in")
    assert "tags" not in game.html().partition("As in")[2][:20]


def test_a_review_keeps_an_engines_line_that_was_given_tags():
    game = Game.from_board(position("Ra6 Dh2 rh7"))
    game.extend("Dh2n")
    review = Engine(nodes=10).annotate(game)
    review.annotations[0].variations[0].tags["Seen"] = "yes"
    again = Engine(nodes=10).annotate(review)
    assert again.annotations[0].variations[0].tags == {"Seen": "yes"}
