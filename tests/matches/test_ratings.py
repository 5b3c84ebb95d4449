"""Ratings and their intervals, on simulated games between players of known strength."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from arimaa import Color, Match, Outcome, Termination, Tournament


def chance(elo):
    return 1 / (1 + 10 ** (-elo / 400))


class Played:
    """As much of a Game as a result needs. No two have the same `moves`."""

    _record = SimpleNamespace(start=lambda: None)
    OUTCOMES = tuple(Outcome(side, Termination.GOAL) for side in Color)

    def __init__(self, names, index, is_won):
        side, self.moves = index % 2, index
        self.tags = {"White": names[side], "Black": names[1 - side], "Round": str(index + 1)}
        self.outcome = self.OUTCOMES[side if is_won else 1 - side]


def match(results, names="ab"):
    """From the first player's results, with None for a game that did not end."""
    games = [Played(names, index, won) for index, won in enumerate(results) if won is not None]
    return Match(tuple(names), tuple(games), sum(filter(None, results)))


def table(results, anchor):
    matches = [match(wins, pair) for pair, wins in results.items()]
    names = dict.fromkeys(name for pair in results for name in pair)
    return Tournament(tuple(names), tuple(matches), anchor)


def simulate(rng, elo, games, spread):
    """Results with this mean, from boards that favour gold or silver by `spread` Elo.

    A negative `spread` favours one of the players instead, with both colours.
    """
    leads = np.linspace(-2500, 2500, 501)
    lead = np.interp(chance(elo), (chance(leads + spread) + chance(leads - spread)) / 2, leads)
    favour = np.outer(rng.choice([-spread, spread], games), [1, -1 if spread > 0 else 1])
    return (rng.random(games) < chance(lead + favour.ravel()[:games])).tolist()


def scores(results):
    return [chance(elo) for elo in match(results).elo_interval]


def test_the_interval_of_sweeps_splits_and_single_games():
    z2 = 1.959964**2
    assert match([1, 1, 1, 0] * 25).elo == pytest.approx(190.85, abs=0.01)
    assert scores([1] * 20) == pytest.approx([10 / (10 + z2), 1])
    assert (match([1] * 20).elo_interval[1], match([0]).elo_interval[0]) == (math.inf, -math.inf)
    radius = z2 / (50 + z2) / 2
    assert scores([1, 0] * 50) == pytest.approx([0.5 - radius, 0.5 + radius])
    wilson = pytest.approx([0.6570, 0.8245], abs=1e-4)
    assert scores([1, None, None, 1, 1, None, None, 0] * 25) == wilson
    assert scores([1, 1] * 75 + [0, 0] * 25) == wilson
    assert match([]).elo_interval == (-math.inf, math.inf)


@pytest.mark.parametrize("spread", [0, 400, -300])
@pytest.mark.parametrize(("games", "elo"), [(5, 100), (21, 300), (100, 30)])
def test_the_interval_of_a_match_covers_the_truth(games, elo, spread):
    rng = np.random.default_rng(0)
    found = [match(simulate(rng, elo, games, spread)).elo_interval for _ in range(400)]
    covered = np.mean([low < elo < high for low, high in found])
    assert 0.925 <= covered <= (0.985 if games == 100 else 1)


@pytest.mark.parametrize(
    ("pairs", "games", "spread"),
    [
        ("ab ac ad bc bd cd", 50, 400),
        ("ab bc cd", 100, 0),
        ("ab bc cd", 100, -300),
        ("ca cb cd", 20, 0),
    ],
)
def test_ratings_and_intervals_recover_known_strengths(pairs, games, spread):
    rng, truth = np.random.default_rng(0), {"a": -150, "b": 0, "c": 100, "d": 400}
    errors, covered = [], []
    for _ in range(200):
        results = {
            p: simulate(rng, truth[p[0]] - truth[p[1]], games, spread) for p in pairs.split()
        }
        intervals = table(results, "b").intervals
        assert intervals["b"] == (0, 0)
        errors.append([np.mean(intervals[name]) - truth[name] for name in "acd"])
        covered.append([intervals[name][0] < truth[name] < intervals[name][1] for name in "acd"])
    assert np.abs(np.mean(errors, 0)).max() < 150 / games**0.5
    assert np.mean(covered) == pytest.approx(0.96, abs=0.03)


def test_clean_sweeps_and_players_without_games():
    found = table({"ab": [1] * 9999, "bc": [1] * 10, "dc": []}, "c")
    a, b, c, d = found.ratings.values()
    assert math.inf > a > b > c == 0
    assert math.isnan(d)
    assert "9999-0" in repr(found)
    assert "nan" not in repr(found) + found._repr_html_()
