"""A run of self-play: the settings that decide its games, and playing them into a writer."""

from __future__ import annotations

import copy
import json
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

from arimaa import _core
from arimaa._base import checks
from arimaa._base.resuming import Fingerprint, prefixed
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Color, Outcome, Seed, Termination
from arimaa._core import Board
from arimaa._engine.teaching import teaches_by_moves, unpack_teacher
from arimaa._evaluators.evaluators import AnyEvaluator, core_model, evaluator_name
from arimaa._formats import tagging
from arimaa._mcts.fingerprints import evaluator_fingerprint, search_fingerprint
from arimaa._mcts.options import (
    BATCHES_IN_FLIGHT,
    MAX_TURNS,
    SELF_PLAY,
    Options,
    checked_temperature,
)
from arimaa._mcts.search import drive
from arimaa._network.network import Network
from arimaa._players.asking import is_player, name_of
from arimaa._players.players import (
    Player,
    checked_names,
    player_fingerprint,
    plays_turns,
    traits_of,
)
from arimaa._selfplay.league import League
from arimaa._selfplay.ranges import Ranges, size_of
from arimaa._selfplay.recorder import FinishedGame, GameSink, Recorder
from arimaa._selfplay.starts import Starts
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard_writer import fresh_id, now

# The fields of a Run that, like its options, mean something only to a search.
_SEARCH_SETTINGS = (
    "temperature",
    "full_search_share",
    "cheap_simulations",
    "resign",
    "played_out_share",
)


