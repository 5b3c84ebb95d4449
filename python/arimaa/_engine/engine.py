"""The engine: one search for a whole turn."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import partial
from types import MappingProxyType
from typing import Any

from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.resuming import Fingerprint, shortest
from arimaa._base.types import Evaluator, Seed
from arimaa._core import Board, Move
from arimaa._engine.analysis import (
    Analysis,
    available_lines,
    check_tree,
    distinct_moves,
    is_proven,
    line_after,
    merged,
)
from arimaa._engine.turn_search import (
    NO_NODE_LIMIT,
    Limits,
    TurnSearcher,
    checked_memory,
    deepening_limits,
)
from arimaa._engine.variety import LEVEL_PARAMS, LEVELS, draw_setup, turn_overlooking
from arimaa._evaluators.evaluators import NativeNetwork, check_evaluator, short_name
from arimaa._games.game import Game
from arimaa._mcts.fingerprints import default_params_fingerprint, evaluator_fingerprint
from arimaa._mcts.options import Options, changed_params, default_params, stored_params
from arimaa._players.clock import Clock, allotted
from arimaa._players.players import Traits, TurnPlayer
from arimaa._reviews.annotating import annotate

_DEFAULT_SECONDS = 1.0
DEFAULT_BATCH_SIZE = 64


@public
class Engine(TurnPlayer):
    """A player and analyst that searches whole turns, and keeps what it found from turn to turn.

    With a limit of nodes alone and one thread, its play is reproducible.

    Args:
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,). `None` is the built-in network. The weights of a module
            or a function may change between two calls, so with one of those no nodes are kept.
        time: The most seconds for a turn. `None` is no limit if `nodes` is given. Without either, a
            turn takes one second, or under a clock its share of the time.
        nodes: The most positions to evaluate for a turn. `None` is no limit.
        threads: How many threads search with a `Network`. `None` is one for each core.
        level: An opponent's strength, from 1 for a beginner to 10, in place of `time` and `nodes`.
            The lower levels overlook pieces when they play.
        memory: The most megabytes that its nodes take, over all its games. At that limit it drops
            the least visited nodes and goes on.
        batch_size: The most leaves that a module or a function gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        params: Search parameters to change, such as `{"cpuct": 0.4}`. `Engine().params` has them
            all. Their names may change from release to release, as the search does.
    """

    _FORMAT = 2
    _TRANSIENT = *TurnPlayer._TRANSIENT, "_searcher"

    _is_aborted = False

    def __init__(
        self,
        evaluate: Evaluator | NativeNetwork | None = None,
        time: float | None = None,
        nodes: int | None = None,
        threads: int | None = 1,
        *,
        level: int | None = None,
        memory: float = 512,
        batch_size: int = DEFAULT_BATCH_SIZE,
        pad: bool = Options.pad,
        dtype: DTypeLike = Options.dtype,
        channels_last: bool = Options.channels_last,
        params: Mapping[str, float] | None = None,
    ) -> None:
        check_evaluator(evaluate)
        if level is not None:
            level = checks.count("level", level, 1, len(LEVELS))
            if time is not None or nodes is not None:
                raise ValueError("a level has its own limit; give level, or time and nodes")
            nodes, params = LEVELS[level - 1].nodes, LEVEL_PARAMS | dict(params or {})
        is_timed_by_default = time is None and nodes is None
        limits = Limits.checked(_DEFAULT_SECONDS if is_timed_by_default else time, nodes)
        options = Options(
            simulations=0,
            batch_size=batch_size,
            pad=pad,
            dtype=dtype,
            channels_last=channels_last,
            threads=threads,
        )
        self._searcher = TurnSearcher(
            evaluate=evaluate,
            options=options,
            nodes=limits.nodes,
            seconds=limits.seconds,
            is_timed_by_default=is_timed_by_default,
            level=level,
            memory=checked_memory(memory),
            params=changed_params({} if params is None else params),
        )

    @property
    def params(self) -> Mapping[str, float]:
        """Every search parameter with its value, read-only."""
        return MappingProxyType(default_params() | self._searcher.params)

    def close(self) -> None:
        """Free its nodes. It can still be used."""
        super().close()
        self._searcher.forget()

    def _traits(self) -> Traits:
        calls_python = callable(self._searcher.evaluate)
        is_single_threaded = not calls_python and self._searcher.options.threads == 1
        return Traits(
            calls_python,
            searches_turns=True,
            is_single_threaded=is_single_threaded,
            abort=self._abort,
        )

    def _limits(self, time: float | None, nodes: int | None) -> Limits:
        is_own = time is None and nodes is None
        return self._searcher.limits() if is_own else Limits.checked(time, nodes)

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
        """Search a position for its best moves.

        If `time` or `nodes` is given, the two take the place of the engine's own limits.

        Args:
            board: The position, which may be mid-turn. It is not changed.
            time: The most seconds for this call.
            nodes: The most positions to evaluate in this call.
            lines: How many of the best moves to find. They share the limits equally. A set-up has
                one line.
            moves: The only moves to search, in place of `lines`. Each gets a line.
            tree: Whether the result has a copy of the search as its `tree`, with the prior, visits,
                value and proof of each action. It needs one line and no `moves`.

        Raises:
            ValueError: The game is over.
            IllegalMoveError: One of `moves` is illegal.
        """
        count = available_lines(board, lines)
        check_tree(tree, lines == 1 and moves is None)
        limits = self._limits(time, nodes)
        if moves is None:
            return self._searcher.best_lines(board, limits, count, tree)
        if lines != 1:
            raise ValueError("each of moves gets a line; give moves or lines, not both")
        played = distinct_moves(board, moves)
        search = partial(self._searcher.best_line, limits=limits.shared_by(len(played)))
        return merged([line_after(board, move, search) for move in played])

    def analysis(self, board: Board, lines: int = 1, *, tree: bool = False) -> Iterator[Analysis]:
        """Ever deeper analyses of a position, each with about twice the nodes of the last.

        The engine's limits do not apply, so leave the loop when you have enough. It ends by itself
        only when every line is proven. Each `Analysis` has the `nodes` and the `time` so far.

        Args:
            board: The position, which may be mid-turn. It is not changed.
            lines: How many of the best moves to find.
            tree: Whether each result has a copy of the search as its `tree`. It needs one line.
        """
        count, board = available_lines(board, lines), board.copy()
        check_tree(tree, lines == 1)

        def deepen() -> Iterator[Analysis]:
            nodes, seconds = 0, 0.0
            for limits in deepening_limits(count):
                found = self._searcher.best_lines(board, limits, count, tree)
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
        each side. What an earlier review wrote is replaced, and what a person wrote or edited
        stays. Values from before the first review stay in the comments, as `[%oldvalue ...]`.

        If `time` or `nodes` is given, the two take the place of the engine's own limits.

        Args:
            game: The game to review. It is not changed.
            time: The most seconds for each search. A mistake takes several searches.
            nodes: The most positions to evaluate in each search.
            progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.
        """
        limits = self._limits(time, nodes)
        return annotate(
            game, self._searcher.for_review(limits), self._searcher.name(limits), progress
        )

    def _turn(self, board: Board, clock: Clock | None, seed: Seed) -> list[int]:
        searcher = self._searcher
        if board.in_setup:
            return draw_setup(board, searcher.evaluate, searcher.options, seed)
        best_move = partial(self._best_move, clock=clock)
        if searcher.level is not None and (share := LEVELS[searcher.level - 1].overlooked):
            return turn_overlooking(board, share, seed, best_move)
        return board.move_to_actions(best_move(board))

    def _best_move(self, board: Board, clock: Clock | None) -> Move:
        with self._searcher.searching(board, self._searcher.limits(clock)) as search:
            for _ in search:
                if self._is_aborted or not allotted(clock)[1]:
                    search.hurry()
            move = search.result().move
            search.advance_root(move)
        return move

    def _abort(self) -> None:
        self._is_aborted = True

    def _fingerprint(self) -> Fingerprint:
        searcher = self._searcher
        own: Fingerprint = {
            "time": shortest(searcher.seconds) if searcher.seconds < math.inf else "None",
            "nodes": str(searcher.nodes if searcher.nodes < NO_NODE_LIMIT else None),
            "memory": shortest(searcher.memory),
        }
        if searcher.level is not None:
            own["level"] = str(searcher.level)
        if searcher.is_timed_by_default:
            own["time"] = "default"
        if callable(searcher.evaluate):
            own["batch_size"] = str(searcher.options.batch_size)
        else:
            own["threads"] = str(_core.count_threads(searcher.options.threads))
        own |= {f"param {name}": str(value) for name, value in searcher.params.items()}
        own |= default_params_fingerprint()
        return evaluator_fingerprint(searcher.evaluate, searcher.options) | own

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        return state | {"_params": {}, "_level": None}

    def __getstate__(self) -> dict[str, Any]:
        """The searcher's fields are stored as attributes, so that no private class is named."""
        own = {f"_{each.name}": getattr(self._searcher, each.name) for each in fields(TurnSearcher)}
        return super().__getstate__() | own

    def __setstate__(self, state: object) -> None:
        super().__setstate__(state)
        own = {each.name: vars(self).pop(f"_{each.name}") for each in fields(TurnSearcher)}
        self._searcher = TurnSearcher(**own)
        self._searcher.params = stored_params(self._searcher.params)

    def __repr__(self) -> str:
        searcher = self._searcher
        parts = [] if searcher.evaluate is None else [short_name(searcher.evaluate)]
        if searcher.seconds < math.inf:
            parts.append(f"time={searcher.seconds:g}")
        params = searcher.params
        if searcher.level is not None:
            parts.append(f"level={searcher.level}")
            params = {name: x for name, x in params.items() if LEVEL_PARAMS.get(name) != x}
        elif searcher.nodes < NO_NODE_LIMIT:
            parts.append(f"nodes={searcher.nodes}")
        if searcher.options.threads != 1:
            parts.append(f"threads={searcher.options.threads}")
        if params:
            parts.append(f"params={params}")
        return f"Engine({', '.join(parts)})"


def searcher_of(engine: Engine) -> TurnSearcher:
    """How the rest of the library drives an Engine, beyond its public methods."""
    return engine._searcher
