"""Rating a checkpoint in Elo above GreedyPlayer, by matches against it and earlier checkpoints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from arimaa._base.types import Seed
from arimaa._matches.match import play_match
from arimaa._matches.ratings import likeliest_elos
from arimaa._mcts.options import Gumbel
from arimaa._players.players import GreedyPlayer, Player, SearchPlayer
from arimaa._train.config import TrainConfig

# The search of the rating games. It is fixed, so that all releases' curves have one scale.
_ALGORITHM = Gumbel(max_considered=16)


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
    evaluate: Any,
    earlier: Sequence[tuple[Any, float]],
    games: int,
    config: TrainConfig,
    threads: int,
    seed: Seed,
) -> tuple[float, list[float]]:
    """An evaluator's Elo, and its scores against GreedyPlayer and each (evaluator, Elo) given."""

    def player(evaluate: Any) -> Player:
        return SearchPlayer(
            evaluate, config.rating_simulations, algorithm=_ALGORITHM, threads=threads
        )

    opponents = [(player(other), elo) for other, elo in earlier]
    opponents.insert(0, (GreedyPlayer(threads=threads), 0.0))
    results = []
    for number, (opponent, elo) in enumerate(opponents):
        match = play_match(
            player(evaluate),
            opponent,
            games,
            seed=(seed, number),
            max_turns=config.max_turns,
            progress=False,
        )
        results.append((elo, match.wins, games))
    return likeliest_elo(results), [wins / games for _, wins, _ in results]
