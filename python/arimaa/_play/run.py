"""A run of self-play: what decides its games, and playing some of them into a writer."""

from __future__ import annotations

import json
import math
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errands import Errands
from arimaa._base.settings import Settings, prefixed
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Color, Outcome, Seed, Termination
from arimaa._core import Board
from arimaa._data.schema import GameEntry
from arimaa._data.shard_writer import ShardWriter, fresh_id, now
from arimaa._play.league import League
from arimaa._play.network import Network
from arimaa._play.ranges import Ranges, size_of
from arimaa._play.starts import Starts
from arimaa._records import tagging
from arimaa._searchers.evaluators import (
    AnyEvaluator,
    evaluator_name,
    native,
    rounds,
    unbroken_rounds,
)
from arimaa._searchers.fingerprints import (
    evaluator_fingerprint,
    object_fingerprint,
    search_fingerprint,
)
from arimaa._searchers.options import (
    BATCHES_IN_FLIGHT,
    DEFAULT,
    MAX_TURNS,
    Options,
    checked_temperature,
)
from arimaa._searchers.players import Player, checked_names, name_of


class _Plan(NamedTuple):
    """As the core takes it."""

    temperatures: list[float]
    full_search_share: float
    cheap_simulations: int
    max_turns: int | None
    against_player: bool
    resign_below: float
    played_out_share: float
    seed: int
    first_id: int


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
    opponent: AnyEvaluator | Player = None
    names: tuple[str, str] | None = None
    resign: float | None = None
    played_out_share: float = 0.1
    first_id: int = field(default_factory=fresh_id, init=False)

    @staticmethod
    def of(**arguments: Any) -> Run:
        """From any of the keywords of `self_play` that decide the games."""
        searching = {f.name: arguments.pop(f.name) for f in fields(Options) if f.name in arguments}
        return Run(options=Options(**searching), **arguments)

    def __post_init__(self) -> None:
        """Bad arguments fail here, before a folder is made."""
        self.seed, self.names = checks.plain_seed(self.seed), checked_names(self.names)
        given = self.temperature if isinstance(self.temperature, Iterable) else [self.temperature]
        self.temperature = temperatures = list(map(checked_temperature, given))
        if not temperatures:
            raise ValueError("temperature is empty")
        self.league: League | None = None
        if isinstance(self.opponent, Player):
            self.league = League(self.opponent, _core.seed_key(self.seed))
        elif not (callable(self.opponent) or isinstance(self.opponent, Network | None)):
            kind = type(self.opponent).__name__
            raise TypeError(f"opponent must be an evaluator, a Network or a Player, not {kind}")
        limit, most, resign = self.max_turns, self.options.simulations, self.resign
        self._plan = _Plan(
            temperatures=temperatures,
            full_search_share=checks.real("full_search_share", self.full_search_share, 0, 1),
            cheap_simulations=checks.count("cheap_simulations", self.cheap_simulations, 0, most),
            max_turns=None if limit is None else checks.count("max_turns", limit, 1),
            against_player=isinstance(self.opponent, Player),
            resign_below=-math.inf if resign is None else checks.real("resign", resign, -1, 0),
            played_out_share=checks.real("played_out_share", self.played_out_share, 0, 1),
            seed=_core.seed_key(self.seed),
            first_id=self.first_id,
        )
        self.starts, self.start = Starts(self.start), None

    def settings(self, evaluate: AnyEvaluator) -> Settings:
        """All that decides the games but the seed and the starts. It calls the evaluators."""
        plan, opponent = self._plan, self.opponent
        found = search_fingerprint(evaluate, self.options) | {
            "temperature": ", ".join(map(str, plan.temperatures)),
            "max_turns": str(plan.max_turns),
            "full_search_share": str(plan.full_search_share),
            "cheap_simulations": str(plan.cheap_simulations),
            "resign": str(None if self.resign is None else plan.resign_below),
            "played_out_share": str(plan.played_out_share),
            "names": str(self.names),
        }
        if isinstance(opponent, Player):
            found |= prefixed("opponent", object_fingerprint(opponent))
        elif opponent is not None:
            found |= prefixed("opponent", evaluator_fingerprint(opponent, self.options))
        return found

    def _seats(self, evaluate: AnyEvaluator) -> list[AnyEvaluator]:
        opponent = self.opponent
        return (
            [evaluate] if opponent is None or isinstance(opponent, Player) else [evaluate, opponent]
        )

    def driver(
        self, evaluate: AnyEvaluator, ranges: Ranges, options: Options | None = None
    ) -> _core.SelfPlay:
        seats = self._seats(evaluate)
        typed = (options or self.options).typed(any(map(callable, seats)))
        return _core.SelfPlay(typed, [*map(native, seats)], self._plan, self.starts.boards, ranges)

    def play(self, evaluate: AnyEvaluator, ranges: Ranges, writer: ShardWriter) -> Generator[int]:
        """Plays the games with these indices, and often yields how many more have finished.

        Other threads may use the writer until this ends or is closed, in its pauses too.
        """
        if not ranges:
            return
        seats, names, league = self._seats(evaluate), self._names(evaluate), self.league
        batch_size = 1 if league and league.follows_one_game else self.options.batch_size
        options = replace(self.options, batch_size=batch_size)
        jobs, (last_first, end) = options.jobs(any(map(callable, seats))), ranges[-1]
        # In each run of the driver that may be under way, every job can begin another game.
        spare = (BATCHES_IN_FLIGHT + 2) * jobs
        self.starts.read_up_to(min(last_first + spare, end))
        driver, given = self.driver(evaluate, ranges, options), len(self.starts.boards)
        is_unbroken = min(jobs, size_of(ranges)) > batch_size and not league
        errands, finished, reported = Errands("arimaa-writer" if is_unbroken else None), 0, 0

        def collect() -> None:
            nonlocal finished
            if driver.finished:
                with uninterrupted():
                    finished += len(games := list(iter(driver.take_finished, None)))
                    errands.send(self._add, games, writer, names)

        def chores() -> None:
            nonlocal given
            collect()
            if writer.is_due():
                errands.send(writer.commit_if_due)
            if boards := self.starts.boards[given:]:
                driver.add_starts(boards)
                given += len(boards)

        if is_unbroken:
            work = unbroken_rounds(driver, self.options, chores, *seats)
        else:
            work = rounds(driver, self.options, *seats)
        try:
            for _ in work:
                if not is_unbroken:
                    chores()
                reported += (new := finished - reported)
                self.starts.read_up_to(min(last_first + reported + spare, end))
                yield new
                if league:
                    league.answer(driver)
        finally:
            with uninterrupted():
                work.close()
                errands.wait()
                collect()
        errands.check()

    def _names(self, evaluate: AnyEvaluator) -> tuple[str, str] | None:
        if self.names or (opponent := self.opponent) is None:
            return self.names
        own = evaluator_name(evaluate)
        other = name_of(opponent) if isinstance(opponent, Player) else evaluator_name(opponent)
        return own, f"{other} (opponent)" if other == own else other

    def _add(self, games: list[Any], writer: ShardWriter, names: tuple[str, str] | None) -> None:
        with writer.lock:
            for index, rows, plies, (winner, ending), resigner in games:
                if self.league and not len(rows):
                    self.league.left_out.append(index)
                    continue
                outcome = Outcome(Color(winner), Termination(ending))
                tags = {"seed": str(self.seed), "index": str(index), **tagging.for_outcome(outcome)}
                if names:
                    tags |= {"White": names[index % 2], "Black": names[1 - index % 2]}
                if self.opponent is not None:
                    tags["Learner"] = str(Color(index % 2))
                if resigner is not None:
                    tags[tagging.WOULD_RESIGN] = str(Color(resigner))
                writer.add(rows, [self._entry(index, len(rows), plies, outcome, tags)])

    def _entry(
        self, index: int, rows: int, plies: int, outcome: Outcome, tags: dict[str, str]
    ) -> GameEntry:
        opening = self.starts.opening(index)
        return GameEntry(
            game_id=self.first_id + index,
            rows=rows,
            finished=now(),
            plies=plies,
            winner=str(outcome.winner),
            termination=outcome.termination.value,
            tags=json.dumps(tags | tagging.for_start(opening.ply)),
            start=opening.start,
            moves_before=opening.moves,
            moves_after="",
        )
