"""Evaluators that take Boards with their history, and the field that trains them."""

import numpy as np
import pytest
from helpers import everything, hashed, named, played, texts, zeros

import arimaa
from arimaa import Board, Engine


class OfBoards:
    inputs = "boards"

    def __init__(self, evaluate=hashed):
        self.seen, self.evaluate = [], evaluate

    def __call__(self, boards):
        self.seen += boards
        return self.evaluate(arimaa.to_numpy(boards))


def start():
    return played(Board.standard(), "Ee2n", "ed7s")


@pytest.mark.parametrize("teacher", [lambda e: e, lambda e: Engine(e, nodes=30)])
def test_self_play_and_reanalysis_are_as_with_observations(teacher):
    of_boards, options = OfBoards(), {"start": start(), "max_turns": 3, "seed": 0}
    data = arimaa.self_play(teacher(of_boards), 3, **options)
    assert texts(data) == texts(arimaa.self_play(teacher(hashed), 3, **options))
    again = [everything(data.reanalyse(teacher(each))).policy for each in (of_boards, hashed)]
    assert np.array_equal(*again)
    assert {tuple(board.moves[:4]) for board in of_boards.seen} == {tuple(start().moves)}
    assert {board.ply for board in of_boards.seen} >= {4, 5, 6, 7}


def test_the_engine_and_an_opponent_get_boards():
    of_boards = OfBoards()
    lines = [Engine(each, nodes=200).analyse(start()).line for each in (of_boards, hashed)]
    assert lines[0] == lines[1]
    games = [
        arimaa.self_play(zeros, 2, opponent=each, names=("a", "b"), max_turns=2, seed=0)
        for each in (of_boards, hashed)
    ]
    assert texts(games[0]) == texts(games[1])


def test_equal_observations_with_other_histories_are_each_evaluated():
    def by_history(boards):
        assert len(boards) == 5
        return zeros(boards)[0], np.array([board.ply / 10 for board in boards])

    by_history.inputs = "boards"
    boards = [start(), played(Board.standard(), "Ee2n Ee3n", "ed7s ed6s", "Ee4s", "ed5n")]
    assert np.array_equal(*arimaa.to_numpy(boards))
    found = arimaa.search(boards, by_history, simulations=0, batch_size=5, pad=True)
    assert found.value.tolist() == pytest.approx([0.4, 0.6])


def test_other_inputs_are_refused():
    evaluate = OfBoards()
    evaluate.inputs = "board"
    with pytest.raises(ValueError, match="inputs must be 'boards' or 'observations', not 'board'"):
        arimaa.SearchPlayer(evaluate)


@pytest.fixture(scope="module")
def data():
    mid_turn = start()
    mid_turn.step(mid_turn.legal_actions()[0])
    starts = [Board(), mid_turn, *arimaa.training_starts(4, 0)]
    return arimaa.self_play(None, 6, simulations=0, start=starts, max_turns=8, seed=0)


def test_each_rows_board_has_its_game_so_far(data):
    fields = ["board", "observation", "action_mask", "ply", "game_id", "mirrored"]
    rows = named(data, fields, shuffle=True, mirror=True, window=50, seed=0)
    games = {game.game_id: game for game in data.games()}
    assert np.array_equal(arimaa.to_numpy(rows["board"], np.uint8), rows["observation"])
    assert 0 < rows["mirrored"].sum() < len(data) == len(rows["board"])
    for board, mask, ply, game, mirrored in zip(
        *(rows[name] for name in fields if name != "observation"), strict=True
    ):
        assert np.array_equal(board.action_mask(), mask)
        assert (board.mirrored() if mirrored else board).moves == list(games[game].moves[:ply])


def test_an_unroll_pads_with_none(data):
    rows = named(data, ["board"], unroll=3)
    assert np.array_equal(np.not_equal(rows["board"], None), rows["valid"])
    assert not rows["valid"].all()


def test_validation_gives_the_history(data):
    of_boards = OfBoards()
    assert arimaa.validate(of_boards, data) == arimaa.validate(hashed, data)
    assert sorted(board.ply for board in of_boards.seen) == sorted(everything(data).ply)


def test_a_column_of_ones_own_may_still_be_called_board(data):
    game = next(game for game in data.games() if game.tags["index"] == "0")
    with arimaa.Writer() as writer:
        writer.add(game, extra={"board": np.arange(len(game.actions))})
    assert named(writer.dataset, ["board"])["board"].tolist() == list(range(len(game.actions)))
