"""Drawing boards from a dataset."""

from collections import Counter

import pytest
from helpers import position

import arimaa
from arimaa import Board, Dataset, self_play


def test_sampled_boards_have_their_history(few):
    boards = few.sample_boards(48, seed=0)
    turns = Counter(game.moves[:ply] for game in few.games() for ply in range(2, len(game.moves)))
    assert Counter(tuple(board.moves) for board in boards) == turns
    assert boards == few.sample_boards(48, seed=0) != few.sample_boards(48, seed=1)
    assert (len(few.sample_boards(500)), few.sample_boards(0)) == (500, [])
    assert self_play(games=4, start=boards, simulations=0).num_games == 4
    other = self_play(games=1, start=position("Ed4"), simulations=0, seed=0)
    mixed = Dataset.mix([(few, 1), (other, 9)]).sample_boards(1000, seed=0)
    assert 850 < sum(len(board.pieces()) <= 3 for board in mixed) < 950
    for empty in (Dataset([]), Dataset.from_games(arimaa.Game.from_board(Board.standard()))):
        with pytest.raises(ValueError, match="no position after set-up"):
            empty.sample_boards(1)
