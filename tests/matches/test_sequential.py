import math

import numpy as np
import pytest

from arimaa._matches.pairs import SequentialTest


def chance(elo):
    return 1 / (1 + 10 ** (-elo / 400))


@pytest.mark.parametrize(
    ("sprt", "bias"), [((0, 60), 0), ((0, 60), 300), ((-50, 100, 0.02, 0.15), 0), ((100, 300), 0)]
)
def test_the_sequential_test_keeps_its_error_rates(sprt, bias):
    """`bias` is how much each starting board favours one colour, which ties a pair's results."""
    rng, runs = np.random.default_rng(0), 1000
    leads = np.linspace(-1500, 1500, 30001)
    for elo, right, rate in zip(sprt[:2], ("H0", "H1"), sprt[2:] or (0.05, 0.05), strict=True):
        lead = np.interp(chance(elo), (chance(leads + bias) + chance(leads - bias)) / 2, leads)
        wrong = 0
        for _ in range(runs):
            test, played = SequentialTest(sprt), 0
            while not test.verdict:
                for is_won in (
                    (rng.random((10, 2)) < chance(lead + np.array([bias, -bias]))).ravel().tolist()
                ):
                    test.add(played, is_won, played)
                    played += 1
            wrong += test.verdict != right
        assert rate / 4 < wrong / runs < rate + 2.5 * math.sqrt(rate * (1 - rate) / runs)


def test_quick_games_do_not_decide_the_test():
    test = SequentialTest((0, 100))
    for index in range(2, 200):
        test.add(index, True, index)
    assert (test.verdict, test.llr) == (None, 0)
    for index in (0, 1):
        test.add(index, True, index)
    assert test.verdict == "H1"
