"""Ratings and the sequential test, on simulated games between players of known strength."""

import math

import numpy as np
import pytest

from arimaa import Match, Tournament
from arimaa._matches.sequential import SequentialTest


def chance(elo):
    return 1 / (1 + 10 ** (-elo / 400))


def table(results, anchor):
    matches = [Match(pair, (None,) * games, wins) for pair, (wins, games) in results.items()]
    names = dict.fromkeys(name for pair in results for name in pair)
    return Tournament(tuple(names), tuple(matches), anchor)


@pytest.mark.parametrize(
    ("pairs", "games"),
    [("ab ac ad bc bd cd", 100), ("ab bc cd", 100), ("ca cb cd", 20)],
    ids=["all against all", "a ladder", "a short gauntlet"],
)
def test_ratings_and_intervals_recover_known_strengths(pairs, games):
    rng, truth = np.random.default_rng(0), {"a": -150, "b": 0, "c": 100, "d": 400}
    errors, covered = [], []
    for _ in range(500):
        results = {
            (x, y): (rng.binomial(games, chance(truth[x] - truth[y])), games)
            for x, y in pairs.split()
        }
        ratings, intervals = (found := table(results, "b")).ratings, found.intervals
        assert (ratings["b"], intervals["b"]) == (0, (0, 0))
        errors.append([ratings[name] - truth[name] for name in "acd"])
        covered.append([intervals[name][0] < truth[name] < intervals[name][1] for name in "acd"])
    assert np.abs(np.mean(errors, 0)).max() < 150 / games**0.5 / 2
    assert np.mean(covered, 0) == pytest.approx([0.955] * 3, abs=0.03)


def test_clean_sweeps_and_players_without_games():
    found = table({("a", "b"): (9999, 9999), ("b", "c"): (10, 10), ("d", "c"): (0, 0)}, "c")
    a, b, c, d = found.ratings.values()
    assert math.inf > a > b > c == 0
    assert math.isnan(d)
    assert "9999-0" in repr(found)
    assert "nan" not in repr(found) + found._repr_html_()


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
                    test.add(played, is_won)
                    played += 1
            wrong += test.verdict != right
        assert rate / 4 < wrong / runs < rate + 2.5 * math.sqrt(rate * (1 - rate) / runs)


def test_quick_games_do_not_decide_the_test():
    test = SequentialTest((0, 100))
    for index in range(2, 200):
        test.add(index, True)
    assert (test.verdict, test.llr) == (None, 0)
    for index in (0, 1):
        test.add(index, True)
    assert test.verdict == "H1"
