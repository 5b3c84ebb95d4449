import threading

import numpy as np
import pytest
from helpers import everything, hashed, network, texts, zeros

import arimaa
from arimaa import Board, self_play


def test_channels_last_wherever_there_is_a_dtype():
    def last(planes):
        assert planes.shape[1:] == (8, 8, 24)
        return network(planes.transpose(0, 3, 1, 2))

    board, data = Board.standard(), self_play(games=1, simulations=0, max_turns=1)
    calls = [
        lambda *a, **k: texts(self_play(*a, 2, simulations=2, max_turns=2, seed=0, **k)),
        lambda *a, **k: arimaa.search(board, *a, seed=0, pad=True, **k).policy.tolist(),
        lambda *a, **k: arimaa.SearchPlayer(*a, **k).choose([board]).tolist(),
        lambda *a, **k: arimaa.Engine(*a, nodes=200, **k).analyse(board).move,
        lambda *a, **k: everything(data.reanalyse(*a, simulations=2, **k)).policy.tolist(),
    ]
    for call in calls:
        assert call(last, channels_last=True) == call(network)


def test_the_next_batch_is_made_while_one_is_evaluated(monkeypatch):
    from arimaa._mcts import search as searching

    made, threads, waited = threading.Semaphore(0), set(), []

    class Watched(searching.BackgroundQueue):
        def __class_getitem__(cls, _):
            return cls

        def submit(self, run, evaluated):
            def watched():
                request, is_done = run(evaluated)
                if request:
                    made.release()
                return request, is_done

            super().submit(watched)

    def evaluate(planes):
        threads.add(threading.current_thread())
        if len(planes) == 64 and not waited:
            waited.append(made.acquire(timeout=20))
        return zeros(planes)

    monkeypatch.setattr(searching, "BackgroundQueue", Watched)
    boards = self_play(games=8, simulations=0, seed=0).sample_boards(200, seed=0)
    arimaa.search(boards, evaluate, simulations=2, batch_size=64)
    assert (waited, threads) == ([True], {threading.current_thread()})


def test_overlap_changes_no_game_and_no_batch():
    def run(batch_size, threads):
        seen, logits = [], np.zeros((batch_size, 273), np.float32)

        def reusing(planes):
            seen.append(hash(planes.tobytes()))
            logits[: len(planes)], values = hashed(planes)
            return logits[: len(planes)], values

        options = {"simulations": 2, "max_turns": 2, "seed": 0, "start": Board.standard()}
        return texts(
            self_play(reusing, 300, batch_size=batch_size, threads=threads, **options)
        ), seen

    first = run(64, 1)
    assert run(64, 2) == first
    assert run(7, 1)[0] == first[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [[0], [15], [16], [30], [3, 17]])
def test_the_first_bad_logit_is_found_in_any_row(bad, rows):
    games = self_play(games=2, simulations=0, seed=0).games()
    boards = [board for game in games for board in map(game.board, range(2, 18))][:31]

    def spoilt(planes):
        logits, values = zeros(planes)
        logits[rows, 272] = bad
        return logits, values

    with pytest.raises(ValueError, match=f"in row {rows[0]}, a logit is"):
        arimaa.search(boards, spoilt, simulations=0)
