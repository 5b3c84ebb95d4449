"""Labels in place of plies, and a game's players and text."""

import copy
import pickle

import pytest

from arimaa import Board, Game
from arimaa._formats.plies import parse_ply
from arimaa._games.game import ply_of

OPENING = str(Game.from_board(Board.standard()))
GAME = Game.parse(OPENING + "2g Ee2n {first}\n2s ed7s\n3g Ee3n")


@pytest.mark.parametrize(
    ("label", "ply"), [("1g", 0), ("1s", 1), ("2w", 2), ("2S", 3), ("2b.", 3), ("3g", 4)]
)
def test_a_label_names_a_move_and_the_board_before_it(label, ply):
    assert GAME.board(label).moves == GAME.board(ply).moves
    assert GAME.moves[label] is GAME.moves[ply]
    assert GAME.annotations[label] is GAME.annotations[ply]
    assert ply_of(GAME, label) == ply_of(GAME, ply - 6) == ply_of(GAME, parse_ply(str(ply))) == ply


def test_labels_count_from_the_first_board():
    board = Board.parse("7s " + Board.standard().short().partition(" ")[2])
    board.play("ed7s")
    game = Game.from_board(board)
    assert (ply_of(game, "7s"), ply_of(game, parse_ply("8g"))) == (0, 1)
    with pytest.raises(IndexError, match="no position 7g; its positions are 7s to 8g"):
        game.board("7g")
    with pytest.raises(IndexError, match="no move 8g; its moves are 7s to 7s"):
        game.moves["8g"]


@pytest.mark.parametrize("label", ["", "12", "g", "2g Ee2n", "-1g"])
def test_what_is_no_label_is_refused(label):
    with pytest.raises(ValueError, match="a label such as"):
        GAME.board(label)


def test_moves_are_still_a_tuple():
    assert GAME.moves["2g":"3g"] == GAME.moves[2:4] == tuple(GAME.moves)[2:4]
    assert GAME.moves[:"3s"] == GAME.moves == pickle.loads(pickle.dumps(GAME.moves))
    assert copy.deepcopy(GAME.annotations)[2].comment == "first"


@pytest.mark.parametrize(
    "names", [("White", "Black"), ("Gold", "silver"), ("wusername", "busername")]
)
def test_the_players_names(names):
    game = Game.from_board(Board(), dict(zip(names, "AB", strict=True)))
    assert (game.gold, game.silver, GAME.gold) == ("A", "B", "")


def test_text_has_no_commands():
    assert Game.parse("{A fine game. [%auto mark=?]}\n" + OPENING).text == "A fine game."
