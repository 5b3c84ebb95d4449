"""Each derived field against a plain computation in pandas."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, everything, named, position, shared, stepped

import arimaa
from arimaa import Dataset

DERIVED = ["moves_left", "td_value", "reply", "final_pieces", "mirrored"]


@pytest.fixture(params=["version 1", "self-play", "version 2", "archives"])
def folder(request, tmp_path):
    if request.param.startswith("version"):
        return ROOT / "tests" / "fixtures" / f"v{request.param[-1]}" / "dataset"
    if request.param == "archives":
        games = arimaa.read_games(sorted(shared("archives").glob("*.txt")), errors="skip")
        Dataset.from_games(games, tmp_path)
    else:
        start = [arimaa.Board(), stepped(position("Ed4 rd5 cb6", "s"), "cb6s")]
        arimaa.self_play(None, 12, tmp_path, simulations=4, seed=0, start=start, resign=-0.9)
    return tmp_path


def expected(folder, td_lambda):
    files = sorted(folder.glob("*.parquet"))
    frame = pd.concat(map(pd.read_parquet, files), ignore_index=True)
    games = frame.groupby("game_id", sort=False)
    frame["moves_left"] = games.plies.transform("first") - frame.ply
    opens_turn = frame.to_move != games.to_move.shift()
    openings = frame.action.where(opens_turn).groupby(frame.game_id).shift(-1)
    frame["reply"] = openings.groupby(frame.game_id).bfill().fillna(-1)

    values = []
    for _, game in games:
        ahead, mover, backwards = game.value.iloc[-1], game.to_move.iloc[-1], []
        for row in game[["to_move", "search_value"]][::-1].itertuples():
            ahead = ahead if row.to_move == mover else -ahead
            ahead, mover = (1 - td_lambda) * row.search_value + td_lambda * ahead, row.to_move
            backwards.append(ahead)
        values += backwards[::-1]

    last = {}
    for game in Dataset(folder).games():
        last[game.game_id] = planes = np.zeros((2, 12, 8, 8), np.uint8)
        for square, piece in game.board().pieces().items():
            rank, file = int(square[1]) - 1, "abcdefgh".index(square[0])
            planes[0, 6 * piece.color + piece.animal, rank, file] = 1
            planes[1, 6 * (1 - piece.color) + piece.animal, 7 - rank, file] = 1
    return {
        "moves_left": frame.moves_left.to_numpy(np.int32),
        "td_value": np.array(values, np.float32),
        "reply": frame.reply.to_numpy(np.int64),
        "final_pieces": np.array(
            [last[i][side] for i, side in zip(frame.game_id, frame.to_move, strict=True)]
        ),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("mirror", "td_lambda"), [(False, 0.9), (True, 0.5)])
def test_derived_fields(folder, mirror, td_lambda):
    wanted = expected(folder, td_lambda)
    found = named(
        Dataset(folder), [*DERIVED, "observation"], mirror=mirror, td_lambda=td_lambda, seed=0
    )
    turned, plain = found["mirrored"], everything(Dataset(folder)).observation
    assert (turned.dtype, turned.any(), turned.all()) == (bool, mirror, False)
    wanted["observation"] = plain
    for name in ("observation", "final_pieces"):
        wanted[name][turned] = wanted[name][turned][..., ::-1]
    has_reply = turned & (wanted["reply"] >= 0)
    wanted["reply"][has_reply] = arimaa.MIRROR_ACTIONS[wanted["reply"][has_reply]]
    for name, values in wanted.items():
        assert (found[name].dtype, found[name].shape) == (values.dtype, values.shape)
        assert np.abs(found[name].astype(np.float32) - values).max() < 1e-5, name
