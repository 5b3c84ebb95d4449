"""Boards from rows that another tool has read."""

import pickle

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import shared

import arimaa
from arimaa import Dataset


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_board_from_a_row_gives_that_row(tmp_path):
    files = sorted(shared("archives").glob("*.txt"))
    Dataset.from_games(arimaa.read_games(files, errors="skip"), tmp_path)
    table = pq.read_table(tmp_path)
    rows, boards = arimaa.rows_to_batch(table, dtype=np.uint8), arimaa.rows_to_boards(table)
    assert rows.observation[:, 23].any((1, 2)).sum() > 100
    for same in (boards, pickle.loads(pickle.dumps(boards))):
        assert np.array_equal(arimaa.to_numpy(same, np.uint8), rows.observation)
        assert np.array_equal([board.action_mask() for board in same], rows.action_mask)
        assert [board.ply for board in same] == rows.ply.tolist()
    bare = arimaa.rows_to_boards(table.select(["state"]))
    (cramped,) = np.nonzero((np.array([b.action_mask() for b in bare]) != rows.action_mask).any(1))
    assert len(cramped) > 10
    chosen = arimaa.search([boards[i] for i in cramped], seed=0).policy
    assert not chosen[~rows.action_mask[cramped]].any()
