"""The training loop. Each round plays games and fits the network, and some also rate it.

While one round is fitted, the next is played, by the network as it was before that fit. A round is
saved only once the next has all its games, so the saved network is always the teacher of the games
that are missing. A round's games and its fit depend only on the seed, the config and the rounds
before it, and never on a clock, unless the time runs out. So a run that is resumed goes on as it
would have.
"""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arimaa import _core
from arimaa._base.background import BackgroundQueue
from arimaa._base.signals import uninterrupted
from arimaa._data import epochs
from arimaa._data.dataset import Dataset
from arimaa._network.validation import validate
from arimaa._train import rating
from arimaa._train.config import TrainConfig, distilling
from arimaa._train.folder import Folder, Purpose, State
from arimaa._train.learner import RoundBatches
from arimaa._train.replay import Mix, ReplayBuffer
from arimaa._train.reports import Point
from arimaa._train.rounds import HANDWRITTEN, Played, Round
from arimaa._train.students import NATIVE, Student
from arimaa._train.workers import Workers

Callback: TypeAlias = Callable[[dict[str, float]], object]

# The rows that a game is assumed to have, until the run has played some.
_GUESSED_ROWS_PER_GAME = 200
# A rating plays each opponent one game for so many processor seconds since the last rating.
_CORE_SECONDS_PER_RATING_GAME = 12
# About how long a rating takes, as a share of the time since the last.
_RATING_TIME_SHARE = 0.02
# A rating plays GreedyPlayer, and this many of the latest checkpoints.
_RATED_CHECKPOINTS = 2
# When the games stop, a whole round and part of another are yet to be fitted.
_FITS_AFTER_STOP = 1.5


class Budget(NamedTuple):
    """The seconds of this call, and the games of the whole run. Either may be infinite."""

    seconds: float
    games: float


class _StartedRound(NamedTuple):
    """A round whose games the workers have been given."""

    number: int
    teacher: str
    games: int
    # The blocks that are yet to be stored, each with the results of its pieces.
    blocks: deque[tuple[range, list[Future[Played]]]]


