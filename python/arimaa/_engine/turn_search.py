"""One search for a whole turn, as an Engine runs it, and its limits."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._core import Board, Move
from arimaa._engine.analysis import Analysis
from arimaa._engine.search_tree import SearchNode
from arimaa._mcts.search import count_evaluations

NO_NODE_LIMIT = 2**62
_FIRST_NODES = 256


class Limits(NamedTuple):
    """When a search stops."""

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
        self, core: _core.Engine, rounds: Iterator[None], board: Board, began: float
    ) -> None:
        self._core, self._rounds, self._board, self._began = core, rounds, board, began

    def __iter__(self) -> Iterator[None]:
        return self._rounds

    def hurry(self) -> None:
        """Makes the search end as soon as it has a whole turn to play."""
        self._core.hurry()

    def so_far(self) -> Analysis:
        line, value, win_in, nodes, depth = self._core.report()
        taken = monotonic() - self._began
        return Analysis(self._board, tuple(line), value, win_in, nodes, depth, taken)

    def result(self, tree: bool = False) -> Analysis:
        """The analysis. A search that a player has not iterated to its end shortens its proof."""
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
        board = self._board.copy()
        board.play(move)
        self._core.follow(board)
