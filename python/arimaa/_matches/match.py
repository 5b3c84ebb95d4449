"""Matches between two players."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from arimaa._base.pickles import Versioned
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._core import Board
from arimaa._matches import schedule
from arimaa._matches.config import MatchConfig
from arimaa._matches.game_log import GameLog
from arimaa._matches.pairs import PairCounts, identity
from arimaa._matches.ratings import elo_of
from arimaa._matches.sequential import SequentialTest
from arimaa._records.game import Game
from arimaa._searchers.options import MAX_TURNS
from arimaa._searchers.players import Player, checked_names, name_of


@public
@dataclass(frozen=True, repr=False)
class Match(Versioned):
    """The result of `play_match`, for the first player, who has gold in games 0, 2, 4 and so on.

    A forfeited game has the cause in its `Reason` tag. With `sprt`, `llr` is the log-likelihood
    ratio, and `verdict` is "H1" for the higher Elo, "H0" for the lower, or None if the games ran
    out first. A match that stopped early has the games that had ended, each with its `Round` tag.
    """

    players: tuple[str, str]
    games: tuple[Game, ...]
    wins: int
    verdict: str | None = None
    llr: float | None = None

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
        low, high = self._tally().score_interval()
        return elo_of(low), elo_of(high)

    def _tally(self) -> PairCounts:
        return PairCounts.of(self.players[0], self.games)

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables

        endings = Counter(str(game.outcome.termination) for game in self.games if game.outcome)
        low, high = self.elo_interval
        elo = f"{self.elo:+.0f} (95% interval {low:+.0f} to {high:+.0f})"
        rows = [
            ("Result", f"{self.wins} won, {self.losses} lost: {self.score:.1%}"),
            ("Elo", elo.replace("inf", "\u221e")),
            ("Endings", tables.shares(dict(endings.most_common()))),
        ]
        distinct = self._tally().distinct
        rows += [("Distinct games", str(distinct))] * (distinct < len(self.games))
        rows += [("Sequential test", self._test)] * (self.llr is not None)
        return tables.table(" against ".join(self.players), rows)

    @property
    def _test(self) -> str:
        said = {"H1": "H1 accepted", "H0": "H0 accepted"}.get(self.verdict or "", "undecided")
        return f"{said}, LLR {self.llr or 0:.2f}"

    def __repr__(self) -> str:
        if not self.games:
            return f"{self.players[0]} against {self.players[1]}: no games"
        (low, high), distinct = self.elo_interval, self._tally().distinct
        text = (
            f"{self.players[0]} against {self.players[1]}: {self.wins}-{self.losses}, "
            f"{self.score:.1%}, Elo {self.elo:+.0f} (95%: {low:+.0f} to {high:+.0f})"
        )
        if distinct < len(self.games):
            text += f"; {distinct} distinct games"
        return text if self.llr is None else f"{text}; {self._test}"


class Pairing:
    """Two players, and their games so far by index."""

    def __init__(
        self,
        players: Sequence[Player],
        names: tuple[str, str],
        test: SequentialTest | None = None,
    ) -> None:
        self._players, self._names, self._test = players, names, test
        self.games: dict[int, Game] = {}
        self._wins = 0

    def _count(self, index: int, game: Game) -> None:
        is_won = game.outcome is not None and game.outcome.winner == index % 2
        self.games[index], self._wins = game, self._wins + is_won
        if self._test:
            self._test.add(index, is_won, identity(game, index % 2))

    def resume(self, log: GameLog, games: int) -> None:
        for index in range(games):
            if (game := log.find(self._names, index)) is not None:
                self._count(index, game)

    def play(
        self, indices: range, config: MatchConfig, seed: Seed, keep: Callable[[Game], object]
    ) -> None:
        """Those of these games that are missing, until the test has a verdict."""
        missing = (index for index in indices if index not in self.games)
        with closing(schedule.play(self._players, self._names, missing, config, seed)) as contests:
            while not (self._test and self._test.verdict) and (contest := next(contests, None)):
                assert contest.game is not None
                with uninterrupted():
                    self._count(contest.index, contest.game)
                    keep(contest.game)

    def result(self) -> Match:
        games = tuple(game for _, game in sorted(self.games.items()))
        test = (self._test.verdict, self._test.llr) if self._test else (None, None)
        return Match(self._names, games, self._wins, *test)


def run_match(
    players: Sequence[Player],
    names: Sequence[str] | None,
    config: MatchConfig,
    sprt: Sequence[float] | None,
    out: Path | None,
    progress: bool | None,
) -> tuple[Match, int]:
    """The match, and how many of its games were in `out` already."""
    first, second = map(name_of, players)
    own = (f"{first} (first)", f"{second} (second)") if first == second else (first, second)
    named = checked_names(names) or own
    pairing = Pairing(players, named, None if sprt is None else SequentialTest(sprt))
    with closing(GameLog(out)) as log:
        log.resume(config, dict(zip(named, players, strict=True)), [named])
        pairing.resume(log, config.games)
        resumed = len(pairing.games)
        try:
            with progress_bar(progress, config.games, "match", initial=resumed) as bar:

                def keep(game: Game) -> None:
                    log.add(game)
                    bar.update()

                pairing.play(range(config.games), config, config.key, keep)
        except BaseException as error:
            vars(error).update(match=(match := pairing.result()), games=list(match.games))
            error.add_note(f"So far, in this exception's `match` and `games` attributes: {match}")
            raise
    return pairing.result(), resumed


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
        and is refused if a player or a term of the match has changed.
    concurrency: the games in progress at once, which `choose` gets as a batch. By default it is 10,
        and grows as games end. With an engine or a clock it is 1, and more are played in threads,
        each with its own copy of the engine.

    After any exception, its `match` attribute is the result so far, and `games` has its games.
    """
    config = MatchConfig(games, seed, start, max_turns, time_control, concurrency)
    return run_match((first, second), names, config, sprt, out, progress)[0]
