"""The training loop. Each round plays games and fits the network, and some also rate it."""

from __future__ import annotations

import math
import time
from contextlib import closing
from typing import Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Losses, Path, Seed
from arimaa._data.streaming import TD_LAMBDA
from arimaa._play.network import Fitting, Network, network_with
from arimaa._play.run import Run
from arimaa._play.starts import training_starts
from arimaa._searchers.options import Gumbel
from arimaa._searchers.weights import weights_of
from arimaa._train import rating
from arimaa._train.curve import Point
from arimaa._train.folder import Folder, Purpose, State

_SIMULATIONS = 32
# So few simulations are better spent on a few actions than spread over many.
_ALGORITHM = Gumbel(max_considered=4)
_MAX_TURNS = 200
# With fewer games at once, threads wait for each other. With more, the trees outgrow the caches.
_GAMES_PER_THREAD = 16
_MIN_GAMES_PER_THREAD = 8
# The rows that a game is assumed to have, until the run has played some.
_GUESSED_ROWS_PER_GAME = 200
# Until it has been fitted to this many rows, a network plays worse than the hand-written score,
# which therefore plays the games in its place.
_WARM_UP_ROWS = 400_000
# How often a row is trained on, on average.
_REUSE = 2
# A round's rows and the replay buffer's are the network's age divided by these, within the bounds.
_ROUND_DIVISOR, _ROUND_ROWS = 25, (20_000, 200_000)
_WINDOW_DIVISOR, _WINDOW_ROWS = 3, (100_000, 3_000_000)
# The time between two ratings is the run's time at the last one, within these bounds.
_RATING_SECONDS = 30, 1800
# A rating plays each opponent one pair of games for so many thread-seconds since the last rating,
# within the bounds.
_THREAD_SECONDS_PER_PAIR, _RATING_PAIRS = 12, (5, 200)
# About how long a rating takes, as a share of the time since the last.
_RATING_TIME_SHARE = 0.05
# A rating plays GreedyPlayer, and this many of the latest checkpoints.
_RATED_CHECKPOINTS = 2


def _within(bounds: tuple[int, int], value: float) -> int:
    return int(min(max(value, bounds[0]), bounds[1]))


