"""Other tools read a dataset directly, even one that a killed writer left."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import everything, start_writer

import arimaa

READERS = {
    "pandas": lambda folder: pd.read_parquet(folder),
    "polars": lambda folder: pl.read_parquet(f"{folder}/*.parquet"),
    "duckdb": lambda folder: duckdb.sql(f"select * from '{folder}/*.parquet'"),
}


@pytest.mark.parametrize("reader", READERS)
def test_rows_come_back_as_tensors_and_boards(tmp_path, reader):
    writer = start_writer(tmp_path, 0)
    first, _ = writer.stdout.readline().strip(), writer.stdout.readline()
    writer.kill()
    writer.communicate()
    (tmp_path / f".{first}.tmp").write_bytes((tmp_path / first).read_bytes()[:999])
    expected, rows = everything(arimaa.Dataset(tmp_path)), READERS[reader](tmp_path)
    for found, wanted in zip(arimaa.rows_to_batch(rows), expected, strict=True):
        assert np.array_equal(found, wanted)
    assert np.array_equal(
        arimaa.to_numpy(arimaa.rows_to_boards(rows))[:, :23], expected.observation[:, :23]
    )


def test_filtered_and_incomplete_tables(tmp_path):
    expected = everything(arimaa.self_play(games=2, out=tmp_path, simulations=0))
    frame = pd.read_parquet(tmp_path)
    assert np.array_equal(
        arimaa.rows_to_batch(frame[frame.ply == 7]).policy, expected.policy[expected.ply == 7]
    )
    assert len(arimaa.rows_to_batch(frame[frame.ply < 0]).policy) == 0
    with pytest.raises(arimaa.DatasetError, match="lack the columns legal"):
        arimaa.rows_to_batch(frame.drop(columns="legal"))
    with pytest.raises(arimaa.DatasetError, match="row 0 holds no possible position"):
        arimaa.rows_to_boards({"state": [b"\xff" * 36]})


def test_frames_that_were_indexed_converted_or_cut(tmp_path):
    expected = everything(arimaa.self_play(games=2, out=tmp_path, simulations=0))
    frame, other = pd.read_parquet(tmp_path), pl.read_parquet(tmp_path / "*.parquet")
    frames = [
        frame.set_index(["game_id", "ply"])[3:],
        frame.astype({"ply": "Int64", "action": "category", "value": "float64"})[3:],
        pd.read_parquet(tmp_path, dtype_backend="pyarrow")[3:],
        pl.concat([other[3:9], other[9:]], rechunk=False),
    ]
    for rows in frames:
        for found, wanted in zip(arimaa.rows_to_batch(rows), expected, strict=True):
            assert np.array_equal(found, wanted[3:])
        assert [board.ply for board in arimaa.rows_to_boards(rows)] == expected.ply[3:].tolist()
    assert arimaa.rows_to_boards(other[:0]) == arimaa.rows_to_boards(frame[:0]) == []
    with pytest.raises(arimaa.DatasetError, match="value has missing values"):
        arimaa.rows_to_batch(frame.assign(value=np.nan))


def test_a_search_nodes_edges_are_rows_of_a_data_frame():
    root = arimaa.Engine(nodes=100).analyse(arimaa.Board.standard(), tree=True).tree
    frame = pd.DataFrame(root.edges)
    assert list(frame) == ["action", "step", "prior", "visits", "value", "win_in"]
    assert frame.visits.sum() + 1 == root.visits
