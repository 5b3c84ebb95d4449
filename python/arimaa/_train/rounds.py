"""The self-play of one round, in blocks of games. Any process can play any part of it."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arimaa import _core
from arimaa._base.types import Seed
from arimaa._evaluators.evaluators import AnyEvaluator
from arimaa._mcts.options import PUCT, GraphSearch, Gumbel, Options
from arimaa._selfplay.recorder import GameList
from arimaa._selfplay.run import Run
from arimaa._shards.schema import GameEntry
from arimaa._train.config import TrainConfig, start_shares

HANDWRITTEN = "handwritten"
# With fewer games at once, threads wait for each other. With more, the trees outgrow the caches.
_GAMES_PER_THREAD = 16
_STEPS_PER_TURN = 4


class Played(NamedTuple):
    """Finished games in the order of their indices, and the processor time of any other process."""

    games: list[tuple[_core.Rows, GameEntry]]
    remote_seconds: float = 0.0


class Round:
    """All that decides the games of a round. `teacher` is an evaluator, or HANDWRITTEN.

    With `needs_game` it gets a game even if its time has run out.
    """

    def __init__(
        self,
        config: TrainConfig,
        teacher: AnyEvaluator | str,
        games: int,
        seeds: tuple[Seed, Seed],
        *,
        needs_game: bool,
    ) -> None:
        self._teacher, self._block_games = teacher, config.block_games
        self.is_called, self._needs_game = callable(teacher), needs_game
        puct = PUCT(config.exploration, config.noise_alpha, config.noise_fraction)
        engine = GraphSearch(_STEPS_PER_TURN * config.simulations, dict(config.engine_params))
        scale = _STEPS_PER_TURN if config.algorithm == "engine" else 1
        games_seed, starts_seed = seeds
        self._run = Run(
            options=Options(
                simulations=config.simulations,
                algorithm=puct if config.algorithm == "puct" else Gumbel(config.max_considered),
                teacher=engine if config.algorithm == "engine" else None,
                dtype=np.uint8,
            ),
            seed=games_seed,
            start=_core.training_starts(games, _core.seed_key(starts_seed), start_shares(config)),
            max_turns=config.max_turns,
            temperature=config.temperature,
            full_search_share=config.full_search_share,
            cheap_simulations=scale * config.cheap_simulations,
            resign=config.resign,
            played_out_share=config.played_out_share,
        )

    def for_any_device(self) -> Round:
        """The round with a PyTorch teacher copied to the CPU, so that any node can unpickle it."""
        if not self.is_called:
            return self
        portable = copy.copy(self)
        portable._teacher = copy.deepcopy(self._teacher)
        portable.move_teacher("cpu")
        return portable

    def move_teacher(self, device: str) -> None:
        if (module := getattr(self._teacher, "module", None)) is not None:
            module.to(device)

    def play(
        self, indices: range, threads: int, stop: float, report: Callable[[], object]
    ) -> Played:
        """Plays these games, or none if the monotonic time `stop` comes first.

        Those that have ended by then are the shortest, which are no fair sample. They are kept only
        by a round that needs a game.
        """
        needs_game = self._needs_game and indices.start == 0
        if not needs_game and time.monotonic() >= stop:
            return Played([])
        evaluate = _core.Model.heuristic() if isinstance(self._teacher, str) else self._teacher
        size = self._block_games if self.is_called else _GAMES_PER_THREAD * threads
        options = replace(self._run.options, batch_size=size, threads=threads)
        run, collector = self._run.with_options(options), GameList()
        with closing(run.play(evaluate, [(indices.start, indices.stop)], collector)) as play:
            for _ in play:
                report()
                if (collector.games or not needs_game) and time.monotonic() >= stop:
                    break
        if len(collector.games) < len(indices) and not needs_game:
            return Played([])
        return Played(sorted(collector.games, key=lambda game: game[1].game_id))
