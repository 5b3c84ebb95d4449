"""The engine: one search for a whole turn."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import monotonic
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.resuming import Fingerprint, shortest
from arimaa._base.types import Evaluator, Seed
from arimaa._core import Board, Move
from arimaa._drawing.tables import counted
from arimaa._engine.analysis import (
    Analysis,
    best_first,
    check_tree,
    countable_lines,
    distinct_moves,
    is_proven,
    line_after,
    merged,
)
from arimaa._engine.turn_search import NO_NODE_LIMIT, Limits, TurnSearch, deepening_limits
from arimaa._engine.variety import LEVEL_PARAMS, LEVELS, draw_setup, turn_overlooking
from arimaa._evaluators.evaluators import (
    AnyEvaluator,
    NativeNetwork,
    check_evaluator,
    core_model,
    has_known_weights,
    short_name,
    weights_of,
)
from arimaa._games.game import Game
from arimaa._mcts.fingerprints import default_params_fingerprint, evaluator_fingerprint
from arimaa._mcts.options import DEFAULT, Options, changed_params, default_params, stored_params
from arimaa._mcts.search import rounds
from arimaa._players.clock import Clock, allotted
from arimaa._players.players import Traits, TurnPlayer
from arimaa._reviews.annotating import annotate, engine_name
from arimaa._reviews.pv import Search

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_MAX_MEGABYTES = 2**18
DEFAULT_BATCH_SIZE = 64


class _DefaultTime(float):
    """The type of the default `time`, which gives way to a node limit or a clock."""


DEFAULT_TIME = _DefaultTime(1.0)


@public
class Engine(TurnPlayer):
    """A player and analyst that searches whole turns, and keeps what it found from turn to turn.

    evaluate: as for `search`; None is the built-in network. A function's weights may change between
        two calls, so with one no nodes are kept.
    time, nodes: the limits for a turn, in seconds and in positions evaluated. With `nodes`, time
        is no limit unless it is given too. With nodes alone and one thread, play is reproducible.
    level: in place of those limits, an opponent from 1, for a beginner, to 10. The lower levels
        overlook pieces when they play.
    threads: for a Network. None is one for each core.
    memory: the most megabytes that its nodes take, over all its games. At that limit it drops the
        least visited nodes and goes on.
    batch_size, pad, dtype, channels_last: for any other `evaluate`, which gets up to that many
        leaves at a time.
    params: search parameters to change, such as `{"cpuct": 0.4}`. `Engine().params` has them all.
        Their names may change from release to release, as the search does.
    """

    _FORMAT = 2

    _is_aborted = False

    def __init__(
        self,
        evaluate: Evaluator | NativeNetwork | None = None,
        time: float | None = DEFAULT_TIME,
        nodes: int | None = None,
        threads: int | None = 1,
        *,
        level: int | None = None,
        memory: float = 512,
        batch_size: int = DEFAULT_BATCH_SIZE,
        pad: bool = DEFAULT.pad,
        dtype: DTypeLike = DEFAULT.dtype,
        channels_last: bool = DEFAULT.channels_last,
        params: Mapping[str, float] | None = None,
    ) -> None:
        check_evaluator(evaluate)
        self._level = None if level is None else checks.count("level", level, 1, len(LEVELS))
        if self._level is not None:
            if time is not DEFAULT_TIME or nodes is not None:
                raise ValueError("a level has its own limit; give level, or time and nodes")
            nodes, params = LEVELS[self._level - 1].nodes, LEVEL_PARAMS | dict(params or {})
        if time is None and nodes is None:
            raise ValueError("an Engine needs a limit: give time or nodes")
        self._evaluate = evaluate
        self._is_timed_by_default = time is DEFAULT_TIME and nodes is None
        if time is DEFAULT_TIME and nodes is not None:
            time = None
        self._nodes, self._seconds, _ = Limits.checked(time, nodes)
        self._memory = checks.real("memory", memory, 1, _MAX_MEGABYTES)
        self._options = Options.pick(locals(), simulations=0)
        self._params = changed_params({} if params is None else params)
        self.close()

    @property
    def params(self) -> Mapping[str, float]:
        """Every search parameter with its value, read-only."""
        return MappingProxyType(default_params() | self._params)

    def close(self) -> None:
        """Free its nodes. It can still be used."""
        super().close()
        # The last search's nodes, and the settings that they are valid for. A search pops the one
        # entry, so that two threads never share it.
        self._kept: list[tuple[object, _core.Engine]] = []

    def _traits(self) -> Traits:
        calls_python = callable(self._evaluate)
        is_single_threaded = not calls_python and self._options.threads == 1
        return Traits(calls_python, searches_turns=True, is_single_threaded=is_single_threaded)

    def analyse(
        self,
        board: Board,
        time: float | None = None,
        nodes: int | None = None,
        lines: int = 1,
        *,
        moves: Iterable[Move | str] | None = None,
        tree: bool = False,
    ) -> Analysis:
        """Search a position, also mid-turn. A finished game is a ValueError.

        If `time` or `nodes` is given, the two take the place of the engine's limits. `lines` best
        moves share them equally. A set-up has one line. With `moves`, only those are searched, and
        each gets a line. An illegal one is an IllegalMoveError. With `tree=True`, the result's
        `tree` is a copy of the search, with the prior, visits, value and proof of each action.
        """
        count = countable_lines(board, lines)
        check_tree(tree, lines == 1 and moves is None)
        is_own = time is None and nodes is None
        limits = limits_of(self) if is_own else Limits.checked(time, nodes)
        if moves is None:
            return best_lines(self, board, limits, count, tree)
        if lines != 1:
            raise ValueError("each of moves gets a line; give moves or lines, not both")
        played = distinct_moves(board, moves)
        search = partial(best_line, self, limits=limits.shared_by(len(played)))
        return merged([line_after(board, move, search) for move in played])

    def analysis(self, board: Board, lines: int = 1, *, tree: bool = False) -> Iterator[Analysis]:
        """Ever deeper analyses of a position, each with about twice the nodes of the last.

        The engine's limits do not apply, so leave the loop when you have enough. It ends by itself
        only when every line is proven. `nodes` and `time` are the totals so far. `tree` is as in
        `analyse`.
        """
        count, board = countable_lines(board, lines), board.copy()
        check_tree(tree, lines == 1)

        def deepen() -> Iterator[Analysis]:
            nodes, seconds = 0, 0.0
            for limits in deepening_limits(count):
                found = best_lines(self, board, limits, count, tree)
                nodes, seconds = nodes + found.nodes, seconds + found.time
                yield replace(found, nodes=nodes, time=seconds)
                if is_proven(found):
                    return

        return deepen()

    def annotate(
        self,
        game: Game,
        time: float | None = None,
        nodes: int | None = None,
        *,
        progress: bool | None = None,
    ) -> Game:
        """A copy of a game with a value after each move, and its mistakes marked and explained.

        Each mistake gets a better line and its refutation, and the game's comment a summary for
        each side.

        `time` and `nodes` are for each search, and a mistake takes several. What an earlier run
        wrote is replaced, and what a person wrote or edited stays. Values from before the first
        run stay in the comments, as `[%oldvalue ...]`.
        """
        limits = limits_of(self) if time is None and nodes is None else Limits.checked(time, nodes)
        return annotate(game, review_search(self, limits), annotator(self, limits), progress)

    def _turn(self, board: Board, clock: Clock | None, seed: Seed) -> list[int]:
        if board.in_setup:
            return draw_setup(board, self._evaluate, self._options, seed)
        best_move = partial(self._best_move, clock=clock)
        if self._level is not None and (share := LEVELS[self._level - 1].overlooked):
            return turn_overlooking(board, share, seed, best_move)
        return board.move_to_actions(best_move(board))

    def _best_move(self, board: Board, clock: Clock | None) -> Move:
        with searching(self, board, limits_of(self, clock)) as search:
            for _ in search:
                if self._is_aborted or not allotted(clock)[1]:
                    search.hurry()
            move = search.result().move
            search.advance_root(move)
        return move

    def _abort(self) -> None:
        self._is_aborted = True

    def _fingerprint(self) -> Fingerprint:
        own: Fingerprint = {
            "time": shortest(self._seconds) if self._seconds < math.inf else "None",
            "nodes": str(self._nodes if self._nodes < NO_NODE_LIMIT else None),
            "memory": shortest(self._memory),
        }
        if self._level is not None:
            own["level"] = str(self._level)
        if self._is_timed_by_default:
            own["time"] = "default"
        if callable(self._evaluate):
            own["batch_size"] = str(self._options.batch_size)
        else:
            own["threads"] = str(_core.count_threads(self._options.threads))
        own |= {f"param {name}": str(value) for name, value in self._params.items()}
        own |= default_params_fingerprint()
        return evaluator_fingerprint(self._evaluate, self._options) | own

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        return state | {"_params": {}, "_level": None}

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_kept"}

    def __setstate__(self, state: object) -> None:
        super().__setstate__(state)
        self._params = stored_params(self._params)
        Engine.close(self)

    def __repr__(self) -> str:
        parts = [] if self._evaluate is None else [short_name(self._evaluate)]
        if self._seconds < math.inf:
            parts.append(f"time={self._seconds:g}")
        params = self._params
        if self._level is not None:
            parts.append(f"level={self._level}")
            params = {name: x for name, x in params.items() if LEVEL_PARAMS.get(name) != x}
        elif self._nodes < NO_NODE_LIMIT:
            parts.append(f"nodes={self._nodes}")
        if self._options.threads != 1:
            parts.append(f"threads={self._options.threads}")
        if params:
            parts.append(f"params={params}")
        return f"Engine({', '.join(parts)})"


# The functions below are how the rest of the library drives an Engine, beyond its public methods.


def memory_of(engine: Engine) -> float:
    """The engine's limit on memory, in megabytes."""
    return engine._memory


