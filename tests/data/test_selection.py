"""Datasets made from others: filters, splits and mixtures."""

import copy
import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import everything, named, texts

import arimaa
from arimaa import Batch, Dataset

ALL = [*Batch._fields, "moves_left", "td_value", "reply", "final_pieces"]


def keys(arrays):
    columns = [array.reshape(len(array), -1).view(np.uint8) for array in arrays.values()]
    return [row.tobytes() for row in np.hstack(columns)]


def test_filter(data):
    def is_short(game):
        return len(game.moves) < 50

    short = data.filter(is_short)
    assert texts(short) == sorted(str(game) for game in data.games() if is_short(game))
    assert 0 < short.num_games == len(texts(short)) < 200
    gold = short.filter(lambda game: game.outcome.winner == arimaa.Color.GOLD)
    assert gold.info()["winners"] == {"gold": short.info()["winners"]["gold"]}
    rows, wanted = named(data, ALL), [game.game_id for game in gold.games()]
    chosen = {name: array[np.isin(rows["game_id"], wanted)] for name, array in rows.items()}
    assert keys(named(gold, ALL)) == keys(chosen)
    assert len(gold) == len(chosen["ply"])
    assert list(data.filter(lambda _: False).batches(4)) == []


def share_of(part, whole, **options):
    ids = named(whole, ["game_id"], **options)["game_id"]
    assert len(ids) == len(whole)
    return np.isin(ids, [game.game_id for game in part.games()])


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_mixture_has_its_shares(data, few, shuffle):
    mixed = Dataset.mix([(data, 3), (few, 1)])
    assert (len(mixed), mixed.num_games) == (len(data) + len(few), 56)
    for same in (
        mixed,
        pickle.loads(pickle.dumps(mixed)),
        mixed.filter(bool),
        mixed.split(0.01)[0],
    ):
        assert share_of(few, same, shuffle=shuffle).mean() == pytest.approx(0.25, abs=1e-4)
    nested = Dataset.mix([(mixed, 2), (few, 2), (Dataset([]), 0)])
    assert share_of(few, nested, shuffle=shuffle).mean() == pytest.approx(0.625, abs=1e-4)


def test_a_mixture_repeats_evenly_and_picks_anew(data, few):
    mixed, fields = Dataset.mix([(data, 1), (few, 1)]), ["game_id", "ply", "observation"]
    epochs = [Counter(keys(named(mixed, fields, shuffle=True, seed=seed))) for seed in (0, 1)]
    repeats = [epochs[0][key] / n for key, n in Counter(keys(named(few, fields))).items()]
    assert max(repeats) - min(repeats) <= 1 < min(repeats)
    assert epochs[0].keys() != epochs[1].keys()


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (lambda d: [], "above 0"),
        (lambda d: [(d, 0)], "above 0"),
        (lambda d: [(d, -1)], "share"),
        (lambda d: [d], "pairs"),
        (lambda d: [(d, 1), (Dataset([]), 1)], "no rows"),
    ],
)
def test_bad_mixtures(few, pairs, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        Dataset.mix(pairs(few))


def test_a_split_is_by_whole_game_and_lasts(tmp_path):
    data = arimaa.self_play(games=400, out=tmp_path, simulations=0, max_turns=2)
    training, validation = data.split(0.25)
    ids = [set(everything(part).game_id) for part in (training, validation)]
    assert not ids[0] & ids[1]
    assert len(training) + len(validation) == len(data)
    assert 55 < validation.num_games == len(ids[1]) < 145
    assert sum(part.num_games for part in validation.split(0.5, seed=1)) == len(ids[1])
    grown = arimaa.self_play(games=100, out=tmp_path, simulations=0, max_turns=2)
    assert ids[1] < set(everything(grown.split(0.25)[1]).game_id)


def test_a_split_survives_importing_again():
    games = list(arimaa.self_play(games=40, simulations=0, max_turns=2, seed=0).games())
    once, twice = (Dataset.from_games(games * n).split(0.3)[1] for n in (1, 2))
    assert sorted(2 * texts(once)) == texts(twice) != []


def test_a_game_that_does_not_replay_raises_when_its_moves_are_read(tmp_path):
    whole = arimaa.self_play(games=2, simulations=0, seed=0, out=tmp_path / "whole")
    (path,) = (tmp_path / "whole").glob("*.parquet")
    table = pq.read_table(path)
    at = table.column_names.index("action")
    backward = pa.array(table["action"].to_numpy()[::-1])
    pq.write_table(table.set_column(at, table.field(at), backward), tmp_path / "bad.parquet")
    bad, refusal = Dataset(tmp_path / "bad.parquet"), r"bad\.parquet: a game's actions do not"
    assert bad.filter(lambda game: game.tags["index"] == "1").num_games == 1
    with pytest.raises(arimaa.DatasetError, match=refusal):
        bad.filter(lambda game: game.moves)
    with pytest.raises(arimaa.DatasetError, match=refusal):
        next(bad.games())

    seen, games = [], list(whole.games())
    whole.filter(seen.append)
    path.unlink()
    assert [copy.copy(seen[0]), pickle.loads(pickle.dumps(seen[1]))] == games
    assert [game.game_id for game in seen] == [game.game_id for game in games]
