"""Searching a dataset's rows again."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import everything, named, network, played, position, texts

import arimaa
from arimaa import Board, Dataset, Writer, self_play

BOARD = played(Board.standard(), "Ee2n Ee3n", "ed7s", "Md2n Hb2n Hg2n Ee4e", "ed6s hb7s")


@pytest.mark.parametrize("evaluate", [None, network])
def test_reanalysis_searches_each_row_with_its_history(tmp_path, evaluate):
    there_and_back = ["Ed4n", "ed7w", "Ed5s", "ec7e"]
    shuffled = played(position("Ed4 ed7"), *there_and_back, *there_and_back[:3], "ec7w")
    with Writer(tmp_path / "old") as writer:
        writer.add(shuffled, extra={"a": np.arange(16)})
        rows = len(arimaa.Game.from_board(BOARD).actions)
        writer.add(BOARD, extra={"a": np.arange(rows)})
        writer.add(next(self_play(games=1, simulations=0, seed=0).games()))
    old = writer.dataset
    new = old.reanalyse(evaluate, tmp_path / "new", simulations=8)
    assert texts(new) == texts(old)
    assert new.info() == old.info()
    before, after = everything(old), everything(new)
    for name in set(before._fields) - {"policy", "search_value"}:
        assert np.array_equal(getattr(before, name), getattr(after, name)), name
    assert named(new.filter(lambda game: len(game.moves) == 8), "a")["a"][:16].tolist() == [
        *range(16)
    ]

    boards = []
    for game in old.games():
        rows = before.game_id == game.game_id
        board = game.board(before.ply[rows][0])
        for action in before.action[rows]:
            boards.append(board.copy())
            board.step(action)
    assert before.observation[:16, 23].any()
    wanted, free = (
        arimaa.search(boards, evaluate, simulations=8, temperature=0),
        after.policy_weight > 0,
    )
    assert np.abs(after.policy - wanted.policy).max() < 1e-3
    assert np.allclose(after.search_value[free], wanted.value[free])
    with pytest.raises(ValueError, match="would have them twice"):
        old.reanalyse(evaluate, tmp_path / "old")
    with pytest.raises(TypeError, match="unexpected keyword argument 'simulation'"):
        old.reanalyse(evaluate, simulation=1)


def test_the_columns_that_another_tool_added_are_kept(tmp_path):
    self_play(games=3, out=tmp_path / "old", simulations=0, seed=0, max_turns=2)
    (shard,) = (tmp_path / "old").glob("*.parquet")
    table = pq.read_table(shard)
    added = {
        "note": [f"row {row}" for row in range(len(table))],
        "gaps": [row if row % 3 else None for row in range(len(table))],
        "lists": [[row] * (row % 3) for row in range(len(table))],
        "records": [{"row": row} for row in range(len(table))],
    }
    for name, values in added.items():
        table = table.append_column(name, pa.array(values))
    pq.write_table(table, shard)
    kept = Dataset(tmp_path / "old").filter(lambda game: game.tags["index"] != "1")
    kept.reanalyse(out=tmp_path / "new", simulations=2)
    is_kept = np.isin(table["game_id"], [game.game_id for game in kept.games()])
    wanted = table.filter(is_kept).select(added).to_pydict()
    assert pq.read_table(tmp_path / "new").select(added).to_pydict() == wanted


def test_a_game_that_is_reanalysed_twice_stays_two():
    one = self_play(games=1, simulations=0, max_turns=2)
    assert len(texts(Dataset.mix([(one, 1), (one, 1)]).reanalyse(simulations=2))) == 2


def test_an_interrupted_reanalysis_goes_on(tmp_path):
    data, rows = self_play(games=30, simulations=0, seed=0), []

    def failing(planes):
        rows.append(len(planes))
        return network(planes) if sum(rows) < len(data) * 0.7 else 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        data.reanalyse(failing, tmp_path, simulations=0)
    assert 5 < caught.value.dataset.num_games < 30
    assert texts(data.reanalyse(network, tmp_path, simulations=0)) == texts(data)