class _Trainer:
    def __init__(
        self, folder: Folder, state: State, network: Network, threads: int, bar: Any
    ) -> None:
        self._folder, self._state, self._network = folder, state, network
        self._threads, self._bar = threads, bar
        self._began = time.monotonic()
        # The wall clock and the processor clock at the last `_tick`.
        self._last_tick = self._began, time.process_time()
        self._rows_before = state.rows
        # Figures of the latest round.
        self._losses = Losses(0, 0)
        self._turns_per_game = 0.0
        self._fit_seconds = 0.0

    def run(self, seconds: float) -> None:
        end = self._began + seconds
        while True:
            # The last round stops early, to leave time for its fit and its rating.
            stop = end - self._fit_seconds - _RATING_TIME_SHARE * self._unrated_seconds()
            self._fit(self._play(stop))
            is_last = time.monotonic() >= stop
            last_rated = self._state.seconds - self._unrated_seconds()
            if is_last or self._unrated_seconds() >= _within(_RATING_SECONDS, last_rated):
                self._rate()
            if is_last or time.monotonic() >= end:
                return

    def _unrated_seconds(self) -> float:
        """The run's time since its last rating."""
        points = self._state.points
        return self._state.seconds - (60 * points[-1].minutes if points else 0)

    def _tick(self, doing: str) -> None:
        """Adds the time since the last call to the run's totals, and updates the progress bar."""
        state = self._state
        wall, processor = time.monotonic(), time.process_time()
        state.seconds += wall - self._last_tick[0]
        state.core_seconds += processor - self._last_tick[1]
        self._last_tick = wall, processor
        taken = wall - self._began
        if int(taken) > self._bar.n:
            speed = (state.rows - self._rows_before) / taken
            about = f"{doing}, {state.games:,} games, {speed:,.0f} rows/s"
            self._bar.set_postfix_str(about, refresh=False)
            self._bar.update(min(int(taken), self._bar.total or math.inf) - self._bar.n)

    def _age(self) -> float:
        """The rows of self-play that the network has learnt from, in this run and any before."""
        return weights_of(self._network).samples_trained / _REUSE

    def _play(self, stop: float) -> int:
        """Plays a round, or until `stop` once a game has finished. Returns the new rows."""
        state = self._state
        rows = _within(_ROUND_ROWS, self._age() / _ROUND_DIVISOR)
        games = round(rows * (state.games + 1) / (state.rows + _GUESSED_ROWS_PER_GAME))
        games = max(games, _MIN_GAMES_PER_THREAD * self._threads)
        is_warming_up = weights_of(self._network).samples_trained < _WARM_UP_ROWS
        run = Run.of(
            simulations=_SIMULATIONS,
            algorithm=_ALGORITHM,
            seed=state.seed_for(Purpose.GAMES),
            start=training_starts(games, state.seed_for(Purpose.STARTS)),
            max_turns=_MAX_TURNS,
            batch_size=_GAMES_PER_THREAD * self._threads,
            threads=self._threads,
        )
        writer = self._folder.writer(state)
        games_before, rows_before = state.games, state.rows
        try:
            evaluate = _core.Model.heuristic() if is_warming_up else self._network
            with closing(run.play(evaluate, [(0, games)], writer)) as play:
                for finished in play:
                    state.games += finished
                    state.rows = rows_before + writer.total_rows
                    self._tick("playing")
                    if time.monotonic() >= stop and state.games > games_before:
                        break
        finally:
            writer.commit()
        self._turns_per_game = writer.total_plies / (state.games - games_before)
        return state.rows - rows_before

    def _fit(self, new_rows: int) -> None:
        began = time.monotonic()
        data = self._folder.window(
            self._state, _within(_WINDOW_ROWS, self._age() / _WINDOW_DIVISOR)
        )
        # The cap keeps a run that begins from a trained network from overfitting its first games.
        rows = min(_REUSE * new_rows, max(len(data), _ROUND_ROWS[0] * _REUSE))
        seed = self._state.seed_for(Purpose.FIT)
        fitting = Fitting(self._network, seed, None, TD_LAMBDA, self._threads)
        try:
            self._losses = fitting.learn(data, rows, lambda _: self._tick("fitting"))
        except FloatingPointError as error:
            kept = f"{self._folder.network} is the last good network"
            raise FloatingPointError(f"training stopped: {error}. {kept}") from None
        fitting.commit()
        with uninterrupted():
            self._state.rounds += 1
            self._folder.save(self._state, self._network)
        self._fit_seconds = time.monotonic() - began

    def _rate(self) -> None:
        state, folder = self._state, self._folder
        self._tick("rating")
        newest_first = list(enumerate(state.points))[::-1][:_RATED_CHECKPOINTS]
        paths = [(folder.checkpoint(number), point.elo) for number, point in newest_first]
        earlier = [(Network.load(path), elo) for path, elo in paths if path.exists()]
        thread_seconds = self._unrated_seconds() * self._threads
        games = 2 * _within(_RATING_PAIRS, thread_seconds / _THREAD_SECONDS_PER_PAIR)
        seed = state.seed_for(Purpose.RATING)
        elo, scores = rating.rate(self._network, earlier, games, seed, self._threads)
        self._tick("rating")
        point = Point(
            minutes=state.seconds / 60,
            core_hours=state.core_seconds / 3600,
            games=state.games,
            rows=state.rows,
            policy_loss=self._losses.policy,
            value_loss=self._losses.value,
            turns_per_game=self._turns_per_game,
            elo=elo,
            games_per_opponent=games,
            score_against_greedy=scores[0],
            score_against_previous=scores[1] if earlier else None,
        )
        with uninterrupted():
            folder.add_point(state, self._network, point)
        if not self._bar.disable:
            self._bar.write(str(point), file=self._bar.fp)


@public
def train(
    out: Path,
    minutes: float = 10,
    network: Network | None = None,
    threads: int | None = None,
    seed: Seed = None,
    *,
    progress: bool | None = None,
) -> Network:
    """Train a Network by self-play for about this many minutes, and return it.

    out: the run's folder. It gets network.safetensors, the curve as curve.csv and curve.svg, and
        the newest games as a dataset in games. If it holds a run, that one goes on for `minutes`
        more, however it was stopped.
    network: where a new run begins; by default an untrained one. It is left unchanged.
    threads: by default one for each core.
    seed: None draws one, or resumes with the run's own. A run with another is refused.
    progress: whether to show a bar and each rating; by default, in a terminal or notebook.

    If the loss diverges, FloatingPointError is raised, and the folder keeps the last good network.
    """
    seconds = 60 * checks.real("minutes", minutes, 0, math.inf)
    if not isinstance(network, Network | None):
        raise TypeError(f"network must be a Network or None, not {type(network).__name__}")
    threads = _core.count_threads(threads)
    seed = None if seed is None else checks.plain_seed(seed)
    folder = Folder(checks.paths([out])[0])
    total = None if math.isinf(seconds) else math.ceil(seconds)
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    with folder.claimed(), progress_bar(progress, total, "train", bar_format=layout) as bar:
        state, network = folder.resume(network, seed)
        try:
            _Trainer(folder, state, network, threads, bar).run(seconds)
        finally:
            folder.write_state(state)
    # Without the run's optimiser, so that it fits as one loaded from the folder would.
    return network_with(weights_of(network))
