"""Batches of a dataset, and runs that add to one."""

import numpy as np
import pytest
from helpers import everything, position
from in_process import command

from arimaa import MIRROR_ACTIONS, Board, Dataset, self_play


def row_keys(rows):
    """Each row as bytes, to compare rows whatever their order."""
    columns = [field.reshape(len(field), -1).view(np.uint8) for field in rows]
    return [row.tobytes() for row in np.hstack(columns)]


@pytest.mark.parametrize("window", [1, 5_000, 10**6])
def test_shuffling_gives_each_row_once(data, window):
    stored = row_keys(everything(data))
    shuffled = row_keys(everything(data, shuffle=True, seed=0, window=window))
    assert shuffled != stored
    assert sorted(shuffled) == sorted(stored)


def test_seeds_decide_the_order(data):
    def first(seed):
        return next(data.batches(64, seed=seed)).observation.tobytes()

    assert first((0, 1)) == first((0, 1))
    assert len({first((0, 1)), first((0, 2)), first(None), first(None)}) == 4


def test_mirroring_turns_whole_rows(data):
    plain, mixed = everything(data), everything(data, mirror=True, seed=0)
    turned = plain._replace(
        observation=plain.observation[..., ::-1].copy(),
        action_mask=plain.action_mask[:, MIRROR_ACTIONS].copy(),
        policy=plain.policy[:, MIRROR_ACTIONS].copy(),
        action=MIRROR_ACTIONS[plain.action],
    )
    rows = list(zip(row_keys(mixed), row_keys(plain), row_keys(turned), strict=True))
    assert all(found in either for found, *either in rows)
    assert 0.48 < np.mean([found == same for found, same, _ in rows]) < 0.52


def test_batch_sizes_and_layouts(data):
    sizes = [len(batch.action) for batch in data.batches(1000, window=1)]
    assert sizes == [1000] * (len(data) // 1000) + [len(data) % 1000]
    assert {len(batch.action) for batch in data.batches(1000, drop_last=True)} == {1000}
    first = next(data.batches(9, seed=0)).observation
    last = next(data.batches(9, seed=0, dtype=np.float16, channels_last=True)).observation
    assert (first.dtype, last.dtype) == (np.float32, np.float16)
    assert np.array_equal(first.transpose(0, 2, 3, 1), last)
    with pytest.raises(ValueError, match="batch_size"):
        data.batches(0)


def test_runs_add_up(tmp_path):
    first = self_play(games=3, out=tmp_path / "a", simulations=0, seed=0)
    both = self_play(games=4, out=tmp_path / "a", simulations=0, seed=1)
    assert (first.num_games, both.num_games, both.seeds) == (3, 7, [0, 1])
    again = self_play(games=8, out=tmp_path / "a", simulations=0, seed=1)
    assert len({game.game_id for game in again.games()}) == again.num_games == 11
    other = self_play(games=2, out=tmp_path / "b", simulations=0, seed=0)
    assert len(Dataset([tmp_path / "a", tmp_path / "b", tmp_path / "b"])) == len(again) + len(other)
    assert Dataset(tmp_path / "a", tmp_path / "b").num_games == 13


def test_command_line(tmp_path):
    starts = tmp_path / "starts.txt"
    starts.write_text(f"# two\n{Board.standard()}\n\n{position('Ed4').short()}\n")
    out = tmp_path / "a folder"
    assert command("self-play", "--games", 4, "--out", out, "--start", starts).returncode == 0
    assert {len(game.board(0).pieces()) for game in Dataset(out).games()} == {32, 3}
    shown = command("info", out).stdout
    assert f"games    4\nrows     {len(Dataset(out)):,}\n" in shown
    assert all(word in shown for word in ("results", "endings", "lengths"))

    starts.write_text(f"{position('Ed4').short()}\ng [R r]\n")
    for arguments, reason in [
        (
            ["self-play", "--games", 1, "--out", out, "--start", starts],
            "starts.txt, line 2: the short",
        ),
        (["self-play", "--games", -1, "--out", out], "games must be at least 0"),
        (["info", tmp_path / "nowhere"], "nowhere"),
    ]:
        failed = command(*arguments)
        assert failed.returncode == 1
        assert reason in failed.stderr
        assert "Traceback" not in failed.stderr


def test_a_shuffle_is_uniform_over_shards_of_any_size(tmp_path):
    for games in (1, 3):
        self_play(
            games=games,
            out=tmp_path,
            simulations=0,
            max_turns=1,
            start=Board.standard(),
            seed=games,
        )
    data, fields = Dataset(tmp_path), ["game_id", "observation"]
    places = {}
    for seed in range(300):
        rows = next(data.arrays(99, fields, seed=seed, mirror=False))
        for place, (game, planes) in enumerate(zip(*rows.values(), strict=True)):
            places.setdefault((game, planes.tobytes()), []).append(place)
    counts = np.array([np.bincount(found, minlength=len(data)) for found in places.values()])
    expected, freedom = 300 / len(data), (len(data) - 1) ** 2
    assert counts.shape == (len(data), len(data))
    assert ((counts - expected) ** 2 / expected).sum() < 1.5 * freedom
