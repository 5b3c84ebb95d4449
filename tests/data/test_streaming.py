"""Named fields and unrolls."""

import os
import signal

import numpy as np
import pytest
from helpers import named

from arimaa import Batch

ALL = [*Batch._fields, "moves_left", "td_value", "reply", "final_pieces"]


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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_epoch_goes_on_in_a_forked_child(data):
    batches = data.batches(100, window=1)
    next(batches)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(sum(len(batch.ply) for batch in batches) != len(data) - 100)
    assert os.waitpid(child, 0)[1] == 0
