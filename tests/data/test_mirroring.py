"""A user's own columns are mirrored with their rows."""

import pickle

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import everything, named

from arimaa import Dataset, Writer, self_play

SOURCE = self_play(games=1, simulations=0, max_turns=10, seed=0)
GAME, ROWS = next(SOURCE.games()), everything(SOURCE)
COUNT = len(SOURCE)
# Each column's rule, and how it follows from the fields that the core mirrors.
COLUMNS = {
    "mask": ("actions", lambda planes, mask, action: mask),
    "masks": ("actions", lambda planes, mask, action: np.stack([mask, mask], -2)),
    "masks_last": ("actions", lambda planes, mask, action: np.stack([mask, mask], -1)),
    "plane": ("squares", lambda planes, mask, action: planes[..., 0, :, :]),
    "planes": ("squares", lambda planes, mask, action: planes),
    "planes_last": ("squares", lambda planes, mask, action: np.moveaxis(planes, -3, -1)),
    "flat": ("squares", lambda planes, mask, action: planes.reshape(*planes.shape[:-2], 64)),
    "best": ("action", lambda planes, mask, action: action.astype(np.uint16)),
    "top": ("action", lambda planes, mask, action: np.stack([action, -1 * mask.any(-1)], -1)),
    "legal_actions": ("none", lambda planes, mask, action: mask.sum(-1)),
    "fixed": ("none", lambda planes, mask, action: mask.any(-1)[..., None] * np.arange(64)),
}
RULES = {name: rule for name, (rule, _) in COLUMNS.items()}
CORE = ["observation", "action_mask", "action"]


def written(out=None, **options):
    with Writer(out, **options) as writer:
        fields = [getattr(ROWS, name) for name in CORE]
        writer.add(GAME, extra={name: make(*fields) for name, (_, make) in COLUMNS.items()})
    return writer.dataset


def check(data, **options):
    found = named(data, [*CORE, *COLUMNS], **{"shuffle": True, "mirror": None, "seed": 0} | options)
    assert set(found["action"].flat) - set(ROWS.action) - {0}, "no row was mirrored"
    for name, (_, make) in COLUMNS.items():
        assert np.array_equal(found[name], make(*(found[field] for field in CORE))), name


@pytest.mark.parametrize("unroll", [None, 3])
def test_a_column_follows_its_row(tmp_path, unroll):
    data = written(tmp_path, mirror=RULES)
    mixture = Dataset.mix([(data, 1), (written(mirror=RULES), 2)])
    for each in (data, pickle.loads(pickle.dumps(mixture)), data.reanalyse(simulations=0)):
        check(each, unroll=unroll)


def test_a_column_that_does_not_say_is_not_guessed():
    data = written()
    for name in COLUMNS:
        for each in (data, pickle.loads(pickle.dumps(data)), data.filter(lambda game: True)):
            with pytest.raises(ValueError, match=f"Pass mirror={{'{name}': RULE}}"):
                each.arrays(8, ["action", name])
    with pytest.raises(ValueError, match=r"Pass mirror={'mask': RULE, 'best': RULE}"):
        data.reanalyse(simulations=0).arrays(8, ["mask", "best"], mirror={"mask": "actions"})
    unmirrored = named(data, ["action", "best"], shuffle=True, mirror=False, seed=0)
    assert np.array_equal(unmirrored["best"], unmirrored["action"])
    assert np.array_equal(next(data.arrays(999, "mask", shuffle=False))["mask"], ROWS.action_mask)
    check(data, mirror=RULES, shuffle=False)
    for other in (data, written(mirror=RULES | {"best": "none"})):
        mixture = Dataset.mix([(written(mirror=RULES), 1), (other, 1)])
        with pytest.raises(ValueError, match="not the same in all shards"):
            mixture.arrays(8, ["best"])
        check(mixture, mirror=RULES)
    with pytest.raises(ValueError, match="'bset', which is no column of your own"):
        data.arrays(8, ["best"], mirror={"bset": "action"})


def test_a_column_that_pyarrow_added(tmp_path):
    written(tmp_path, mirror=RULES)
    table = pq.read_table(file := next(tmp_path.iterdir()))
    pq.write_table(table.append_column("added", table["mask"]), file)
    with pytest.raises(ValueError, match=r"Pass mirror={'added': RULE}"):
        Dataset(file).arrays(8, ["added"])
    found = named(Dataset(file), ["added", "mask", "action_mask"], mirror={"added": "actions"})
    assert np.array_equal(found["added"], found["action_mask"])
    assert np.array_equal(found["mask"], found["action_mask"])


def test_a_column_by_side_may_depend_on_left_and_right():
    """Here it is each side's first step."""
    firsts = [np.flatnonzero(ROWS.ply == 2 + side)[0] for side in (0, 1)]
    data = SOURCE.with_columns(opening=lambda game, color: ROWS.action[firsts[color]])
    with pytest.raises(ValueError, match=r"Pass mirror={'opening': RULE}"):
        data.arrays(8, ["opening"])
    mirrored = set()
    for seed in range(8):
        rows = named(
            data, ["action", "opening", "mirrored"], mirror={"opening": "action"}, seed=seed
        )
        assert np.array_equal(rows["opening"][firsts], rows["action"][firsts])
        mirrored.update(rows["mirrored"][firsts])
    assert mirrored == {False, True}


@pytest.mark.parametrize(
    ("rules", "values", "reason"),
    [
        ({"a": "square"}, np.zeros(COUNT), "must be 'actions' or"),
        (["a"], np.zeros(COUNT), "must map"),
        ({"a": "actions"}, np.zeros((COUNT, 272)), "exactly one axis of 273"),
        ({"a": "squares"}, np.zeros((COUNT, 8, 8, 8)), "exactly one pair of axes"),
        ({"a": "action"}, np.zeros(COUNT), "integers of 16 bits"),
        ({"a": "action"}, np.zeros(COUNT, np.int8), "integers of 16 bits"),
        ({"a": "action"}, np.full(COUNT, 273), "273, which is not an action"),
        ({"b": "action"}, np.full(COUNT, 1), "'b', which extra lacks"),
    ],
)
def test_a_rule_that_does_not_fit(rules, values, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        Writer(mirror=rules).add(GAME, extra={"a": values})


def test_mirroring_follows_shuffling():
    assert np.array_equal(next(SOURCE.batches(999, shuffle=False)).action, ROWS.action)
    for shuffle in (False, True):
        found = next(SOURCE.arrays(999, "mirrored", shuffle=shuffle, seed=0))
        assert found["mirrored"].any() == shuffle
