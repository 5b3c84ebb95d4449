"""The statistics of a match: its confidence interval and its sequential test.

Both count pairs of games. The two games of a pair begin from one board, so their results are not
independent: a board that favours a colour tends to split its pair.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from arimaa._base import checks
from arimaa._games.game import Game, record_of
from arimaa._matches.live_game import GAME_NUMBER_TAG, as_written
from arimaa._matches.ratings import Z_95, expected_score


def pair_chances(pairs: Sequence[float], score: float) -> tuple[float, float, float]:
    """The maximum-likelihood chances of a lost, split and won pair, given their mean score."""
    lost, split, won = pairs
    rest = 1 - score
    # With chances (rest - h, 2h, score - h), the log-likelihood is greatest at the smaller root of
    # sum(pairs) * h^2 - linear * h + constant.
    linear, constant = split + lost * score + won * rest, split * score * rest
    root = math.sqrt(max(linear**2 - 4 * sum(pairs) * constant, 0))
    half = 2 * constant / (linear + root) if constant else 0
    return rest - half, 2 * half, score - half


def identity(game: Game, side: int) -> Hashable:
    """A key that a game shares with its repetitions. `side` is the first player's colour."""
    return side, record_of(game).start(), game.moves, game.outcome


class PairCounts(NamedTuple):
    """The first player's results in a match, counted by pairs of games."""

    # How many pairs it lost, split and won.
    pairs: tuple[float, float, float]
    # How many games without a partner it lost and won.
    singles: tuple[int, int]
    # The number of games, if repetitions count once.
    distinct: int

    @staticmethod
    def of(first: str, games: Sequence[Game]) -> PairCounts:
        """Counts the games of the player called `first`.

        A Match pickled by release 0.1 has no `Round` tags, and may give both players one name.
        """
        results, seen = list[tuple[int, bool]](), set[Hashable]()
        for place, game in enumerate(games):
            white, black = (as_written(game.tags.get(name, "")) for name in ("White", "Black"))
            side = place % 2 if white == black else int(white != as_written(first))
            pair = (int(game.tags.get(GAME_NUMBER_TAG, place + 1)) - 1) // 2
            results.append((pair, game.outcome is not None and game.outcome.winner == side))
            seen.add(identity(game, side))
        pairs, singles = [0, 0, 0], [0, 0]
        for _, group in itertools.groupby(results, lambda result: result[0]):
            wins = [is_won for _, is_won in group]
            for start in range(0, len(wins), 2):
                both = wins[start : start + 2]
                (pairs if len(both) == 2 else singles)[sum(both)] += 1
        return PairCounts((pairs[0], pairs[1], pairs[2]), (singles[0], singles[1]), len(seen))

    @property
    def games(self) -> float:
        return 2 * sum(self.pairs) + sum(self.singles)

    @property
    def wins(self) -> float:
        return self.pairs[1] + 2 * self.pairs[2] + self.singles[1]

    def variance(self, score: float) -> float:
        """The variance of the number of wins, divided by the games, if the true score is this."""
        _, split, _ = pair_chances(self.pairs, score)
        of_game = score * (1 - score)
        return (sum(self.pairs) * (4 * of_game - split) + sum(self.singles) * of_game) / self.games

    def padded(self) -> PairCounts:
        """The counts with one more pair of each kind, so that equal results have a variance too."""
        lost, split, won = self.pairs
        copies = self.games / self.distinct
        return self._replace(pairs=(lost + copies, split + copies, won + copies))

    def score_interval(self) -> tuple[float, float]:
        """The true scores that a score test at 95% does not reject.

        For pairs alone that is Tango's interval, and for single games Wilson's.
        """
        if not self.games:
            return 0, 1
        observed = self.wins / self.games

        def bound(rejected: float) -> float:
            """Bisects between the observed score and one that the test rejects."""
            accepted = observed
            for _ in range(50):
                score = (accepted + rejected) / 2
                if self.distinct * (score - observed) ** 2 <= Z_95**2 * self.variance(score):
                    accepted = score
                else:
                    rejected = score
            return accepted

        return bound(0), bound(1)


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
