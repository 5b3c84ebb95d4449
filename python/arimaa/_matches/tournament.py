"""Several players, and their ratings."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from arimaa._base import checks
from arimaa._base.pickles import Versioned, public
from arimaa._base.types import Path, Seed
from arimaa._core import Board
from arimaa._drawing import tables
from arimaa._games.game import Game
from arimaa._matches import ratings
from arimaa._matches.config import MatchConfig
from arimaa._matches.match import Match, Pairing, logging_games, pair_counts, result_of
from arimaa._matches.pairs import PairCounts
from arimaa._mcts.options import MAX_TURNS
from arimaa._players.asking import name_of
from arimaa._players.players import GreedyPlayer, Player

# The pairings take turns, in this many passes, so that the table of a stopped run is balanced.
_PASSES = 4
_MIN_PAIRS_IN_A_PASS = 10


@public
@dataclass(frozen=True, repr=False)
class Tournament(Versioned):
    """The result of `tournament`. It prints, and draws in a notebook, as a cross table.

    Attributes:
        players: The players' names.
        matches: A `Match` for each two players that met.
        anchor: The name of the player whose rating is 0.
    """

    players: tuple[str, ...]
    matches: tuple[Match, ...]
    anchor: str

    @property
    def games(self) -> tuple[Game, ...]:
        """The games of every match."""
        return tuple(game for match in self.matches for game in match.games)

    def _wins(self) -> np.ndarray:
        """The matrix of each player's wins over each other."""
        wins = np.zeros((len(self.players),) * 2, np.int64)
        for match in self.matches:
            first, second = map(self.players.index, match.players)
            wins[first, second] += match.wins
            wins[second, first] += match.losses
        return wins

    def _fitted(self) -> list[tuple[str, float, float]]:
        """Each player's name, Elo and the radius of its 95% interval, from the strongest down."""
        wins = np.zeros((len(self.players),) * 2)
        padded: dict[tuple[int, int], PairCounts] = {}
        for match in filter(lambda match: match.games, self.matches):
            first, second = map(self.players.index, match.players)
            counts = pair_counts(match)
            # Repetitions of a game count once.
            wins[first, second] = counts.distinct * counts.wins / counts.games
            wins[second, first] = counts.distinct - wins[first, second]
            padded[first, second] = counts.padded()

        def variance(i: int, j: int, score: float) -> float:
            return padded[i, j].variance(score) if (i, j) in padded else variance(j, i, 1 - score)

        elos, errors = ratings.fit(wins, self.players.index(self.anchor), variance)
        order = np.argsort(-elos, kind="stable")
        return [(self.players[i], float(elos[i]), ratings.Z_95 * float(errors[i])) for i in order]

    @property
    def ratings(self) -> dict[str, float]:
        """Elo above the anchor, fitted to all games at once, from the strongest down.

        It is NaN for a player whom no chain of games links to the anchor.
        """
        return {name: elo for name, elo, _ in self._fitted()}

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each rating, from the pairs of games. Repetitions count once."""
        return {name: (elo - radius, elo + radius) for name, elo, radius in self._fitted()}

    def _cells(self) -> list[list[str]]:
        """The cross table as text, with its header row first."""
        fitted, wins = self._fitted(), self._wins()
        order = [self.players.index(name) for name, _, _ in fitted]
        rows = [["", "Player", "Elo", "95%", "Games", "Score", *map(str, range(1, len(order) + 1))]]
        for rank, (row, (name, elo, radius)) in enumerate(zip(order, fitted, strict=True), 1):
            won, games = wins[row].sum(), wins[row].sum() + wins[:, row].sum()
            spread = "anchor" if name == self.anchor else f"+/-{radius:.0f}"
            rating = ["", ""] if math.isnan(elo) else [f"{elo:+z.0f}", spread]
            results = (
                f"{wins[row, i]}-{wins[i, row]}" if wins[row, i] + wins[i, row] else ""
                for i in order
            )
            score = f"{won / games:.1%}" if games else ""
            rows.append([str(rank), name, *rating, str(games), score, *results])
        return rows

    def _repr_html_(self) -> str:
        head, *rows = self._cells()
        rows = [[*row[:3], row[3].replace("+/-", "\u00b1"), *row[4:]] for row in rows]
        head[6:] = [f"vs {rank}" for rank in head[6:]]
        note = f"Elo is relative to {self.anchor}, with its 95% interval. Results are wins-losses."
        return tables.grid(f"Tournament of {len(self.games):,} games", head, rows, [1], note)

    def __repr__(self) -> str:
        return "\n".join(tables.text_grid(self._cells(), [1]))


@public
def tournament(
    players: Mapping[str, Player],
    games: int = 100,
    *,
    gauntlet: str | None = None,
    anchor: str | None = None,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = MAX_TURNS,
    time_control: str | None = None,
    out: Path | None = None,
    resume: bool = False,
    concurrency: int | None = None,
    progress: bool | None = None,
) -> Tournament:
    """Play a match between each two of several players, all from the same boards, and rate them.

    The players are not closed. After any exception, its `tournament` attribute is the result so
    far.

    Args:
        players: The players, by name.
        games: How many games each two players play.
        gauntlet: The name of the one player that meets the others, who then do not meet each other.
        anchor: The name of the player whose rating is 0. `None` is a `GreedyPlayer`, or else the
            last player.
        seed: An integer, or a tuple of integers, that decides the games. `None` takes the seed of
            `out`, or else draws one.
        start: The boards to begin from, in turn. Each serves a pair of games with the colours
            swapped, and `Board()` lets the players set up. `None` draws two set-ups for each pair.
        max_turns: A game this long, counting each side's turns, is judged by the score rule. `None`
            is no limit.
        time_control: A clock for every player, as arimaa.com writes it, such as "2s/10s". A player
            that oversteps it loses.
        out: A PGN file that gets each game as it ends. A second call plays only the games that it
            lacks, also for more games or further players.
        resume: Says that your own player or an outside engine is the same as the one that played
            the games in `out`, which cannot be known. A file from before release 0.3 needs it too.
        concurrency: How many games are in progress at once, which `choose` gets as a batch. `None`
            begins with 10, and grows as games end. With an engine, a clock or two players of whole
            moves `None` is 1, and more are played in threads, each with its own copy of the engine.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.

    Raises:
        ValueError: `out` holds games of a player that has changed, or with other settings.
    """
    config = MatchConfig(games, seed, start, max_turns, time_control, concurrency, resume=resume)
    return run_tournament(players, gauntlet, anchor, config, out, progress)


def run_tournament(
    players: Mapping[str, Player],
    gauntlet: str | None,
    anchor: str | None,
    config: MatchConfig,
    out: Path | None,
    progress: bool | None,
) -> Tournament:
    if not isinstance(players, Mapping) or not all(isinstance(name, str) for name in players):
        raise TypeError("players must be a dict from names to players")
    if len(names := tuple(players)) < 2:
        raise ValueError("a tournament needs two players or more")
    for player in players.values():
        name_of(player)  # raises for anything but a player
    if anchor is None:
        anchor = next((name for name in names if type(players[name]) is GreedyPlayer), names[-1])
    anchor = checks.choice("anchor", anchor, *names)
    meetings = list(itertools.combinations(names, 2))
    if gauntlet is not None:
        checks.choice("gauntlet", gauntlet, *names)
        meetings = [(gauntlet, name) for name in names if name != gauntlet]
    pairings = [Pairing([players[name] for name in pair], pair) for pair in meetings]

    def result() -> Tournament:
        return Tournament(names, tuple(map(result_of, pairings)), anchor)

    games_in_a_pass = 2 * max(math.ceil(config.games / 2 / _PASSES), _MIN_PAIRS_IN_A_PASS)
    with logging_games("tournament", pairings, config, out, progress, result) as save:
        for first in range(0, config.games, games_in_a_pass):
            indices = range(first, min(first + games_in_a_pass, config.games))
            for number, pairing in enumerate(pairings):
                pairing.play(indices, config, (config.key, number), save)
    return result()
