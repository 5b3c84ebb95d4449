"""Rating a checkpoint in Elo above GreedyPlayer, by matches against it and earlier checkpoints."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from arimaa import _core
from arimaa._base.types import Array, Seed
from arimaa._core import Board
from arimaa._matches.match import play_match
from arimaa._matches.ratings import likeliest_elos
from arimaa._play.network import Network
from arimaa._searchers.players import GreedyPlayer, Player, SearchPlayer

SIMULATIONS = 32
_MAX_TURNS = 200


class _Greedy(GreedyPlayer):
    """A GreedyPlayer that uses no more threads than the run was given."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        return _core.greedy_actions(boards, _core.seed_key(seed), self._threads)


def likeliest_elo(results: Sequence[tuple[float, int, int]]) -> float:
    """A player's Elo, from (opponent's Elo, wins, games) for each opponent.

    Half a win and half a loss against the strongest are added, which keeps the result finite.
    """
    elos, won, games = np.array(results, float).T
    prior = 0.5 * (np.arange(len(results)) == elos.argmax())
    # The player is the last row and column.
    wins = np.zeros((len(results) + 1,) * 2)
    wins[-1, :-1] = won + prior
    wins[:-1, -1] = games - won + prior
    return float(likeliest_elos(wins, dict(enumerate(elos.tolist())))[-1])


def rate(
    network: Network, earlier: Sequence[tuple[Network, float]], games: int, seed: Seed, threads: int
) -> tuple[float, list[float]]:
    """The network's Elo, and its scores against GreedyPlayer and each (network, Elo) given."""

    def player(network: Network) -> Player:
        return SearchPlayer(network, SIMULATIONS, threads=threads)

    opponents = [(_Greedy(threads), 0.0), *((player(other), elo) for other, elo in earlier)]
    results = []
    for number, (opponent, elo) in enumerate(opponents):
        match = play_match(
            player(network),
            opponent,
            games,
            seed=(seed, number),
            max_turns=_MAX_TURNS,
            progress=False,
        )
        results.append((elo, match.wins, games))
    return likeliest_elo(results), [wins / games for _, wins, _ in results]