def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Trainer:
    def __init__(
        self,
        folder: Folder,
        state: State,
        student: Student,
        workers: Workers,
        budget: Budget,
        bar: Any,
        mix: Mix | None,
        validation: Dataset | None,
    ) -> None:
        self._mix, self._validation = mix, validation
        self._folder, self._state, self._student = folder, state, student
        self._workers, self._bar = workers, bar
        self._config, self._budget = state.config, budget
        self._buffer = ReplayBuffer(folder.games, state)
        self._began = time.monotonic()
        # The wall clock and the processor clock at the last `_tick`.
        self._last_tick = self._began, time.process_time()
        self._rows_before = state.rows
        self._fit_seconds = 0.0
        self.last_teacher: str | None = None
        # The rounds that are yet to be fitted, oldest first.
        self._started: deque[_StartedRound] = deque()

    def run(self, callback: Callback | None) -> None:
        state = self._state
        if state.games >= self._budget.games:
            is_unrated = state.games > sum(point.games for point in state.points[-1:])
            with self._workers.making_room():
                if is_unrated and (ratings := self._rate()):
                    self._folder.log_round({"round": state.rounds, **ratings})
            return
        with self._workers.making_room():
            self._started.append(self._first_round())
            self._start_another(state.games, state.rows)
        self._store(self._started[0])
        while self._started:
            try:
                figures = self._fit_and_save(self._started.popleft())
            except FloatingPointError as error:
                kept = f"{self._folder.network} is the last good network"
                raise FloatingPointError(f"training stopped: {error}. {kept}") from None
            self._end_if_late()
            with self._workers.making_room():
                if not self._started or self._is_rating_due():
                    figures |= self._rate()
                    self._folder.log_round(figures)
                if callback is not None:
                    callback(figures)
            self._end_if_late()

    def _end_if_late(self) -> None:
        """Leaves the rounds that have been started to the next call."""
        if time.monotonic() >= self._began + self._budget.seconds:
            self._started.clear()

    def _stop(self) -> float:
        """When the games must stop, for the last fits and the rating to end in time."""
        fits = _FITS_AFTER_STOP * self._fit_seconds
        rating = _RATING_TIME_SHARE * self._unrated_seconds()
        return self._began + self._budget.seconds - fits - rating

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

    def _recipe(self, teacher: str) -> tuple[TrainConfig, float]:
        """A round's config, and how many times as many rows it plays and keeps."""
        if teacher == "distilled":
            return distilling(self._config), self._config.distilled_surplus
        return self._config, 1

    def _first_round(self) -> _StartedRound:
        state = self._state
        if state.played_by and (games := self._buffer.totals(state.rounds)[0]):
            return _StartedRound(state.rounds, state.played_by, games, deque())
        state.played_by = None  # the user may have deleted its games
        return self._start(state.rounds, self._budget.games - state.games, state.games, state.rows)

    def _start_another(self, games: int, rows: int) -> None:
        """Starts the round after the one in hand, which follows so many games and rows."""
        if self._started and time.monotonic() < self._stop():
            (last,) = self._started
            if (games_left := self._budget.games - games - last.games) > 0:
                self._started.append(self._start(last.number + 1, games_left, games, rows))

    def _start(self, number: int, games_left: float, games: int, rows: int) -> _StartedRound:
        """Has the games played that a round lacks. Games so far have had so many rows."""
        is_young = self._student.samples_trained < self._config.warm_up_rows
        name = self._config.warm_up_teacher if is_young else "self"
        config, surplus = self._recipe(name)
        wanted = surplus * _clamp(
            config.round_share * self._age(), config.min_round_rows, config.max_round_rows
        )
        size = max(1, round(wanted * (games + 1) / (rows + _GUESSED_ROWS_PER_GAME)))
        size = int(min(size, games_left))
        firsts = range(self._buffer.next_index(number), size, config.block_games)
        blocks = [range(first, min(first + config.block_games, size)) for first in firsts]
        # The other teachers of a warm-up are the built-in network, for which None stands.
        warm_up_teacher = HANDWRITTEN if name == HANDWRITTEN else None
        teacher = warm_up_teacher if is_young else self._student.teacher(self._workers.lock)
        seed_for = self._state.seed_for
        seeds = seed_for(Purpose.GAMES, number), seed_for(Purpose.STARTS, number)
        round_ = Round(config, teacher, size, seeds, needs_game=not self._started)
        results = self._workers.start(round_, blocks, self._stop())
        return _StartedRound(number, name, size, deque(zip(blocks, results, strict=True)))

    def _next_block(self, round_: _StartedRound) -> Callable[[], None] | None:
        """The call that stores a round's next block, if that has been played."""
        if not (round_.blocks and all(each.done() for each in round_.blocks[0][1])):
            return None
        block, results = round_.blocks.popleft()
        pieces = [each.result() for each in results]
        self._state.core_seconds += sum(piece.remote_seconds for piece in pieces)
        games = [game for piece in pieces for game in piece.games]
        return partial(self._buffer.add, round_.number, block, games, round_.teacher)

    def _store(self, round_: _StartedRound) -> None:
        """Waits for all of a round's games, and stores them."""
        while round_.blocks:
            self._workers.wait(round_.blocks[0][1], partial(self._tick, "playing"))
            if store := self._next_block(round_):
                store()
            self._tick("playing")

    def _finish_next_round(self) -> str | None:
        """Stores the next round's games, and returns its teacher, or None if it has no game."""
        if self._started:
            self._store(next_round := self._started[0])
            if self._buffer.totals(next_round.number)[0]:
                return next_round.teacher
        self._started.clear()
        return None

    def _batches(self, round_: _StartedRound, writes: BackgroundQueue[None]) -> RoundBatches:
        """The rows to fit in a round. Meanwhile, `writes` stores the next round's games."""
        config, surplus = self._recipe(round_.teacher)
        window = _clamp(
            config.window_share * self._age(), config.min_window_rows, config.max_window_rows
        )
        self._buffer.check_present(round_.number)
        parts = self._buffer.newest(surplus * window, config.keep_games)
        # The cap keeps a run that begins from a trained network from overfitting its first games.
        most = max(sum(part.rows for part in parts), config.reuse * config.min_round_rows)
        new_rows = self._buffer.totals(round_.number)[1]
        rows = max(1, round(min(config.reuse * new_rows / surplus, most)))
        rows = self._mix.total(rows) if self._mix else rows
        if self._student.architecture != NATIVE:
            # Batches of one size are compiled once, and batch normalisation needs several rows.
            rows = math.ceil(rows / config.batch_size) * config.batch_size
        seed = self._state.seed_for(Purpose.FIT, round_.number)
        sample = self._mix.with_own if self._mix else epochs.sample
        spans = sample(parts, rows, np.random.default_rng(_core.seed_key(seed)))

        def report() -> None:
            if writes.is_ready():
                writes.take()
            # One at a time, as no later block may be stored after a write has failed.
            if self._started and not writes and (store := self._next_block(self._started[0])):
                writes.submit(store)
            self._tick("fitting")

        age, workers = self._student.samples_trained, self._workers
        return RoundBatches(
            spans, config, seed, age, report, workers.unlocked, workers.free_threads
        )

    def _fit_and_save(self, round_: _StartedRound) -> dict[str, float]:
        """Ends a round, and returns its figures."""
        state, student, began = self._state, self._student, time.monotonic()
        games, rows, plies = self._buffer.totals(round_.number)
        self.last_teacher = round_.teacher
        with self._workers.making_room(), BackgroundQueue[None]("arimaa-replay") as writes:
            losses = student.fit(batches := self._batches(round_, writes))
            while writes:
                writes.take()
            self._start_another(state.games + games, state.rows + rows)
            validated, rate = self._validate(), student.learning_rate(batches.config)
        self._fit_seconds = time.monotonic() - began
        played_by = self._finish_next_round()
        self._tick("saving", redraw=True)
        figures = {
            "round": round_.number + 1,
            "minutes": state.seconds / 60,
            "core_hours": state.core_seconds / 3600,
            "games": state.games + games,
            "rows": state.rows + rows,
            "rows_fitted": student.samples_trained,
            **({} if rate is None else {"learning_rate": rate}),
            "turns_per_game": plies / games,
            **{f"{name.removesuffix('_loss')}_loss": loss for name, loss in losses.items()},
            **validated,
        }
        row = {"teacher": round_.teacher, **figures}
        with self._workers.making_room(), uninterrupted():
            self._folder.end_round(state, student, row, played_by)
        self._tick("saving", redraw=True)
        return figures

    def _validate(self) -> dict[str, float]:
        if self._validation is None:
            return {}
        evaluate: Any = self._student.evaluator()
        threads = self._workers.free_threads()
        metrics = validate(evaluate, self._validation, threads=threads, progress=False)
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
        evaluate, seed = self._student.evaluator(), state.seed_for(Purpose.RATING, state.rounds)
        elo, scores = rating.rate(
            evaluate, earlier, games, config, self._workers.free_threads(), seed
        )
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
