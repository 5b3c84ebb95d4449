import pytest

from arimaa import Network, TrainConfig
from arimaa._train import rating


def test_the_likeliest_elo():
    assert rating.likeliest_elo([(100, 7500, 10000)]) == pytest.approx(290.8, abs=0.1)
    assert rating.likeliest_elo([(0, 7597, 10000), (400, 2403, 10000)]) == pytest.approx(200, abs=1)
    assert 400 < rating.likeliest_elo([(0, 10, 10)]) < 600


def test_a_clean_sweep_is_rated_by_the_strongest_opponent():
    alone = rating.likeliest_elo([(500, 10, 10)])
    assert alone < rating.likeliest_elo([(0, 10, 10), (500, 10, 10)]) < alone + 50


def test_a_rating_is_of_its_scores_against_greedy_and_each_checkpoint():
    config = TrainConfig(rating_simulations=0, max_turns=4)
    network, earlier = Network(0, width=32), [(Network(1, width=32), 300.0)]
    elo, (greedy, previous) = rating.rate(network, earlier, 4, config, 1, 0)
    assert elo == rating.likeliest_elo([(0, 4 * greedy, 4), (300, 4 * previous, 4)])
    assert rating.rate(network, earlier, 4, config, 2, 0) == (elo, [greedy, previous])
