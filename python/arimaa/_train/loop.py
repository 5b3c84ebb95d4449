"""The training loop. Each round plays games and fits the network, and some also rate it.

A round's games and its fit depend only on the seed, the config and the rounds before it, and never
on a clock, unless the time runs out. So a run that is resumed goes on as it would have.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arimaa import _core
from arimaa._base.signals import uninterrupted
from arimaa._data import epochs
from arimaa._data.dataset import Dataset
from arimaa._play.validation import validate
from arimaa._train import rating
from arimaa._train.config import TrainConfig, distilling
from arimaa._train.curve import Point
from arimaa._train.folder import Folder
from arimaa._train.learner import RoundBatches
from arimaa._train.mixing import Mix
from arimaa._train.replay import ReplayBuffer
from arimaa._train.rounds import HANDWRITTEN, BlockPlayer, Round
from arimaa._train.state import Purpose, State
from arimaa._train.students import NATIVE, Student

Callback: TypeAlias = Callable[[dict[str, float]], object]

# The rows that a game is assumed to have, until the run has played some.
_GUESSED_ROWS_PER_GAME = 200
# A rating plays each opponent one game for so many processor seconds since the last rating.
_CORE_SECONDS_PER_RATING_GAME = 12
# About how long a rating takes, as a share of the time since the last.
_RATING_TIME_SHARE = 0.02
# A rating plays GreedyPlayer, and this many of the latest checkpoints.
_RATED_CHECKPOINTS = 2


class Budget(NamedTuple):
    """The seconds of this call, and the games of the whole run. Either may be infinite."""

    seconds: float
    games: float


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Trainer:
    def __init__(
        self,
        folder: Folder,
        state: State,
        student: Student,
        player: BlockPlayer,
        budget: Budget,
        threads: int,
        bar: Any,
        mix: Mix | None,
        validation: Dataset | None,
    ) -> None:
        self._mix, self._validation = mix, validation
        self._folder, self._state, self._student = folder, state, student
        self._player, self._threads, self._bar = player, threads, bar
        self._config, self._budget = state.config, budget
        self._buffer = ReplayBuffer(folder.games, state)
        self._began = time.monotonic()
        # The wall clock and the processor clock at the last `_tick`.
        self._last_tick = self._began, time.process_time()
        self._rows_before = state.rows
        self._fit_seconds = 0.0

    def run(self, callback: Callback | None) -> None:
        state, budget = self._state, self._budget
        end, is_last = self._began + budget.seconds, state.games >= budget.games
        is_unrated = state.games > sum(point.games for point in state.points[-1:])
        if is_last and is_unrated and (ratings := self._rate()):
            self._folder.log_round({"round": state.rounds, **ratings})
        while not is_last:
            # The last round stops early, to leave time for its fit and its rating.
            stop = end - self._fit_seconds - _RATING_TIME_SHARE * self._unrated_seconds()
            teacher = self._warm_up_teacher() or "self"
            self._play(stop, teacher)
            try:
                figures = self._fit(teacher)
            except FloatingPointError as error:
                kept = f"{self._folder.network} is the last good network"
                raise FloatingPointError(f"training stopped: {error}. {kept}") from None
            is_last = time.monotonic() >= stop or state.games >= budget.games
            if is_last or self._is_rating_due():
                figures |= self._rate()
                self._folder.log_round(figures)
            if callback is not None:
                callback(figures)
            is_last |= time.monotonic() >= end

    def _unrated_seconds(self) -> float:
        """The run's time since its last rating."""
        return self._state.seconds - sum(60 * point.minutes for point in self._state.points[-1:])

    def _is_rating_due(self) -> bool:
        unrated, config = self._unrated_seconds(), self._config
        before = self._state.seconds - unrated
        return unrated >= _clamp(before, config.min_rating_seconds, config.max_rating_seconds)

    def _tick(self, doing: str, *, redraw: bool = False) -> None:
        """Adds the time since the last call to the run's totals, and updates the progress bar."""
        state = self._state
        wall, processor = time.monotonic(), time.process_time()
        is_new_second = int(wall - self._began) > int(self._last_tick[0] - self._began)
        state.seconds += wall - self._last_tick[0]
        state.core_seconds += processor - self._last_tick[1]
        self._last_tick = wall, processor
        if is_new_second or redraw:
            taken = max(wall - self._began, 1e-9)
            speed = (state.rows - self._rows_before) / taken
            about = f"{doing}, {state.games:,} games, {speed:,.0f} rows/s"
            self._bar.set_postfix_str(about, refresh=False)
            done = max(taken / max(self._budget.seconds, 1e-9), state.games / self._budget.games)
            self._bar.update(min(done, 1) - self._bar.n)

    def _age(self) -> float:
        """The rows of self-play that the network has learnt from, in this run and any before."""
        return self._student.samples_trained / float(self._config.reuse)

    def _warm_up_teacher(self) -> str | None:
        """The name of what plays in place of the network in this round, if anything does."""
        is_young = self._student.samples_trained < self._config.warm_up_rows
        return self._config.warm_up_teacher if is_young else None

    def _recipe(self) -> tuple[TrainConfig, float]:
        """This round's config, and how many times as many rows it plays and keeps."""
        if self._warm_up_teacher() == "distilled":
            return distilling(self._config), self._config.distilled_surplus
        return self._config, 1

    def _play(self, stop: float, teacher: str) -> None:
        """Plays the games that the round lacks, or until `stop` once a game has finished."""
        state, (config, surplus) = self._state, self._recipe()
        rows = surplus * _clamp(
            config.round_share * self._age(), config.min_round_rows, config.max_round_rows
        )
        games = max(1, round(rows * (state.games + 1) / (state.rows + _GUESSED_ROWS_PER_GAME)))
        games = int(min(games, self._budget.games - state.games))
        firsts = range(self._buffer.next_index(), games, config.block_games)
        blocks = [range(first, min(first + config.block_games, games)) for first in firsts]
        # None is the built-in network.
        evaluate = {"self": self._student.evaluator(), HANDWRITTEN: HANDWRITTEN}.get(teacher)
        seeds = state.seed_for(Purpose.GAMES), state.seed_for(Purpose.STARTS)
        round_ = Round(config, evaluate, games, seeds)
        with closing(self._player(round_, blocks, stop, lambda: self._tick("playing"))) as results:
            for block, played in zip(blocks, results, strict=False):
                state.core_seconds += played.remote_seconds
                self._buffer.add(block, played.games, teacher)

    def _fit(self, teacher: str) -> dict[str, float]:
        """Fits the network and ends the round. Returns the round's figures."""
        state, (config, surplus), began = self._state, self._recipe(), time.monotonic()
        student = self._student
        games, new_rows, plies = self._buffer.round_totals()
        window = _clamp(
            config.window_share * self._age(), config.min_window_rows, config.max_window_rows
        )
        parts = self._buffer.newest(surplus * window, config.keep_games)
        # The cap keeps a run that begins from a trained network from overfitting its first games.
        most = max(sum(part.rows for part in parts), config.reuse * config.min_round_rows)
        rows = max(1, round(min(config.reuse * new_rows / surplus, most)))
        rows = self._mix.total(rows) if self._mix else rows
        if student.architecture != NATIVE:
            # Batches of one size are compiled once, and batch normalisation needs several rows.
            rows = math.ceil(rows / config.batch_size) * config.batch_size
        seed = state.seed_for(Purpose.FIT)
        sample = self._mix.with_own if self._mix else epochs.sample
        spans = sample(parts, rows, np.random.default_rng(_core.seed_key(seed)))
        age = student.samples_trained
        losses = student.fit(RoundBatches(spans, config, seed, age, lambda: self._tick("fitting")))
        validated = self._validate()
        self._tick("saving", redraw=True)
        rate = student.learning_rate(config)
        figures = {
            "round": state.rounds + 1,
            "minutes": state.seconds / 60,
            "core_hours": state.core_seconds / 3600,
            "games": state.games + games,
            "rows": state.rows + new_rows,
            "rows_fitted": student.samples_trained,
            **({} if rate is None else {"learning_rate": rate}),
            "turns_per_game": plies / games,
            **{f"{name.removesuffix('_loss')}_loss": loss for name, loss in losses.items()},
            **validated,
        }
        with uninterrupted():
            self._folder.end_round(state, student, games, new_rows, {"teacher": teacher, **figures})
        self._fit_seconds = time.monotonic() - began
        self._tick("saving", redraw=True)
        return figures

    def _validate(self) -> dict[str, float]:
        if self._validation is None:
            return {}
        evaluate: Any = self._student.evaluator()
        metrics = validate(evaluate, self._validation, threads=self._threads, progress=False)
        return {f"validation_{name}": figure for name, figure in metrics._asdict().items()}

    def _rate(self) -> dict[str, float]:
        """Adds a point to the curve, and returns its ratings."""
        state, config, folder = self._state, self._config, self._folder
        self._tick("rating")
        rated = sum(3600 * point.core_hours for point in state.points[-1:])
        wanted = (state.core_seconds - rated) / _CORE_SECONDS_PER_RATING_GAME
        games = int(_clamp(wanted // 2 * 2, config.min_rating_games, config.max_rating_games))
        if not games:
            return {}
        newest_first = list(enumerate(state.points))[::-1][:_RATED_CHECKPOINTS]
        paths = [(folder.checkpoint(state, number), point.elo) for number, point in newest_first]
        earlier = [(self._student.read_network(path), elo) for path, elo in paths if path]
        evaluate, seed = self._student.evaluator(), state.seed_for(Purpose.RATING)
        elo, scores = rating.rate(evaluate, earlier, games, config, self._threads, seed)
        self._tick("rating")
        point = Point(
            state.seconds / 60,
            state.core_seconds / 3600,
            state.games,
            state.rows,
            *state.last_round,
            elo=elo,
            games_per_opponent=games,
            score_against_greedy=scores[0],
            score_against_previous=scores[1] if earlier else None,
        )
        with uninterrupted():
            folder.add_point(state, self._student, point)
        if not self._bar.disable:
            self._bar.write(str(point), file=self._bar.fp)
        ratings = {"elo": elo, "score_against_greedy": scores[0]}
        return ratings | ({"score_against_previous": scores[1]} if earlier else {})
