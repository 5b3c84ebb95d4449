import itertools
import threading

import pytest
from helpers import zeros

import arimaa
from arimaa import Board, self_play


def indices(data, forfeited=False):
    games = (g for g in data.games() if (g.outcome.termination == "forfeit") == forfeited)
    return sorted(int(game.tags["index"]) for game in games)


LONG_RUN = {"simulations": 0, "max_turns": 2, "seed": 0, "batch_size": 64}


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failure_while_batches_overlap_keeps_each_game_once(tmp_path, monkeypatch, error):
    from arimaa._shards import shard_writer, storage

    calls, stage = itertools.count(), storage.stage_shard
    stagings, options = itertools.count(), {"start": Board.standard(), **LONG_RUN}

    def evaluate(planes):
        if error is KeyboardInterrupt and next(calls) == 200:
            raise KeyboardInterrupt
        return zeros(planes)

    def failing_once(*arguments):
        if error is OSError and next(stagings) == 2:
            raise OSError(28, "No space left on device")
        stage(*arguments)

    monkeypatch.setattr(shard_writer, "SHARD_GAMES", 100)
    monkeypatch.setattr(storage, "stage_shard", failing_once)
    with pytest.raises(error) as caught:
        self_play(evaluate, 10**6, tmp_path, **options)
    indices = [game.tags["index"] for game in caught.value.dataset.games()]
    assert len(set(indices)) == len(indices) > 300
    assert arimaa.Dataset(tmp_path).num_games == len(indices)
    assert [thread for thread in threading.enumerate() if thread.name.startswith("arimaa-w")] == []