def settings_of(engine: Engine) -> tuple[AnyEvaluator, Options, dict[str, float]]:
    """The engine's evaluator, how that is called, and the parameters that are not the defaults."""
    return engine._evaluate, engine._options, engine._params


def reconfigure(
    engine: Engine,
    *,
    threads: int | None = None,
    memory: float | None = None,
    params: Mapping[str, float] | None = None,
) -> None:
    """Changes the given settings from the next search on, and frees the engine's nodes."""
    if threads is not None:
        engine._options = replace(engine._options, threads=threads)
    if memory is not None:
        engine._memory = checks.real("memory", memory, 1, _MAX_MEGABYTES)
    if params is not None:
        engine._params = changed_params({**engine._params, **params})
    engine.close()


def limits_of(engine: Engine, clock: Clock | None = None) -> Limits:
    """The engine's own limits, cut down to the time that a clock allots."""
    seconds, max_seconds = allotted(clock)
    own = math.inf if engine._is_timed_by_default and seconds < math.inf else engine._seconds
    return Limits(engine._nodes, min(own, seconds), min(own, max_seconds))


def has_level(engine: Engine) -> bool:
    return engine._level is not None


def review_search(engine: Engine, limits: Limits) -> Search:
    """The engine's search, for the review of one game."""
    # Nodes kept from other games would change this one's notes.
    Engine.close(engine)

    def search(board: Board, excluded: Sequence[Move], divisor: int) -> Analysis:
        with searching(engine, board, limits.shared_by(divisor), excluded) as running:
            return running.result()

    return search


