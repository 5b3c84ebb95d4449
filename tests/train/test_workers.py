import pytest

from arimaa._train.workers import pieces


@pytest.mark.parametrize("workers", [1, 2, 3, 8, 100])
def test_pieces_keep_each_blocks_games_and_leave_no_worker_idle(workers):
    blocks = [range(16), range(16, 32)]
    cut = pieces(blocks, workers)
    assert [[game for piece in block for game in piece] for block in cut] == [*map(list, blocks)]
    assert sum(map(len, cut)) >= min(workers, 32)