@dataclass(kw_only=True)
class Run:
    """Everything but the evaluator that decides a run's games. Any process can play any of them.

    The core's `SelfPlay` reads its plan from these attributes.
    """

    options: Options = SELF_PLAY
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
        """A run from the keywords of `self_play`, for a caller that passes them on as a dict."""
        options = {name: arguments.pop(name) for name in vars(SELF_PLAY) if name in arguments}
        return Run(options=replace(SELF_PLAY, **options), **arguments)

    def __post_init__(self) -> None:
        """Bad arguments fail here, before a folder is made."""
        self.seed = checks.plain_seed(self.seed)
        self.names = checked_names(self.names)
        given = self.temperature if isinstance(self.temperature, Iterable) else [self.temperature]
        self.temperature = self.temperatures = list(map(checked_temperature, given))
        if not self.temperatures:
            raise ValueError("temperature is empty")
        self.full_search_share = checks.real("full_search_share", self.full_search_share, 0, 1)
        self.cheap_simulations = checks.count("cheap_simulations", self.cheap_simulations, 0)
        self.played_out_share = checks.real("played_out_share", self.played_out_share, 0, 1)
        if self.max_turns is not None:
            self.max_turns = checks.count("max_turns", self.max_turns, 1)
        if self.resign is not None:
            self.resign = checks.real("resign", self.resign, -1, 0)
        # The sides that players take, and the evaluator of an opponent that searches.
        self.learning_player: Player | None = None
        self.opposing_player: Player | None = None
        self._opposing_evaluators: list[AnyEvaluator] = []
        self.league: League | None = None
        opponent: Any = self.opponent
        if hasattr(opponent, "choose") or (is_player(opponent) and not callable(opponent)):
            self.opposing_player = opponent
            self.league = League(None, opponent, _core.seed_key(self.seed))
        elif isinstance(opponent, type) and hasattr(opponent, "play"):
            name_of(opponent)  # raises, as the class is no player
        elif callable(opponent) or isinstance(opponent, Network):
            self._opposing_evaluators = [opponent]
        else:
            checks.instance("opponent", opponent, type(None), "an evaluator, a Network or a Player")
        self.starts = Starts(self.start)
        self.start = None  # it may be an iterator, which cannot be pickled

    def with_options(self, options: Options) -> Run:
        """The same run with other options of its search."""
        run = copy.copy(self)
        run.options = options
        return run

    def taught_by(self, teacher: AnyEvaluator | Player) -> tuple[Run, AnyEvaluator]:
        """The run with an Engine's search or a player, if the teacher is one, and the evaluator."""
        if teaches_by_moves(teacher):
            # The core wants an evaluator for each side, and never calls a player's.
            return self._played_by(cast("Player", teacher)), _core.Model.heuristic()
        evaluate, options = unpack_teacher(cast("AnyEvaluator", teacher), self.options, SELF_PLAY)
        checks.count("cheap_simulations", self.cheap_simulations, 0, options.budget)
        return self.with_options(options), evaluate

    def _played_by(self, player: Player) -> Run:
        run = copy.copy(self)
        run.learning_player = player
        run.league = League(player, self.opposing_player, _core.seed_key(self.seed))
        checks.count("cheap_simulations", self.cheap_simulations, 0, self.options.simulations)
        default = Run(seed=0)
        changed = [name for name in _SEARCH_SETTINGS if vars(self)[name] != vars(default)[name]]
        changed += [name for name, x in vars(self.options).items() if x != vars(SELF_PLAY)[name]]
        for name in changed:
            if name == "batch_size" and run._is_one_game_at_a_time():
                raise ValueError(f"batch_size does not apply: {name_of(player)} gets one game")
            if name != "batch_size" and not self._opposing_evaluators:
                raise ValueError(f"{name} is for a search, and {name_of(player)} is a player")
        return run

    def _is_one_game_at_a_time(self) -> bool:
        """An outside engine follows one game. A learner of whole moves gains nothing from batches,
        and without them saves its games sooner, so it has them only if its opponent needs them."""
        learner, opponent = self.learning_player, self.opposing_player
        if any(each is not None and traits_of(each).is_external for each in (learner, opponent)):
            return True
        if learner is None or self._opposing_evaluators or not plays_turns(learner):
            return False
        return opponent is None or plays_turns(opponent) or traits_of(opponent).is_stateless

    def fingerprint(self, evaluate: AnyEvaluator) -> Fingerprint:
        """What decides its games, besides the seed and the starts. It calls the evaluators."""
        learner = self.learning_player
        found = (
            search_fingerprint(evaluate, self.options)
            if learner is None
            else player_fingerprint(learner)
        )
        settings: Fingerprint = {
            "temperature": ", ".join(map(str, self.temperatures)),
            "max_turns": str(self.max_turns),
            "full_search_share": str(self.full_search_share),
            "cheap_simulations": str(self.cheap_simulations),
            "resign": str(self.resign),
            "played_out_share": str(self.played_out_share),
            "names": str(self.names),
        }
        # A player may have a temperature of its own.
        found |= settings if learner is None else prefixed("self-play", settings)
        if self.opposing_player is not None:
            found |= prefixed("opponent", player_fingerprint(self.opposing_player))
        for opponent in self._opposing_evaluators:
            describe = evaluator_fingerprint if learner is None else search_fingerprint
            found |= prefixed("opponent", describe(opponent, self.options))
        return found

    def _evaluators(self, evaluate: AnyEvaluator) -> list[AnyEvaluator]:
        """The learner's evaluator, and the opponent's if that is an evaluator too."""
        return [evaluate, *self._opposing_evaluators]

    def driver(
        self, evaluate: AnyEvaluator, ranges: Ranges, options: Options | None = None
    ) -> _core.SelfPlay:
        """The core's self-play of the games with these indices."""
        evaluators = self._evaluators(evaluate)
        typed = (options or self.options).for_core(any(map(callable, evaluators)))
        models = [core_model(evaluator) for evaluator in evaluators]
        return _core.SelfPlay(typed, models, self, self.starts.boards, ranges)

    def play(self, evaluate: AnyEvaluator, ranges: Ranges, writer: GameSink) -> Generator[int]:
        """Plays the games with these indices. Now and then it yields how many more have ended.

        Background threads may use the writer until this generator ends or is closed.
        """
        if not ranges:
            return
        evaluators, league = self._evaluators(evaluate), self.league
        batch_size = 1 if self._is_one_game_at_a_time() else self.options.batch_size
        options = replace(self.options, batch_size=batch_size)
        parallel = options.parallel_searches(any(map(callable, evaluators)))
        # A league's players act on the driver between its runs, so the driver must then be idle.
        runs_ahead = min(parallel, size_of(ranges)) > options.searches_per_batch() and not league

        def read_starts(finished: int) -> None:
            # In each run of the driver that may be in flight, every search can begin a new game.
            first, end = ranges[-1]
            self.starts.read_up_to(min(first + finished + (BATCHES_IN_FLIGHT + 2) * parallel, end))

        read_starts(0)
        driver = self.driver(evaluate, ranges, options)
        starts_given = len(self.starts.boards)
        store = partial(self._store, writer, self._names(evaluate))
        recorder = Recorder(driver, writer, store, in_background=runs_ahead)

        def after_run() -> None:
            nonlocal starts_given
            recorder.collect()
            if boards := self.starts.boards[starts_given:]:
                driver.add_starts(boards)
                starts_given += len(boards)

        work = drive(driver, self.options, *evaluators, runs_ahead=runs_ahead, after_run=after_run)
        reported = 0
        try:
            for _ in work:
                newly_finished = recorder.finished - reported
                reported += newly_finished
                read_starts(reported)
                yield newly_finished
                if league:
                    league.answer(driver)
        finally:
            with uninterrupted():
                work.close()
                recorder.close()
        recorder.raise_errors()

    def _names(self, evaluate: AnyEvaluator) -> tuple[str, str] | None:
        """What the games' tags call the learner and its opponent."""
        if self.names or self.opponent is None:
            return self.names
        learner, opponent = self.learning_player, self.opposing_player
        own = evaluator_name(evaluate) if learner is None else name_of(learner)
        other = (
            evaluator_name(*self._opposing_evaluators) if opponent is None else name_of(opponent)
        )
        return own, f"{other} (opponent)" if other == own else other

    def _store(self, writer: GameSink, names: tuple[str, str] | None, game: FinishedGame) -> None:
        """Adds a finished game to the writer, with its tags."""
        index, rows, plies, (winner, termination), resigner = game
        if self.league and not len(rows):
            self.league.left_out.append(index)
            return
        outcome = Outcome(Color(winner), Termination(termination))
        tags = {"seed": str(self.seed), "index": str(index), **tagging.for_outcome(outcome)}
        if names:
            tags |= {"White": names[index % 2], "Black": names[1 - index % 2]}
        if self.opponent is not None:
            tags["Learner"] = str(Color(index % 2))
        if resigner is not None:
            tags[tagging.WOULD_RESIGN] = str(Color(resigner))
        opening = self.starts.opening(index)
        entry = GameEntry(
            game_id=self.first_id + index,
            rows=len(rows),
            finished=now(),
            plies=plies,
            winner=str(outcome.winner),
            termination=outcome.termination.value,
            tags=json.dumps(tags | tagging.for_start(opening.ply)),
            start=opening.start,
            moves_before=opening.moves,
            moves_after="",
        )
        writer.add(rows, [entry])
