"""Elo ratings from wins and losses."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from arimaa._base.types import Array

Z_95 = 1.959964
# Elo points for each unit of log-odds.
_ELO = 400 / math.log(10)
# Wins given to both sides of each pairing, which keep ratings finite after a clean sweep.
_PRIOR_WINS = 0.5


def expected_score(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / _ELO))


def elo_of(score: float) -> float:
    if score in (0, 1):
        return math.copysign(math.inf, score - 0.5)
    return _ELO * math.log(score / (1 - score))


def _laplacian(weights: Array) -> Array:
    return np.asarray(np.diag(weights.sum(1)) - weights)


def _win_chances(elos: Array) -> Array:
    """The Bradley-Terry model: P(i beats j) = sigmoid((elo[i] - elo[j]) / _ELO)."""
    return np.asarray(0.5 + 0.5 * np.tanh((elos[:, None] - elos) / (2 * _ELO)))


def _inverse_hessian(games: Array, chances: Array, free: Array) -> Array:
    """The inverse Hessian of the negative log-likelihood, in the free players' log-odds."""
    return np.linalg.inv(_laplacian(games * chances * chances.T)[np.ix_(free, free)])


def likeliest_elos(wins: Array, fixed: Mapping[int, float]) -> Array:
    """Maximum-likelihood Elo ratings by Newton's method, with those in `fixed` held as given.

    `wins[i, j]` counts the wins of `i` over `j`. Games must link each free player to a fixed one.
    """
    elos = np.full(len(wins), float(max(fixed.values())))
    elos[list(fixed)] = list(fixed.values())
    free = np.setdiff1d(np.arange(len(wins)), list(fixed))
    games = wins + wins.T
    for _ in range(1000):
        chances = _win_chances(elos)
        step = _inverse_hessian(games, chances, free) @ (wins - games * chances).sum(1)[free]
        size = np.abs(step).max(initial=0)
        # A full step overshoots where a score is lopsided.
        elos[free] += _ELO * step / max(1, size)
        if size < 1e-9:
            break
    return elos


def fit(
    wins: Array, anchor: int, variance: Callable[[int, int, float], float]
) -> tuple[Array, Array]:
    """Bradley-Terry ratings above the anchor's, and their standard errors.

    `wins[i, j]` counts those of `i` over `j`. `variance(i, j, score)` is the variance of that count
    for each game, if `i` truly scores so much; it goes into a sandwich estimator of the errors.
    Both results are NaN where no games lead to the anchor.
    """
    have_met = wins + wins.T > 0
    is_anchor = np.arange(len(wins)) == anchor
    linked = is_anchor.copy()
    for _ in wins:
        linked |= have_met[linked].any(0)
    free = np.flatnonzero(linked & ~is_anchor)
    wins = wins + _PRIOR_WINS * have_met
    elos = likeliest_elos(wins, dict.fromkeys(np.flatnonzero(is_anchor | ~linked).tolist(), 0))
    games, chances = wins + wins.T, _win_chances(elos)
    inverse_hessian = _inverse_hessian(games, chances, free)
    variances = np.zeros_like(games)
    for i, j in np.argwhere(have_met):
        variances[i, j] = games[i, j] * variance(i, j, chances[i, j])
    covariance = inverse_hessian @ _laplacian(variances)[np.ix_(free, free)] @ inverse_hessian
    errors = np.zeros(len(wins))
    errors[free] = np.sqrt(np.diag(covariance))
    return np.where(linked, elos, np.nan), np.where(linked, _ELO * errors, np.nan)
