"""Ctrl-C stops every long call, and loses no finished game."""

import signal
import threading

import pytest
from helpers import network

import arimaa
from arimaa import Board, Dataset, self_play
from arimaa._shards.shard_writer import ShardWriter

BOARDS = [Board.standard()] * 2000
LONG_CALLS = {
    "self_play": lambda out: self_play(games=10**9, out=out, simulations=0),
    "deep self_play": lambda out: self_play(games=10**9, simulations=10**6),
    "network": lambda out: self_play(network, games=10**9, out=out),
    "search": lambda out: arimaa.search(BOARDS, simulations=10**5),
    "greedy": lambda out: arimaa.GreedyPlayer().choose(BOARDS * 100),
    "match": lambda out: arimaa.play_match(*[arimaa.SearchPlayer(simulations=10**4)] * 2),
    "import": lambda out: Dataset.from_games(
        iter(lambda: arimaa.Game.from_board(BOARDS[0]), None), out
    ),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call(tmp_path, monkeypatch, name):
    """Each would run for far longer than a test may."""
    ctrl_c, add = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]), ShardWriter.add
    keeps_games = name in ("self_play", "import")

    def add_and_start_the_timer(*given):
        add(*given)
        if ctrl_c.ident is None:
            ctrl_c.start()

    if keeps_games:
        monkeypatch.setattr(ShardWriter, "add", add_and_start_the_timer)
    else:
        ctrl_c.start()
    with pytest.raises(KeyboardInterrupt) as caught:
        LONG_CALLS[name](tmp_path)
    if keeps_games:
        assert caught.value.dataset.num_games == Dataset(tmp_path).num_games > 0
    assert BOARDS[0] == Board.standard()