def annotator(engine: Engine, limits: Limits) -> str:
    """How a review names the engine."""
    parts = [] if engine._evaluate is None else [short_name(engine._evaluate)]
    parts += [counted(limits.nodes, "node")] * (limits.nodes < NO_NODE_LIMIT)
    return engine_name(parts + [f"{limits.seconds:g} s"] * (limits.seconds < math.inf))


def best_line(
    engine: Engine,
    board: Board,
    limits: Limits,
    others: Sequence[Analysis] = (),
    tree: bool = False,
) -> Analysis:
    """The best line whose move gives another board than those of the `others` do."""
    with searching(engine, board, limits, [other.move for other in others]) as search:
        return search.result(tree)


def best_lines(
    engine: Engine, board: Board, limits: Limits, lines: int, tree: bool = False
) -> Analysis:
    found: list[Analysis] = []
    for _ in range(lines):
        found.append(best_line(engine, board, limits.shared_by(lines), found, tree))
    return best_first(found)


@contextmanager
def searching(
    engine: Engine, board: Board, limits: Limits, excluded: Sequence[Move] = ()
) -> Iterator[TurnSearch]:
    """Starts a search for the best turn other than the `excluded`, reusing earlier nodes."""
    began = monotonic()
    evaluate, options = engine._evaluate, engine._options
    memory, params = engine._memory, engine._params
    weights = weights_of(evaluate) if isinstance(evaluate, NativeNetwork) else None
    settings = weights, options, memory, params
    kept_settings, core = engine._kept.pop() if engine._kept else (None, None)
    if core is None or kept_settings != settings:
        del core  # its nodes must be freed before new ones are allocated
        size = int(memory * 2**20)
        core = _core.Engine(options.typed(), core_model(evaluate), size, _core.SearchParams(params))
    board = board.copy()
    core.begin(board, limits, excluded)
    yield TurnSearch(core, rounds(core, options, evaluate, overlap=False), board, began)
    # After an exception, or with leaves still waiting for their evaluation, the nodes are dropped.
    if core.done and has_known_weights(evaluate):
        engine._kept = [(settings, core)]
