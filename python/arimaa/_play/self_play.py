"""Playing games against oneself and recording them."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Color, Evaluator, Outcome, Path, Seed, Termination
from arimaa._core import Board
from arimaa._data.dataset import Dataset, collecting
from arimaa._data.schema import GameEntry
from arimaa._data.writer import Writer, fresh_id
from arimaa._play.evaluators import AnyEvaluator, check_evaluator, native, rounds
from arimaa._play.network import Network
from arimaa._play.options import DEFAULT, MAX_TURNS, PUCT, Gumbel, Options, checked_temperature
from arimaa._records import tagging

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@dataclass(kw_only=True)
class Run:
    """All that decides a run's games but the network. Any process can play any part of it."""

    options: Options = DEFAULT
    seed: Seed = None
    start: Board | Iterable[Board] | None = None
    max_turns: int | None = MAX_TURNS
    temperature: float | Sequence[float] = 1.0
    full_search_share: float = 1.0
    cheap_simulations: int = 0
    first_id: int = field(default_factory=fresh_id, init=False)

    @staticmethod
    def of(**arguments: Any) -> Run:
        """From any of the keywords of `self_play` that decide the games."""
        searching = {f.name: arguments.pop(f.name) for f in fields(Options) if f.name in arguments}
        return Run(options=Options(**searching), **arguments)

    def __post_init__(self) -> None:
        self.seed = checks.plain_seed(self.seed)
        self.start = self._starts = _core.start_boards(self.start)
        given = self.temperature if isinstance(self.temperature, Iterable) else [self.temperature]
        self.temperature = self._temperatures = list(map(checked_temperature, given))
        # Each starting board's text and moves, once a game has begun from it.
        self._openings: dict[int, tuple[str | None, str]] = {}
        # Bad arguments fail here, before a folder is made.
        self._plan()

    def _plan(self) -> _core.Plan:
        limit, most = self.max_turns, self.options.simulations
        return _core.Plan(
            self.options.typed(),
            start=self._starts,
            temperatures=self._temperatures,
            playout_cap=(
                checks.real("full_search_share", self.full_search_share, 0, 1),
                checks.count("cheap_simulations", self.cheap_simulations, 0, most),
            ),
            max_turns=None if limit is None else checks.count("max_turns", limit, 1),
            seed=_core.seed_key(self.seed),
            first_id=self.first_id,
        )

    def driver(self, evaluate: AnyEvaluator, ranges: list[tuple[int, int]]) -> _core.SelfPlay:
        return _core.SelfPlay(self.options.typed(), native(evaluate), self._plan(), ranges)

    def open_writer(self, out: Path | None) -> Writer:
        writer = Writer(out, self.seed)
        if writer.repeats_seed():
            message = f"{out} already holds games from seed {self.seed}, which may now be repeated"
            warnings.warn(message, stacklevel=3)
        return writer

    def play(
        self, evaluate: AnyEvaluator, ranges: list[tuple[int, int]], writer: Writer
    ) -> Iterator[int]:
        """Plays the games with these indices, and often yields how many more have finished."""
        driver = self.driver(evaluate, ranges)
        try:
            for _ in rounds(driver, self.options, evaluate):
                finished = self._collect(driver, writer)
                writer.commit_if_due()
                yield finished
        finally:
            self._collect(driver, writer)

    def _collect(self, driver: _core.SelfPlay, writer: Writer) -> int:
        if not driver.finished:
            return 0
        with uninterrupted():
            finished = driver.drain(writer.rows)
            writer.games.extend(self._entry(*game) for game in finished)
        return len(finished)

    def _opening(self, number: int) -> tuple[str | None, str]:
        if number not in self._openings:
            record = _core.Record.of(self._starts[number])
            self._openings[number] = record.start(), record.text(0, len(record))
        return self._openings[number]

    def _entry(self, index: int, rows: int, plies: int, winner: int, ending: str) -> GameEntry:
        outcome = Outcome(Color(winner), Termination(ending))
        tags = {"seed": str(self.seed), "index": str(index), **tagging.for_outcome(outcome)}
        start, moves_before = self._opening(index % len(self._starts))
        return GameEntry(
            game_id=self.first_id + index,
            rows=rows,
            finished=time.time_ns() // 1000,
            plies=plies,
            winner=str(outcome.winner),
            termination=ending,
            tags=json.dumps(tags),
            start=start,
            moves_before=moves_before,
            moves_after="",
        )


@public
def self_play(
    evaluate: Evaluator | Network | None = None,
    games: int = 100,
    out: Path | None = None,
    *,
    simulations: int = DEFAULT.simulations,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = MAX_TURNS,
    temperature: float | Sequence[float] = Run.temperature,
    algorithm: str | Gumbel | PUCT = DEFAULT.algorithm,
    full_search_share: float = Run.full_search_share,
    cheap_simulations: int = Run.cheap_simulations,
    batch_size: int = DEFAULT.batch_size,
    pad: bool = DEFAULT.pad,
    dtype: DTypeLike = DEFAULT.dtype,
    cache_size: int = DEFAULT.cache_size,
    threads: int | None = DEFAULT.threads,
    progress: bool | None = None,
) -> Dataset:
    """Play games and record a training row for each decision.

    evaluate: maps observations (N, 24, 8, 8) to (logits (N, 273), values (N,) from -1 to 1).
        It may also be a Network, and None is `Network.builtin()`.
    out: a folder or URI to add the games to; the result is all that it then holds. None keeps
        them in memory.
    simulations: per decision. With 0, actions are drawn from the masked policy.
    seed: None draws one, which the dataset records.
    start: a Board or several to begin from in turn, instead of set-up.
    max_turns: a game this long, counting each side's turns, is judged by the score rule.
    temperature: one value, or one for each turn from the start with the last holding after.
        0 always plays the best action.
    algorithm: "gumbel", "puct", or a `Gumbel` or `PUCT` with other constants.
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
    games = checks.count("games", games, 0, 2**40)
    run = Run.of(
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
    check_evaluator(evaluate)
    writer = run.open_writer(out)
    with collecting(writer), progress_bar(progress, games, "self-play") as bar:
        for finished in run.play(evaluate, [(0, games)], writer):
            bar.update(finished)
    return Dataset._written_by(writer)
