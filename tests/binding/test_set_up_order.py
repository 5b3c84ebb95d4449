"""Which of two like pieces was placed first survives every form that a game takes."""

import pickle

import pytest
from helpers import everything

from arimaa import Board, Dataset, Game, ParseError, RandomPlayer, Writer


def random_opening(seed):
    board, actions = Board(), []
    while board.ply < 4:
        actions.append(int(RandomPlayer().choose([board], seed=(seed, len(actions)))[0]))
        board.step(actions[-1])
    return board, actions


@pytest.mark.parametrize("seed", range(5))
def test_the_order_is_kept(seed):
    board, actions = random_opening(seed)
    game = Game.from_board(board)
    forms = [game, Game.parse(str(game)), Game.parse(game.pgn()), pickle.loads(pickle.dumps(game))]
    with Writer() as writer:
        writer.add(game.board())
    for form in [*forms, *writer.dataset.games()]:
        assert list(form.actions) == actions
        assert everything(Dataset.from_games(form)).action.tolist() == actions
    assert Board().move_to_actions(board.moves[0]) == actions[:8]
    assert Board().move_to_actions(Board().actions_to_move(actions[:8])) == actions[:8]


def test_a_game_that_was_stored_in_another_order_is_not_imported_again(tmp_path):
    text = str(Game.from_board(Board.standard())) + "2g Ee2n\n"
    Dataset.from_games(Game.parse(text), tmp_path)
    swapped = Game.parse(text.replace("Hb2 Hg2", "Hg2 Hb2"))
    assert swapped.actions != Game.parse(text).actions
    assert Dataset.from_games(swapped, tmp_path).num_games == 1


def test_a_set_up_is_written_strongest_first_and_equals_any_order():
    text = "Ra1 Rb1 Rc1 Rd1 Re1 Rf1 Rg1 Rh1 Hg2 Cc2 Dh2 Da2 Hb2 Cf2 Md2 Ee2"
    move = Board().play(text)
    assert str(move) == "Ee2 Md2 Hg2 Hb2 Dh2 Da2 Cc2 Cf2 Ra1 Rb1 Rc1 Rd1 Re1 Rf1 Rg1 Rh1"
    assert move == Board.standard().moves[0]


def test_a_list_of_pieces_is_a_position():
    pieces = {"a1": "R", "d4": "E", "e5": "c", "a8": "r"}
    for text in ["Ra1 Ed4 ce5 ra8 s", "# mine\r\n  Ra1\tEd4 ce5 ra8 b\r\n"]:
        assert Board.parse(text) == Board.from_pieces(pieces, "silver")
    for text, reason in [
        ("Ra1 ra8", "must end with the side to move"),
        ("Ra1 ra9 g", '"ra9" is not a piece on a square'),
        ("Ra1 ra1 g", "a1 is given twice"),
        ("Ra1 ra8 g\nRb1 ra8 g", "line 2: a second position"),
    ]:
        with pytest.raises(ParseError, match=reason):
            Board.parse(text)
