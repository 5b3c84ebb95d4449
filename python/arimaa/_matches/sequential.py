"""The generalised sequential probability ratio test (GSPRT), on pairs of games."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

from arimaa._base import checks
from arimaa._matches.pairs import pair_chances
from arimaa._matches.ratings import expected_score


def _log_likelihood(pairs: Sequence[int], score: float) -> float:
    """The greatest log-likelihood of so many lost, split and won pairs, given the mean score."""
    chances = pair_chances(pairs, score)
    return sum(count * math.log(p) for count, p in zip(pairs, chances, strict=True) if count)


class SequentialTest:
    """Counts pairs in the order that they began, since the first to end are not typical.

    Repetitions of a game count once.
    """

    def __init__(self, sprt: Sequence[float]) -> None:
        if not isinstance(sprt, Sequence) or len(sprt) not in (2, 4):
            raise ValueError(
                f"sprt must be (elo0, elo1) or (elo0, elo1, alpha, beta), not {sprt!r}"
            )
        low, high = (checks.real("an Elo of sprt", elo, -1000, 1000) for elo in sprt[:2])
        if low >= high:
            raise ValueError(f"sprt's second Elo must be above its first, not {low:g} and {high:g}")
        alpha, beta = (checks.real("an error rate", p, 1e-9, 0.4) for p in sprt[2:] or (0.05, 0.05))
        self._scores = expected_score(low), expected_score(high)
        self._bounds = math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)
        # The pairs lost, split and won, and the games that wait for an earlier one or a partner.
        self._pairs = [0, 0, 0]
        self._waiting: dict[int, tuple[bool, Hashable]] = {}
        self._distinct: set[Hashable] = set()
        self.llr = 0.0
        self.verdict: str | None = None

    def add(self, index: int, is_won: bool, identity: Hashable) -> None:
        """Takes a game's result, and updates `llr` and `verdict` for each pair that is now due."""
        self._waiting[index] = is_won, identity
        while not self.verdict:
            first = 2 * sum(self._pairs)
            if first not in self._waiting or first + 1 not in self._waiting:
                return
            wins, identities = zip(*map(self._waiting.pop, (first, first + 1)), strict=True)
            self._pairs[sum(wins)] += 1
            self._distinct.update(identities)
            null, other = (_log_likelihood(self._pairs, score) for score in self._scores)
            self.llr = (other - null) * len(self._distinct) / (first + 2)
            if not self._bounds[0] < self.llr < self._bounds[1]:
                self.verdict = "H1" if self.llr > 0 else "H0"
