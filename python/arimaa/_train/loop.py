"""Self-play, fit, repeat."""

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
from arimaa._play.network import Network
from arimaa._play.run import Run
from arimaa._searchers.options import Gumbel
from arimaa._train import rating
from arimaa._train.curve import Point
from arimaa._train.folder import Folder, State

_SIMULATIONS = 32
# So few simulations are better spent on a few actions than spread over many.
_ALGORITHM = Gumbel(max_considered=4)
_MAX_TURNS = 200
# With fewer games at once, threads wait for each other. With more, the trees outgrow the caches.
_GAMES_PER_THREAD = 16
# Until it has learnt from this many rows, a network plays worse than the hand-written score.
_FIRST_ROWS = 400_000
# How often a row is learnt from, on average.
_REUSE = 2
# The least and the most rows of a round, and of the window. Both grow with the network's age.
_ROUND_ROWS = 20_000, 200_000
_WINDOW_ROWS = 100_000, 3_000_000
# The least and the most seconds between two rated checkpoints.
_RATING_SECONDS = 30, 1800


def _within(bounds: tuple[int, int], value: float) -> int:
    return int(min(max(value, bounds[0]), bounds[1]))


class _Trainer:
    def __init__(
        self, folder: Folder, state: State, network: Network, threads: int, bar: Any
    ) -> None:
        self._folder, self._state, self._network = folder, state, network
        self._threads, self._bar = threads, bar
        self._began = self._clocks = time.monotonic(), time.process_time()
        self._rows_before = state.rows
        self._losses, self._turns, self._fit_seconds = Losses(0, 0), 0.0, 0.0

    def run(self, seconds: float) -> None:
        end = self._began[0] + seconds
        while True:
            # The last round stops early, to leave time for its fit and its rating.
            stop = end - self._fit_seconds - 0.05 * self._unrated_seconds()
            self._fit(self._play(stop))
            is_last = time.monotonic() >= stop
            last_rated = self._state.seconds - self._unrated_seconds()
            if is_last or self._unrated_seconds() >= _within(_RATING_SECONDS, last_rated):
                self._rate()
            if is_last or time.monotonic() >= end:
                return

    def _unrated_seconds(self) -> float:
        return self._state.seconds - sum(60 * point.minutes for point in self._state.points[-1:])

    def _tick(self, doing: str) -> None:
        state, now = self._state, (time.monotonic(), time.process_time())
        state.seconds += now[0] - self._clocks[0]
        state.core_seconds += now[1] - self._clocks[1]
        self._clocks, taken = now, now[0] - self._began[0]
        if int(taken) > self._bar.n:
            speed = (state.rows - self._rows_before) / taken
            about = f"{doing}, {state.games:,} games, {speed:,.0f} rows/s"
            self._bar.set_postfix_str(about, refresh=False)
            self._bar.update(min(int(taken), self._bar.total or math.inf) - self._bar.n)

    def _age(self) -> float:
        """The rows of self-play behind the network, in this run or any before."""
        return self._network._weights.rows_fitted / _REUSE

    def _play(self, stop: float) -> int:
        """Plays a round, or until the time is up and a game has finished. Returns its rows."""
        state, rows = self._state, _within(_ROUND_ROWS, self._age() / 25)
        games = max(8 * self._threads, round(rows * (state.games + 1) / (state.rows + 200)))
        is_new = self._network._weights.rows_fitted < _FIRST_ROWS
        run = Run.of(
            simulations=_SIMULATIONS,
            algorithm=_ALGORITHM,
            seed=self._state.seed_for(0),
            start=_core.training_starts(games, _core.seed_key(self._state.seed_for(1))),
            max_turns=_MAX_TURNS,
            batch_size=_GAMES_PER_THREAD * self._threads,
            threads=self._threads,
        )
        writer = self._folder.writer(state)
        before = state.games, state.rows
        try:
            evaluate = _core.Model.heuristic() if is_new else self._network
            with closing(run.play(evaluate, [(0, games)], writer)) as play:
                for finished in play:
                    state.games, state.rows = state.games + finished, before[1] + writer.total_rows
                    self._tick("playing")
                    if time.monotonic() >= stop and state.games > before[0]:
                        break
        finally:
            writer.commit()
        self._turns = writer.total_plies / (state.games - before[0])
        return state.rows - before[1]

    def _fit(self, new_rows: int) -> None:
        began = time.monotonic()
        data = self._folder.window(self._state, _within(_WINDOW_ROWS, self._age() / 3))
        # A run that begins from a trained network must not dwell on its first few games.
        rows = min(_REUSE * new_rows, max(len(data), _ROUND_ROWS[0] * _REUSE))
        try:
            (self._losses,) = self._network._learn(
                data,
                [rows],
                self._state.seed_for(2),
                None,
                self._threads,
                lambda _: self._tick("fitting"),
            )
        except FloatingPointError as error:
            kept = f"{self._folder.network} is the last good network"
            raise FloatingPointError(f"training stopped: {error}. {kept}") from None
        with uninterrupted():
            self._state.rounds += 1
            self._folder.save(self._state, self._network)
        self._fit_seconds = time.monotonic() - began

    def _rate(self) -> None:
        state, folder = self._state, self._folder
        self._tick("rating")
        last_two = list(enumerate(state.points))[:-3:-1]
        paths = [(folder.checkpoint(number), point.elo) for number, point in last_two]
        earlier = [(Network.load(path), elo) for path, elo in paths if path.exists()]
        games = 2 * _within((5, 200), self._unrated_seconds() * self._threads / 12)
        elo, scores = rating.rate(
            self._network, earlier, games, self._state.seed_for(3), self._threads
        )
        self._tick("rating")
        point = Point(
            minutes=state.seconds / 60,
            core_hours=state.core_seconds / 3600,
            games=state.games,
            rows=state.rows,
            policy_loss=self._losses.policy,
            value_loss=self._losses.value,
            turns_per_game=self._turns,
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
    threads, seed = _core.count_threads(threads), None if seed is None else checks.plain_seed(seed)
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
    return Network._of(network._weights)
