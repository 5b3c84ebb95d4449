"""Named fields, unrolls, and datasets made of others."""

import os
import pickle
import signal
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import everything, named, position, shared, texts

import arimaa
from arimaa import Batch, Board, Dataset, self_play

ALL = [*Batch._fields, "moves_left", "td_value", "reply", "final_pieces"]


@pytest.fixture(scope="module")
def data():
    return self_play(games=200, simulations=0, seed=0)


@pytest.fixture(scope="module")
def few():
    return self_play(games=6, simulations=2, seed=1, max_turns=8)


def keys(arrays):
    columns = [array.reshape(len(array), -1).view(np.uint8) for array in arrays.values()]
    return [row.tobytes() for row in np.hstack(columns)]


def test_arrays_are_the_batches(data):
    batch, arrays = next(data.batches(99, seed=3)), next(data.arrays(99, ALL[::-1], seed=3))
    assert list(arrays) == ALL[::-1]
    assert all(np.array_equal(arrays[name], array) for name, array in batch._asdict().items())
    last = next(data.arrays(99, "final_pieces", seed=3, channels_last=True))["final_pieces"]
    assert np.array_equal(last, arrays["final_pieces"].transpose(0, 2, 3, 1))


@pytest.mark.parametrize("unroll", [None, 3])
def test_derived_fields_stay_with_their_rows_in_a_small_window(data, unroll):
    fields = ["game_id", "ply", "action", "moves_left", "td_value", "reply"]
    shuffled = named(data, fields, shuffle=True, window=20_000, seed=0, unroll=unroll)
    assert sorted(keys(shuffled)) == sorted(keys(named(data, fields, unroll=unroll)))


@pytest.mark.parametrize("steps", [1, 5])
def test_an_unroll_is_the_following_rows_mirrored_alike(few, steps):
    plain, found = (
        named(few, ALL),
        named(few, [*ALL, "mirrored"], unroll=steps, mirror=True, seed=0),
    )
    rows = np.arange(len(few))[:, None] + np.arange(steps)
    ids = np.append(plain["game_id"], [-1] * steps)
    valid, turned = ids[rows] == ids[rows[:, :1]], found["mirrored"][:, 0]
    assert np.array_equal(found["valid"], valid)
    assert np.array_equal(found["mirrored"], valid & turned[:, None])
    assert 0 < turned.sum() < len(few)
    for name in ALL:
        assert found[name].shape == (len(few), steps, *plain[name].shape[1:])
        assert not found[name][~valid].any()
        straight = valid & ~turned[:, None]
        assert np.array_equal(found[name][straight], plain[name][rows[straight]])
    flipped = found["mirrored"]
    assert np.array_equal(
        found["observation"][flipped], plain["observation"][rows[flipped], ..., ::-1]
    )


@pytest.mark.parametrize(
    ("arguments", "error", "reason"),
    [
        ({"fields": ["valeu"]}, ValueError, "no field 'valeu'; this dataset has observation"),
        ({"fields": []}, ValueError, "fields is empty"),
        ({"fields": [1]}, TypeError, "list of names"),
        ({"fields": 1}, TypeError, "list of names"),
        ({"td_lambda": 1.5}, ValueError, "td_lambda"),
        ({"td_lambda": float("nan")}, ValueError, "td_lambda"),
        ({"unroll": 0}, ValueError, "unroll"),
        ({"unroll": 2**40}, ValueError, "unroll"),
    ],
)
def test_bad_arguments_fail_at_once(few, arguments, error, reason):
    with pytest.raises(error, match=reason):
        few.arrays(8, **arguments)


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
    assert (len(mixed), mixed.num_games) == (len(data) + len(few), 206)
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


def test_set_ups_that_no_player_chose_teach_nothing():
    players = arimaa.RandomPlayer(), arimaa.RandomPlayer()
    drawn = arimaa.play_match(*players, 2, seed=0).games
    again = [arimaa.Game.parse(game.pgn()) for game in drawn]
    given = self_play(games=2, start=Board.standard(), simulations=0).games()
    for games in (drawn, again, given):
        rows = everything(Dataset.from_games(games))
        assert not rows.policy_weight[rows.ply < 2].any()
        assert rows.policy_weight[rows.ply == 2].all()
    own = everything(Dataset.from_games(arimaa.play_match(*players, 2, start=Board()).games))
    assert own.policy_weight[own.ply < 2].all()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_epoch_goes_on_in_a_forked_child(data):
    batches = data.batches(100, window=1)
    next(batches)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(sum(len(batch.ply) for batch in batches) != len(data) - 100)
    assert os.waitpid(child, 0)[1] == 0
