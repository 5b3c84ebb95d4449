"""Elo ratings from wins and losses."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from arimaa._base.types import Array

Z_95 = 1.959964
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


def fit(
    wins: Array, anchor: int, variance: Callable[[int, int, float], float]
) -> tuple[Array, Array]:
    """Bradley-Terry ratings above the anchor's, and their standard errors.

    `wins[i, j]` counts those of `i` over `j`. `variance(i, j, score)` is the variance of that count
    for each game, if `i` truly scores so much; it goes into a sandwich estimator of the errors.
    Both results are NaN where no games lead to the anchor.
    """
    have_met, linked = wins + wins.T > 0, np.arange(len(wins)) == anchor
    for _ in wins:
        linked |= have_met[linked].any(0)
    free = np.flatnonzero(linked & (np.arange(len(wins)) != anchor))
    wins, strengths = wins + _PRIOR_WINS * have_met, np.zeros(len(wins))
    games = wins + wins.T
    for _ in range(1000):
        chances = 0.5 + 0.5 * np.tanh((strengths[:, None] - strengths) / 2)
        inverse_hessian = np.linalg.inv(_laplacian(games * chances * chances.T)[np.ix_(free, free)])
        step = inverse_hessian @ (wins - games * chances).sum(1)[free]
        # Newton's method overshoots where a score is lopsided.
        strengths[free] += step / max(1, size := np.abs(step).max(initial=0))
        if size < 1e-9:
            break
    variances = np.zeros_like(games)
    for i, j in np.argwhere(have_met):
        variances[i, j] = games[i, j] * variance(i, j, chances[i, j])
    covariance = inverse_hessian @ _laplacian(variances)[np.ix_(free, free)] @ inverse_hessian
    errors = np.zeros(len(wins))
    errors[free] = np.sqrt(np.diag(covariance))
    return np.where(linked, _ELO * strengths, np.nan), np.where(linked, _ELO * errors, np.nan)
