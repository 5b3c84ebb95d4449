"""The search behind an Engine: its limits, one search for a whole turn, and its kept nodes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from time import monotonic
from typing import NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._core import Board, Move
from arimaa._drawing.tables import counted
from arimaa._engine.analysis import Analysis, best_first
from arimaa._engine.search_tree import SearchNode
from arimaa._evaluators.evaluators import (
    AnyEvaluator,
    NativeNetwork,
    core_model,
    has_known_weights,
    short_name,
    weights_of,
)
from arimaa._formats.plies import after
from arimaa._mcts.options import Options
from arimaa._mcts.search import count_evaluations, drive
from arimaa._players.clock import Clock, allotted
from arimaa._reviews.annotating import engine_name
from arimaa._reviews.pv import PV, Search

NO_NODE_LIMIT = 2**62
_FIRST_NODES = 256
_MAX_MEGABYTES = 2**18


class Limits(NamedTuple):
    """The nodes and the seconds after which a search stops."""

    nodes: int = NO_NODE_LIMIT
    seconds: float = math.inf
    # What `seconds` may be extended to, if the position turns out worse than expected.
    max_seconds: float = 0

    @staticmethod
    def checked(time: float | None, nodes: int | None) -> Limits:
        return Limits(
            NO_NODE_LIMIT if nodes is None else checks.count("nodes", nodes, 1),
            math.inf if time is None else checks.real("time", time, 0, 1e9),
        )

    def shared_by(self, lines: int) -> Limits:
        return Limits(max(1, self.nodes // lines), self.seconds / lines)


def deepening_limits(lines: int) -> Iterator[Limits]:
    """Limits that double without end, from one that takes a millisecond or so for each line."""
    nodes = _FIRST_NODES * lines
    while True:
        yield Limits(nodes)
        nodes = min(2 * nodes, NO_NODE_LIMIT)


class TurnSearch:
    """A search in progress. Each iteration does a little of the work, and `result` the rest."""

    def __init__(
        self, core: _core.Engine, work: Iterator[None], board: Board, began: float
    ) -> None:
        self._core, self._work, self._board, self._began = core, work, board, began

    def __iter__(self) -> Iterator[None]:
        return self._work

    def hurry(self) -> None:
        """Makes the search end as soon as it has a whole turn to play."""
        self._core.hurry()

    def so_far(self) -> Analysis:
        line, value, win_in, nodes, depth = self._core.report()
        taken = monotonic() - self._began
        return Analysis(self._board, tuple(line), value, win_in, nodes, depth, taken)

    def result(self, tree: bool = False) -> Analysis:
        """Finishes the search. Unless it was iterated to its end, a proof is made the shortest."""
        self._core.seek_shortest()
        if tree:
            self._core.want_snapshot()
        for _ in self:
            pass
        analysis = self.so_far()
        count_evaluations(analysis.nodes)
        if tables := self._core.take_snapshot():
            return replace(analysis, tree=SearchNode(tables, self._board.copy()))
        return analysis

    def advance_root(self, move: Move) -> None:
        """Keeps the nodes below this move for the next search, and frees the others."""
        self._core.follow(after(self._board, move))


def checked_memory(megabytes: float) -> float:
    return checks.real("memory", megabytes, 1, _MAX_MEGABYTES)


@dataclass(kw_only=True, eq=False)
class TurnSearcher:
    """An Engine's checked settings, and the nodes that it keeps from one search to the next."""

    evaluate: AnyEvaluator
    options: Options
    nodes: int
    seconds: float
    # Whether `seconds` is the default, which gives way to a clock.
    is_timed_by_default: bool
    level: int | None
    # In megabytes.
    memory: float
    # Only those that differ from their defaults.
    params: dict[str, float]

    def __post_init__(self) -> None:
        # The last search's nodes, and the settings that they are valid for. A search pops the one
        # entry, so that two threads never share it.
        self._kept: list[tuple[object, _core.Engine]] = []

    def forget(self) -> None:
        """Frees the nodes of earlier searches."""
        self._kept = []

    def limits(self, clock: Clock | None = None) -> Limits:
        """The engine's own limits, cut down to the time that a clock allots."""
        seconds, max_seconds = allotted(clock)
        own = math.inf if self.is_timed_by_default and seconds < math.inf else self.seconds
        return Limits(self.nodes, min(own, seconds), min(own, max_seconds))

    @contextmanager
    def searching(
        self, board: Board, limits: Limits, excluded: Sequence[Move] = ()
    ) -> Iterator[TurnSearch]:
        """Starts a search for the best turn other than the `excluded`, reusing earlier nodes."""
        began, evaluate, options = monotonic(), self.evaluate, self.options
        weights = weights_of(evaluate) if isinstance(evaluate, NativeNetwork) else None
        settings = weights, options, self.memory, self.params
        kept_settings, core = self._kept.pop() if self._kept else (None, None)
        if core is None or kept_settings != settings:
            del core  # its nodes must be freed before new ones are allocated
            size, params = int(self.memory * 2**20), _core.SearchParams(self.params)
            core = _core.Engine(options.for_core(), core_model(evaluate), size, params)
        board = board.copy()
        core.begin(board, limits, excluded)
        yield TurnSearch(core, drive(core, options, evaluate, overlap=False), board, began)
        # After an exception, or with leaves still waiting to be evaluated, the nodes are dropped.
        if core.done and has_known_weights(evaluate):
            self._kept = [(settings, core)]

    def best_line(
        self, board: Board, limits: Limits, others: Sequence[Analysis] = (), tree: bool = False
    ) -> Analysis:
        """The best line whose move gives another board than those of the `others` do."""
        with self.searching(board, limits, [other.move for other in others]) as search:
            return search.result(tree)

    def best_lines(self, board: Board, limits: Limits, lines: int, tree: bool) -> Analysis:
        found: list[Analysis] = []
        for _ in range(lines):
            found.append(self.best_line(board, limits.shared_by(lines), found, tree))
        return best_first(found)

    def for_review(self, limits: Limits) -> Search:
        """The search for the review of one game, which no nodes of other games may affect."""
        self.forget()

        def search(board: Board, excluded: Sequence[Move], divisor: int) -> PV:
            with self.searching(board, limits.shared_by(divisor), excluded) as running:
                found = running.result()
            return PV(found.line, found.value, found.win_in)

        return search

    def name(self, limits: Limits) -> str:
        """How a review within these limits names the engine."""
        parts = [] if self.evaluate is None else [short_name(self.evaluate)]
        parts += [counted(limits.nodes, "node")] * (limits.nodes < NO_NODE_LIMIT)
        return engine_name(parts + [f"{limits.seconds:g} s"] * (limits.seconds < math.inf))
