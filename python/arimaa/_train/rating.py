"""Placing a checkpoint on a ladder whose foot is GreedyPlayer."""

from __future__ import annotations

from collections.abc import Sequence

from arimaa import _core
from arimaa._base.types import Array, Seed
from arimaa._core import Board
from arimaa._matches.match import play_match
from arimaa._play.network import Network
from arimaa._searchers.players import GreedyPlayer, Player, SearchPlayer

SIMULATIONS = 32
_MAX_TURNS = 200


class _Greedy(GreedyPlayer):
    """Keeps to the run's threads."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        return _core.greedy_actions(boards, _core.seed_key(seed), self._threads)


def likeliest_elo(results: Sequence[tuple[float, int, int]]) -> float:
    """From each opponent's Elo, the wins against it and the games. Half a win and half a loss
    against the strongest are added, which keeps it finite."""
    strongest = max(elo for elo, _, _ in results)
    counted = [*results, (strongest, 0.5, 1)]
    low, high = strongest - 4000, strongest + 4000
    for _ in range(40):
        guess = (low + high) / 2
        surplus = sum(wins - n / (1 + 10 ** ((elo - guess) / 400)) for elo, wins, n in counted)
        low, high = (guess, high) if surplus > 0 else (low, guess)
    return low


def rate(
    network: Network, earlier: Sequence[tuple[Network, float]], games: int, seed: Seed, threads: int
) -> tuple[float, list[float]]:
    """Its Elo, and its scores against GreedyPlayer and each earlier network with its Elo."""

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
