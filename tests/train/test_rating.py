import pytest

from arimaa._train import rating


def test_the_likeliest_elo():
    assert rating.likeliest_elo([(100, 7500, 10000)]) == pytest.approx(290.8, abs=0.1)
    assert rating.likeliest_elo([(0, 7597, 10000), (400, 2403, 10000)]) == pytest.approx(200, abs=1)
    assert 400 < rating.likeliest_elo([(0, 10, 10)]) < 600
