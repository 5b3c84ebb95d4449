"""Playing games against oneself and recording them."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from arimaa import _checks, _core, _driving, _tags
from arimaa._core import Board
from arimaa._dataset import Dataset, collecting
from arimaa._driving import PUCT
from arimaa._jobs import progress_bar, uninterrupted
from arimaa._schema import GameEntry
from arimaa._types import Color, Evaluator, Outcome, Path, Seed, Termination
from arimaa._writer import Writer, fresh_id

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class Run:
    """All that decides a run's games but the network. Any process can play any part of it."""

    def __init__(
        self,
        *,
        simulations: int = 32,
        seed: Seed = None,
        start: Board | Iterable[Board] | None = None,
        max_turns: int | None = 400,
        temperature: float | Sequence[float] = 1.0,
        algorithm: str | PUCT = "gumbel",
        full_search_share: float = 1.0,
        cheap_simulations: int = 0,
        batch_size: int = 256,
        pad: bool = False,
        dtype: DTypeLike = np.float32,
        cache_size: int = 2**18,
        threads: int | None = None,
    ) -> None:
        self.options = _driving.Options(
            simulations=simulations,
            algorithm=algorithm,
            batch_size=batch_size,
            pad=pad,
            dtype=dtype,
            cache_size=cache_size,
            threads=threads,
        )
        self.seed = _checks.plain_seed(seed)
        self.first_id = fresh_id()
        self.starts = _core.start_boards(start)
        self.max_turns = None if max_turns is None else _checks.count("max_turns", max_turns, 1)
        schedule = temperature if isinstance(temperature, Iterable) else [temperature]
        self.temperatures = [_driving.temperature(value) for value in schedule]
        self.playout_cap = (
            _checks.real("full_search_share", full_search_share, 0, 1),
            _checks.count("cheap_simulations", cheap_simulations, 0, self.options.simulations),
        )
        # Whatever only the core can check fails here, before a folder is made.
        self._driver([])

    def _driver(self, ranges: list[tuple[int, int]]) -> _core.Driver:
        key = _core.seed_key(self.seed)
        return _core.Driver.self_play(
            self.options,
            self.starts,
            ranges,
            self.temperatures,
            self.playout_cap,
            self.max_turns,
            key,
        )

    def open_writer(self, out: Path | None) -> Writer:
        writer = Writer(out, self.seed)
        if writer.repeats_seed():
            message = f"{out} already holds games from seed {self.seed}, which may now be repeated"
            warnings.warn(message, stacklevel=3)
        return writer

    def play(
        self, evaluate: Evaluator | None, ranges: list[tuple[int, int]], writer: Writer
    ) -> Iterator[int]:
        """Plays the games with these indices, and often yields how many more have finished."""
        driver = self._driver(ranges)
        try:
            for _ in _driving.rounds(driver, self.options, evaluate):
                finished = self._collect(driver, writer)
                writer.commit_if_due()
                yield finished
        finally:
            self._collect(driver, writer)

    def _collect(self, driver: _core.Driver, writer: Writer) -> int:
        if not driver.finished:
            return 0
        with uninterrupted():
            finished = driver.drain(writer.rows)
            writer.games.extend(self._entry(*game) for game in finished)
        return len(finished)

    def _entry(self, index: int, rows: int, plies: int, winner: int, ending: str) -> GameEntry:
        outcome = Outcome(Color(winner), Termination(ending))
        tags = {"seed": str(self.seed), "index": str(index), **_tags.for_outcome(outcome)}
        before = _core.Record.of(self.starts[index % len(self.starts)])
        return GameEntry(
            game_id=self.first_id + index,
            rows=rows,
            finished=time.time_ns() // 1000,
            plies=plies,
            winner=str(outcome.winner),
            termination=ending,
            tags=json.dumps(tags),
            start=before.start(),
            moves_before=before.text(0, len(before)),
            moves_after="",
        )


def self_play(
    evaluate: Evaluator | None = None,
    games: int = 100,
    out: Path | None = None,
    *,
    simulations: int = 32,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = 400,
    temperature: float | Sequence[float] = 1.0,
    algorithm: str | PUCT = "gumbel",
    full_search_share: float = 1.0,
    cheap_simulations: int = 0,
    batch_size: int = 256,
    pad: bool = False,
    dtype: DTypeLike = np.float32,
    cache_size: int = 2**18,
    threads: int | None = None,
    progress: bool | None = None,
) -> Dataset:
    """Play games and record a training row for each decision.

    evaluate: maps observations (N, 24, 8, 8) to (logits (N, 273), values (N,) from -1 to 1).
        None is the built-in evaluator.
    out: a folder or URI to add the games to; the result is all that it then holds. None keeps
        them in memory.
    simulations: per decision. With 0, actions are drawn from the masked policy.
    seed: None draws one, which the dataset records.
    start: a Board or several to begin from in turn, instead of set-up.
    max_turns: a game this long, counting each side's turns, is judged by the score rule.
    temperature: one value, or one for each turn from the start with the last holding after.
        0 always plays the best action.
    algorithm: "gumbel", "puct", or a `PUCT` with other constants.
    full_search_share: the share of decisions searched in full. The others get
        `cheap_simulations` and a policy weight of 0.
    batch_size: games in progress at once, and so the most rows that `evaluate` sees. With
        `pad` it always sees that many.
    dtype: of the observations.
    cache_size: how many of the network's answers to remember during this call.
    threads: by default one for each core. The games do not depend on it.
    progress: whether to show a bar; by default, in a terminal or notebook.

    If anything is raised, Ctrl-C included, the finished games are kept and the exception's
    `dataset` attribute holds them.
    """
    games = _checks.count("games", games, 0, 2**40)
    run = Run(
        simulations=simulations,
        seed=seed,
        start=start,
        max_turns=max_turns,
        temperature=temperature,
        algorithm=algorithm,
        full_search_share=full_search_share,
        cheap_simulations=cheap_simulations,
        batch_size=batch_size,
        pad=pad,
        dtype=dtype,
        cache_size=cache_size,
        threads=threads,
    )
    _driving.check_evaluator(evaluate)
    writer = run.open_writer(out)
    with collecting(writer), progress_bar(progress, games, "self-play") as bar:
        for finished in run.play(evaluate, [(0, games)], writer):
            bar.update(finished)
    return Dataset._written_by(writer)
