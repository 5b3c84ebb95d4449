"""A match's results as pairs of games, whose two results are not independent.

Both games of a pair begin from one board, so a board that favours a colour tends to split it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from arimaa._matches.live_game import ROUND_TAG, as_written
from arimaa._matches.ratings import Z_95
from arimaa._records.game import Game, record_of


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
            pair = (int(game.tags.get(ROUND_TAG, place + 1)) - 1) // 2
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
        """With one more distinct pair of each kind, so that equal results have a variance too."""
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
