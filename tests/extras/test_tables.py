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
