import numpy as np
import pytest
from helpers import played, position, random_board, stepped
from hypothesis import given
from hypothesis import strategies as st

import arimaa
from arimaa import MIRROR_ACTIONS, Board


def squares(board, plane):
    rows, columns = np.nonzero(board.to_numpy()[plane])
    ranks = 8 - rows if board.to_move else rows + 1
    return {f"{'abcdefgh'[column]}{rank}" for column, rank in zip(columns, ranks, strict=True)}


@given(st.integers(0, 2**32))
def test_planes_follow_the_board(seed):
    board = random_board(seed)
    start = board.copy()
    if board.steps_so_far:
        start.undo()
    pieces, before = board.pieces(), start.pieces()
    for plane in range(12):
        wanted = arimaa.Piece(board.to_move ^ plane // 6, plane % 6)
        assert squares(board, plane) == {at for at, piece in pieces.items() if piece == wanted}
    assert squares(board, 12) == {"c3", "f3", "c6", "f6"}
    assert squares(board, 13) == set(filter(board.is_frozen, pieces))
    filled = board.to_numpy().sum((1, 2))
    if board.in_setup:
        assert filled[13:].tolist() == [0] * 8 + [64, 0, 0]
    else:
        assert filled[17:22].tolist() == [64 * (n == 4 - board.steps_left) for n in range(5)]
        assert squares(board, 22) == {s for s in pieces | before if pieces.get(s) != before.get(s)}


@pytest.mark.parametrize(
    ("pieces", "side", "steps", "push", "pull", "followers"),
    [
        ("Ed4 rd5 He5 Rc5", "g", "rd5n", {"d5"}, set(), {"d4", "e5"}),
        ("Ed4 rd5 Ce5 hf5", "g", "rd5n", {"d5"}, set(), {"d4"}),
        ("Hd4 rd5 hc4 ce4", "g", "Hd4s", set(), {"d4"}, {"d5", "e4"}),
        ("Hd4 hd5", "g", "Hd4s", set(), set(), set()),
        ("Ed4 rd5 cc4", "g", "rd5n Ed4n", set(), set(), set()),
        ("eb7 Rb6", "s", "eb7e", set(), {"b7"}, {"b6"}),
        ("Ed4 rd5", "g", "rd5n Ed4n Ed5s", set(), {"d5"}, {"d6"}),
    ],
)
def test_push_and_pull_planes(pieces, side, steps, push, pull, followers):
    board = stepped(position(pieces, side), steps)
    assert [squares(board, plane) for plane in (14, 15, 16)] == [push, pull, followers]


def test_the_repetition_plane_lasts_the_turn():
    board = played(Board.standard(), "Ee2n", "ed7s", "Ee3s")
    assert not squares(board, 23)
    assert len(squares(played(board, "ed6n"), 23)) == 64
    assert len(squares(stepped(board, "Da2n"), 23)) == 64
    assert not squares(played(board, "pass"), 23)


@given(st.integers(0, 2**32))
def test_mirroring(seed):
    board = random_board(seed)
    assert (board.mirrored().to_numpy() == board.to_numpy()[..., ::-1]).all()
    assert (board.mirrored().action_mask() == board.action_mask()[MIRROR_ACTIONS]).all()
    assert np.flatnonzero(board.action_mask()).tolist() == board.legal_actions()


def test_mirror_actions():
    assert MIRROR_ACTIONS[[0, 64, 130, 256, 272]].tolist() == [7, 199, 133, 263, 272]
    assert (MIRROR_ACTIONS[MIRROR_ACTIONS] == np.arange(273)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, bool, "float16"])
@pytest.mark.parametrize("channels_last", [False, True])
def test_dtypes_and_layouts(dtype, channels_last):
    boards = [random_board(seed) for seed in range(9)]
    expected = np.stack([board.to_numpy() for board in boards])
    expected = expected.transpose(0, 2, 3, 1) if channels_last else expected
    found = arimaa.to_numpy(iter(boards), dtype, channels_last=channels_last)
    assert found.dtype == dtype
    assert np.array_equal(found, expected)
    assert np.array_equal(boards[3].to_numpy(dtype, channels_last), expected[3])
    out = np.ones_like(found)
    assert arimaa.to_numpy(boards, channels_last=channels_last, out=out) is out
    assert np.array_equal(out, expected)


def test_no_boards_and_wrong_arguments():
    assert arimaa.to_numpy([]).shape == (0, *arimaa.OBSERVATION_SHAPE)
    for dtype in (np.float64, ">f4", int):
        with pytest.raises(TypeError, match="dtype must be"):
            Board().to_numpy(dtype)
    with pytest.raises(TypeError, match="not str"):
        arimaa.to_numpy([Board(), "g"])
