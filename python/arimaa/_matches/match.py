"""Matches between two players."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from arimaa._base.pickles import Versioned, public
from arimaa._base.types import Path, Seed
from arimaa._core import Board
from arimaa._games.game import Game
from arimaa._matches.config import MatchConfig
from arimaa._matches.live_game import Cost
from arimaa._matches.pairing import Pairing, logging_games
from arimaa._matches.pairs import PairCounts, SequentialTest
from arimaa._matches.ratings import elo_of
from arimaa._mcts.options import MAX_TURNS
from arimaa._players.asking import name_of
from arimaa._players.players import Player, checked_names


@public
@dataclass(frozen=True, repr=False)
class Match(Versioned):
    """The result of `play_match`, for the first player, who has gold in games 0, 2, 4 and so on.

    A forfeited game has the cause in its `Reason` tag. With `sprt`, `llr` is the log-likelihood
    ratio, and `verdict` is "H1" for the higher Elo, "H0" for the lower, or None if the games ran
    out first. A match that stopped early has the games that had ended, each with its `Round` tag.

    `seconds` and `evaluations` are each player's processor time and evaluated positions in these
    games. A figure is NaN if it is unknown, as for games that release 0.1 played.
    """

    players: tuple[str, str]
    games: tuple[Game, ...]
    wins: int
    verdict: str | None = None
    llr: float | None = None
    seconds: tuple[float, float] = field(default=(math.nan, math.nan), compare=False)
    evaluations: tuple[float, float] = field(default=(math.nan, math.nan), compare=False)

    @property
    def losses(self) -> int:
        """The games that the second player won. There are no draws."""
        return len(self.games) - self.wins

    @property
    def score(self) -> float:
        """The first player's share of the points; NaN before the first game."""
        return self.wins / len(self.games) if self.games else math.nan

    @property
    def elo(self) -> float:
        """By how many Elo points the first player is stronger; infinite if one side won all."""
        return elo_of(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        """The 95% interval of `elo`, from the pairs of games. Repetitions of a game count once."""
        low, high = pair_counts(self).score_interval()
        return elo_of(low), elo_of(high)

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables

        first, second = self.players
        if not self.games:
            return tables.table(f"{first} against {second}: no games", [])
        endings = Counter(str(game.outcome.termination) for game in self.games if game.outcome)
        low, high = self.elo_interval
        elo = f"{self.elo:+z.0f} for the first\n95% interval {low:+z.0f} to {high:+z.0f}"
        rows = [
            ("First", f"{first}\nwon {self.wins:,} ({self.score:.1%})"),
            ("Second", f"{second}\nwon {self.losses:,} ({1 - self.score:.1%})"),
            ("Elo", elo.replace("inf", "\u221e")),
            ("Endings", tables.shares(dict(endings.most_common()))),
        ]
        if (distinct := pair_counts(self).distinct) < len(self.games):
            rows.append(("Distinct games", f"{distinct:,}, which the interval counts"))
        if not math.isnan(sum(self.seconds)):
            rows.append(("Processor time", " and ".join(f"{s:,.2f} s" for s in self.seconds)))
        if self.llr is not None:
            rows.append(("Sequential test", self._test_summary()))
        return tables.table(f"Match of {len(self.games):,} games", rows)

    def _test_summary(self) -> str:
        verdict = f"{self.verdict} accepted" if self.verdict else "undecided"
        return f"{verdict}, LLR {self.llr or 0:.2f}"

    def __repr__(self) -> str:
        if not self.games:
            return f"{self.players[0]} against {self.players[1]}: no games"
        low, high = self.elo_interval
        distinct = pair_counts(self).distinct
        text = (
            f"{self.players[0]} against {self.players[1]}: {self.wins}-{self.losses}, "
            f"{self.score:.1%}, Elo {self.elo:+z.0f} (95%: {low:+z.0f} to {high:+z.0f})"
        )
        if distinct < len(self.games):
            text += f"; {distinct} distinct games"
        return text if self.llr is None else f"{text}; {self._test_summary()}"


def describe_seconds(match: Match) -> str:
    return " to ".join(f"{seconds:,.1f} s" for seconds in match.seconds)


def pair_counts(match: Match) -> PairCounts:
    return PairCounts.of(match.players[0], match.games)


def result_of(pairing: Pairing) -> Match:
    """The pairing's games so far, as a Match."""
    games = tuple(game for _, game in sorted(pairing.games.items()))
    test = pairing.test
    first, second = (Cost.total(both[player] for both in pairing.costs) for player in range(2))
    return Match(
        pairing.names,
        games,
        pairing.wins,
        verdict=None if test is None else test.verdict,
        llr=None if test is None else test.llr,
        seconds=(first.seconds, second.seconds),
        evaluations=(first.evaluations, second.evaluations),
    )


def run_match(
    players: Sequence[Player],
    names: Sequence[str] | None,
    config: MatchConfig,
    sprt: Sequence[float] | None,
    out: Path | None,
    progress: bool | None,
) -> tuple[Match, int]:
    """Plays a match. Returns it, and how many of its games were in `out` already."""
    first, second = map(name_of, players)
    own = (f"{first} (first)", f"{second} (second)") if first == second else (first, second)
    test = None if sprt is None else SequentialTest(sprt)
    pairing = Pairing(players, checked_names(names) or own, test)
    result = partial(result_of, pairing)
    with logging_games("match", [pairing], config, out, progress, result) as save:
        pairing.play(range(config.games), config, config.key, save)
    return result(), pairing.resumed


@public
def play_match(
    first: Player,
    second: Player,
    games: int = 100,
    *,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = MAX_TURNS,
    names: tuple[str, str] | None = None,
    sprt: Sequence[float] | None = None,
    time_control: str | None = None,
    out: Path | None = None,
    resume: bool = False,
    concurrency: int | None = None,
    progress: bool | None = None,
) -> Match:
    """Play a match. The players are not closed, and one that raises ForfeitError loses that game.

    start: each pair of games begins from one board, with colours swapped: by default a freshly
        drawn set-up, or else these in turn. `Board()` lets the players set up.
    max_turns: a game this long is judged by the score rule.
    names: what to call the players.
    sprt: `(elo0, elo1)`, or with the error rates `alpha` and `beta` after them, by default 0.05.
        The match stops as soon as one of the two is clearly nearer the first player's lead.
    time_control: as arimaa.com writes it, such as "2s/10s". A player that oversteps it loses.
    out: a PGN file that gets each game as it ends. A second call plays only those that it lacks,
        and is refused if a player or a setting of the match has changed.
    resume: says that your own player or an outside engine is the same as the one that played the
        games in `out`, which cannot be known. It is needed for a file from before 0.3 too.
    concurrency: the games in progress at once, which `choose` gets as a batch. By default it is 10,
        and grows as games end. With an engine, a clock or two players of whole moves it is 1, and
        more are played in threads, each with its own copy of the engine.

    After any exception, its `match` attribute is the result so far.
    """
    config = MatchConfig(games, seed, start, max_turns, time_control, concurrency, resume=resume)
    return run_match((first, second), names, config, sprt, out, progress)[0]
