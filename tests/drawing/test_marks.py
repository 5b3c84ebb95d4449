"""The arrows and highlights of `Board.svg`, and what `Game.gif` refuses."""

import re
import sys

import numpy as np
import pytest

from arimaa import Board, Game, IllegalMoveError, Move

BOARD = Board.standard()


def arrows(**options):
    """Each arrow's middle, direction in degrees, and half its length."""
    found = re.findall(
        r'translate\((\d+) (\d+)\) rotate\((-?\d+)\)" d="M-(\d+)', BOARD.svg(**options)
    )
    return [tuple(map(int, arrow)) for arrow in found]


def highlighted(squares):
    corners = re.findall(
        r'M(\d+) (\d+)h100v100h-100z" fill="#f97316"', BOARD.svg(highlight=squares)
    )
    return {"abcdefgh"[(int(x) - 46) // 100] + str(8 - (int(y) - 70) // 100) for x, y in corners}


def test_each_way_to_give_a_move():
    move = Move.parse("Ee2n Ee3n")
    for given in (move, "Ee2n Ee3n", "Ee4", [move], move.steps, [("e2", "e3"), ["e3", "e4"]]):
        assert arrows(arrows=given) == [(496, 670, -90, 26), (496, 570, -90, 26)]
    assert arrows(arrows=move, flipped=True) == [(396, 270, 90, 26), (396, 370, 90, 26)]
    assert Board.standard() == BOARD


def test_a_long_arrow_a_threat_and_a_set_up():
    assert arrows(arrows=("a4", "h4")) == [(446, 520, 0, 326)]
    assert arrows(arrows=Move.parse("ed7s")) == [(396, 270, 90, 26)]
    assert Board().svg(arrows=BOARD.moves[0]).count('<g opacity=".6">') == 16
    assert BOARD.svg(arrows=[], highlight=[]) == BOARD.svg()


def test_each_way_to_give_squares():
    for given in (["c3", "h8", "c3"], "c3 h8", 2**18 + 2**63, np.uint64(2**18 + 2**63)):
        assert highlighted(given) == {"c3", "h8"}
    assert highlighted(BOARD.bitboard("silver", "elephant")) == {"d7"}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"arrows": "Ra1n"}, IllegalMoveError, "a2 is occupied"),
        ({"arrows": ("e2", "e9")}, ValueError, "not 'e9'"),
        ({"arrows": ("e2", "e2")}, ValueError, "two different squares"),
        ({"arrows": [5]}, TypeError, "arrows takes moves"),
        ({"highlight": ["<b>"]}, ValueError, "highlight takes squares"),
        ({"highlight": -1}, ValueError, "highlight must be at least 0"),
        ({"highlight": 0.5}, TypeError, "highlight"),
    ],
)
def test_bad_marks(options, error, words):
    with pytest.raises(error, match=words):
        BOARD.svg(**options)


@pytest.mark.parametrize("missing", ["PIL", "resvg_py"])
def test_a_gif_without_its_extra_says_what_to_install(monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match=re.escape('pip install "arimaa[image]"')):
        Game.from_board(BOARD).gif()


def test_bad_options_of_a_gif():
    game = Game.from_board(BOARD)
    with pytest.raises(ValueError, match="start must not be after end"):
        game.gif(start="2g", end="1g")
    with pytest.raises(ValueError, match=r"seconds must be from 0\.02"):
        game.gif(seconds=0)
    board = BOARD.copy()
    while board.ply < 100:
        board.play(next(move for move in board.legal_moves() if "r" not in str(move).lower()))
    with pytest.raises(ValueError, match="holds 100 boards at most, not 101"):
        Game.from_board(board).gif(size=2000)
