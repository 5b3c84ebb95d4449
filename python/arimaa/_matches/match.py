"""Matches between two players: their games, logging and resuming those, and the result."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from arimaa._base.pickles import Versioned, public
from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._core import Board
from arimaa._drawing import tables
from arimaa._games.game import Game
from arimaa._matches import schedule
from arimaa._matches.config import MatchConfig
from arimaa._matches.game_log import GameLog, Save
from arimaa._matches.live_game import Cost
from arimaa._matches.pairs import PairCounts, SequentialTest, identity
from arimaa._matches.ratings import elo_of
from arimaa._mcts.options import MAX_TURNS
from arimaa._players.asking import name_of
from arimaa._players.players import Player, checked_names


class Pairing:
    """Two players, and their finished games by index."""

    def __init__(
        self, players: Sequence[Player], names: tuple[str, str], test: SequentialTest | None = None
    ) -> None:
        self.players, self.names, self.test = players, names, test
        self.games: dict[int, Game] = {}
        # For each of those games, what it cost the first player and the second.
        self.costs: list[tuple[Cost, Cost]] = []
        # The first player's wins, and the number of games that were read from the file.
        self.wins = 0
        self.resumed = 0

    def _count(self, index: int, game: Game, costs: list[Cost]) -> None:
        is_won = game.outcome is not None and game.outcome.winner == index % 2
        self.games[index] = game
        self.costs.append((costs[index % 2], costs[1 - index % 2]))
        self.wins += is_won
        if self.test:
            self.test.add(index, is_won, identity(game, index % 2))

    def resume(self, log: GameLog, games: int) -> None:
        """Takes those of the first `games` games that the log has."""
        for index in range(games):
            if (found := log.find(self.names, index)) is not None:
                self._count(index, *found)
        self.resumed = len(self.games)

    def play(self, indices: range, config: MatchConfig, seed: Seed, save: Save) -> None:
        """Plays those of these games that are missing, or until the sequential test decides."""
        missing = (index for index in indices if index not in self.games)
        with closing(schedule.play(self.players, self.names, missing, config, seed)) as ended:
            while not (self.test and self.test.verdict) and (live := next(ended, None)):
                assert live.record is not None
                with uninterrupted():
                    self._count(live.index, live.record, live.costs)
                    save(live.record, live.costs)


@contextmanager
def logging_games(
    kind: str,
    pairings: Sequence[Pairing],
    config: MatchConfig,
    out: Path | None,
    progress: bool | None,
    result: Callable[[], object],
) -> Iterator[Save]:
    """Resumes the pairings from `out`, and yields the function that saves each new game.

    `kind` is "match" or "tournament". It labels the progress bar, and is the attribute in which any
    exception from the block carries `result()`.
    """
    players = {
        name: player
        for pairing in pairings
        for name, player in zip(pairing.names, pairing.players, strict=True)
    }
    with ExitStack() as stack:
        add: Save | None = None
        if out is not None:
            log = GameLog(config, players, [pairing.names for pairing in pairings])
            add = stack.enter_context(log.opened(out, resume=config.resume))
            for pairing in pairings:
                pairing.resume(log, config.games)
        resumed = sum(pairing.resumed for pairing in pairings)
        try:
            with progress_bar(progress, config.games * len(pairings), kind, initial=resumed) as bar:

                def save(game: Game, costs: list[Cost]) -> None:
                    if add:
                        add(game, costs)
                    bar.update()

                yield save
        except BaseException as error:
            vars(error)[kind] = partial = result()
            error.add_note(f"So far, in this exception's `{kind}` attribute:\n{partial}")
            raise


@public
@dataclass(frozen=True, repr=False)
class Match(Versioned):
    """The result of `play_match`, for the first player, who has gold in games 0, 2, 4 and so on.

    Attributes:
        players: The two players' names.
        games: The games that ended, each with its number in the tag `Round`. One that was lost by
            forfeit or on time has the cause in its tag `Reason`.
        wins: The games that the first player won.
        verdict: With `sprt`, "H1" for the higher Elo, "H0" for the lower, or `None` if the games
            ran out first.
        llr: With `sprt`, the log-likelihood ratio, and otherwise `None`.
        seconds: Each player's processor time in these games, or NaN if that is unknown.
        evaluations: The positions that each player evaluated in these games, or NaN if that is
            unknown.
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
        if failures := sum("Reason" in game.tags for game in self.games):
            text += f"; {failures} lost by forfeit or on time"
        return text if self.llr is None else f"{text}; {self._test_summary()}"


def pair_counts(match: Match) -> PairCounts:
    return PairCounts.of(match.players[0], match.games)


def result_of(pairing: Pairing) -> Match:
    """The pairing's games so far, as a Match."""
    games = tuple(game for _, game in sorted(pairing.games.items()))
    test = pairing.test
    first, second = ([both[player] for both in pairing.costs] for player in range(2))
    return Match(
        pairing.names,
        games,
        pairing.wins,
        verdict=None if test is None else test.verdict,
        llr=None if test is None else test.llr,
        seconds=(sum(x.seconds for x in first), sum(x.seconds for x in second)),
        evaluations=(sum(x.evaluations for x in first), sum(x.evaluations for x in second)),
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
    """Play a match between two players.

    The players are not closed, and one that raises `ForfeitError` loses that game. After any other
    exception, its `match` attribute is the result so far.

    Args:
        first: The player that the result is for. It has gold in games 0, 2, 4 and so on.
        second: The other player.
        games: How many games to play, or with `sprt` the most.
        seed: An integer, or a tuple of integers, that decides the games. `None` takes the seed of
            `out`, or else draws one.
        start: The boards to begin from, in turn. Each serves a pair of games with the colours
            swapped, and `Board()` lets the players set up. `None` draws two set-ups for each pair.
        max_turns: A game this long, counting each side's turns, is judged by the score rule. `None`
            is no limit.
        names: What to call the two players.
        sprt: `(elo0, elo1)`, for a sequential test. The match stops as soon as one of the two is
            clearly nearer the first player's lead. The error rates `alpha` and `beta` may follow,
            and are 0.05 by default.
        time_control: A clock for every player, as arimaa.com writes it, such as "2s/10s". A player
            that oversteps it loses.
        out: A PGN file that gets each game as it ends. A second call plays only the games that it
            lacks.
        resume: Says that your own player or an outside engine is the same as the one that played
            the games in `out`, which cannot be known. A file from before release 0.3 needs it too.
        concurrency: How many games are in progress at once, which `choose` gets as a batch. `None`
            begins with 10, and grows as games end. With an engine, a clock or two players of whole
            moves `None` is 1, and more are played in threads, each with its own copy of the engine.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

    Raises:
        ValueError: `out` holds games of other players, or with other settings.
    """
    config = MatchConfig(games, seed, start, max_turns, time_control, concurrency, resume=resume)
    return run_match((first, second), names, config, sprt, out, progress)[0]
