"""Damaged shards, and shards that another tool rewrote."""

import json
import random

import numpy as np
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from helpers import everything, named, texts
from in_process import command

from arimaa import Dataset, DatasetError, self_play
from arimaa._shards import schema

QUICK = {"simulations": 0, "max_turns": 6}


@pytest.fixture
def two_shards(tmp_path):
    for seed in (0, 1):
        self_play(games=3, out=tmp_path, seed=seed, **QUICK)
    return sorted(tmp_path.iterdir())


def rewritten(file, version):
    table = pq.read_table(file)
    about = json.loads(table.schema.metadata[b"arimaa"]) | {"version": version}
    pq.write_table(
        table.replace_schema_metadata({"arimaa": json.dumps(about)} if version else {}), file
    )


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:-50]), "Parquet"),
        (lambda file: file.write_bytes(b""), "Parquet"),
        (
            lambda file: file.write_bytes((old := file.read_bytes())[:2500] + b"oops" + old[2504:]),
            "checksum",
        ),
        (lambda file: rewritten(file, 3), "format 3.*upgrade arimaa"),
        (lambda file: rewritten(file, None), "not one that arimaa wrote"),
    ],
)
def test_a_bad_shard_is_named_and_can_be_skipped(two_shards, spoil, reason):
    bad, good = two_shards
    spoil(bad)
    with pytest.raises(DatasetError, match=f"{bad.name}: .*{reason}"):
        everything(Dataset(bad.parent))
    with pytest.warns(UserWarning, match=bad.name):
        rest = Dataset(bad.parent, errors="skip")
    assert (texts(rest), len(rest), len(rest.skipped)) == (
        texts(Dataset(good)),
        len(Dataset(good)),
        1,
    )
    assert "games    3" in command("info", bad.parent, "--skip-damaged").stdout


def test_damage_anywhere_gives_the_same_rows_or_an_error(two_shards):
    def content():
        data = Dataset(file)
        return [field.tobytes() for field in everything(data)], texts(data), data.info()

    file, rng, noticed = two_shards[0], random.Random(0), 0
    whole, expected = file.read_bytes(), content()
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        file.write_bytes(damaged)
        try:
            assert content() == expected
        except DatasetError as error:
            noticed += file.name in str(error)
    assert noticed > 200


def test_a_footer_that_misdescribes_a_column(two_shards):
    file = two_shards[0]
    whole = file.read_bytes()
    # Just before a column's name stands whether it may be null; just after, that it is text.
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    plies, winner = whole.index(b"\x05plies", footer), whole.index(b"\x06winner", footer)
    for at, bit in [(plies - 2, 2), (winner + 7, 16)]:
        file.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
        with pytest.raises(DatasetError, match="footer is damaged"):
            Dataset(file)


def test_a_shard_that_pyarrow_rewrote(two_shards):
    file = two_shards[0]
    table, expected = pq.read_table(file), texts(Dataset(file))
    numbers = np.arange(len(table))
    wider = table.append_column("n", [numbers]).append_column("note", [numbers.astype(str)])
    pq.write_table(wider.append_column("by_game", table["plies"]), file)
    assert texts(Dataset(file, errors="skip")) == expected
    assert np.array_equal(named(Dataset(file), "n")["n"], numbers)
    first_game = table["game_id"].to_numpy() == table["game_id"][0].as_py()
    for changed, options, reason in [
        (
            table.filter(first_game),
            {},
            f"{first_game.sum()} rows, but was written with {len(table)}",
        ),
        (table.drop_columns("legal"), {}, "it has no column legal"),
        (table, {"row_group_size": 7}, "first row is not where its rows begin"),
    ]:
        pq.write_table(changed, file, **options)
        with pytest.raises(DatasetError, match=reason) as caught:
            named(Dataset(file), "td_value")
        assert "damaged" not in str(caught.value).rpartition(".parquet")[2]


@pytest.mark.parametrize(
    ("name", "row", "value"),
    [
        ("action", 5, 999),
        ("policy", 5, b"x"),
        ("state", 20, b"\xff" * 36),
        *[("tags", 0, text) for text in ("{", "[]", None, '{"a": [1]}', '{"a": ["1g Ra1"]}')],
        *[("moves_before", 0, text) for text in (None, "oops", "1g Ra8")],
        ("start", 0, "oops"),
        ("finished", 0, None),
    ],
)
def test_skipping_finds_a_malformed_row_at_once(two_shards, name, row, value):
    table = pq.read_table(bad := two_shards[0])
    values = table[name].to_pylist()
    values[row], field = value, table.field(name)
    place = table.column_names.index(name)
    pq.write_table(table.set_column(place, field, pyarrow.array(values, field.type)), bad)
    with pytest.warns(UserWarning, match=bad.name):
        rest = Dataset(bad.parent, errors="skip")
    assert (len(everything(rest).ply), len(texts(rest))) == (len(Dataset(two_shards[1])), 3)


@pytest.mark.parametrize("error", [TypeError, ValueError, KeyError, OSError])
def test_a_bug_of_ours_is_no_damage(two_shards, monkeypatch, error):
    def faulty(table):
        raise error("a bug")

    monkeypatch.setattr(schema, "training_rows", faulty)
    for use in (
        lambda: Dataset(two_shards, errors="skip"),
        lambda: everything(Dataset(two_shards)),
    ):
        with pytest.raises(error, match="a bug") as caught:
            use()
        assert type(caught.value) is error


@pytest.mark.parametrize(
    "change",
    [{"version": "1"}, {"version": 0}, {"games": None}, {"seed": ["a"]}, {"mirror": {"a": 1}}],
)
def test_a_footer_with_a_wrong_value_is_damage(two_shards, change):
    table = pq.read_table(file := two_shards[0])
    about = json.loads(table.schema.metadata[b"arimaa"]) | change
    pq.write_table(table.replace_schema_metadata({"arimaa": json.dumps(about)}), file)
    with pytest.raises(DatasetError, match=f"{file.name}: its footer is damaged"):
        Dataset(file)
