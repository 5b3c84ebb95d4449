"""The statistics that an engine's search left in its nodes and edges."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple, SupportsIndex

import numpy as np

from arimaa._base.errors import IllegalMoveError
from arimaa._base.pickles import Versioned, public
from arimaa._base.types import Array
from arimaa._core import Board, Move
from arimaa._drawing import tables
from arimaa._drawing.board import board_svg

# The index of a position for which the search has no node.
_NO_NODE = -1
_HEAD = ("step", "prior", "visits", "value")


@public
class SearchEdge(NamedTuple):
    """One legal action of a `SearchNode`. Its value and proof are for the side that takes it.

    Attributes:
        action: Its number, as in `Board.legal_actions`.
        step: Its text, such as "Ee2n", "cc4s cc3x" or "pass".
        prior: The probability that the search gave it. It is NaN if the position was not evaluated.
        visits: How often the search took it.
        value: Its Q from -1 to 1, as of its last visit. It is NaN without a visit or a proof.
        win_in: The turns within which it is proven to win, or with a minus sign to lose. It is
            `None` without a proof.
    """

    action: int
    step: str
    prior: float
    visits: int
    value: float
    win_in: int | None


@public
class SearchNode(Versioned):
    """A position in an engine's search, such as `engine.analyse(board, tree=True).tree`.

    It belongs to a copy of the search, and never changes. `str(node)` lists its edges, and a
    notebook draws it. A position that the search does not hold has no visits and a value of NaN.
    """

    def __init__(
        self, tables: Sequence[dict[str, Array]], board: Board, index: int = 0, turn_start: int = 0
    ) -> None:
        # The columns of the core's `Snapshot`, which all the nodes of a search share.
        self._nodes, self._edges, self._priors = tables
        self._board, self._index, self._turn_start = board, index, turn_start

    @property
    def board(self) -> Board:
        """A copy of its position, with the game that led there."""
        return self._board.copy()

    @property
    def visits(self) -> int:
        """The visits of its edges, and one for its own evaluation or proof if it had one."""
        return int(self._own("visits", 0))

    @property
    def value(self) -> float:
        """Its searched value, from -1 to 1, for the side to move on its `board`."""
        if outcome := self._board.outcome():
            return 1.0 if outcome.winner == self._board.to_move else -1.0
        return self._own("value", math.nan)

    @property
    def win_in(self) -> int | None:
        """The side to move is proven to win within so many turns, or with a minus sign to lose.

        It is 0 where the game is over, and None without a proof.
        """
        return 0 if self._board.outcome() else int(self._own("win_in", 0)) or None

    @property
    def edges(self) -> list[SearchEdge]:
        """A row for each legal action: the search's choice, then the rest by visits and prior."""
        rows = {int(self._edges["action"][row]): row for row in self._rows("edge")}
        priors = {
            int(self._priors["action"][row]): float(self._priors["prior"][row])
            for row in self._rows("prior")
        }
        # An evaluator rules an action out with a logit of -inf.
        no_prior = 0.0 if priors else math.nan
        edges = [
            self._edge(action, priors.get(action, no_prior), rows.get(action))
            for action in self._board.legal_actions()
        ]
        choice = next(iter(rows), None)
        return sorted(edges, key=lambda e: (e.action == choice, e.visits, e.prior), reverse=True)

    def child(self, action: SupportsIndex | str) -> SearchNode:
        """The node after one action.

        Args:
            action: Its number, or the `step` of its edge, such as "Ee2n".

        Raises:
            IllegalMoveError: It is not one legal action here.
        """
        number = self._action_of(action) if isinstance(action, str) else operator.index(action)
        board = self.board
        board.step(number)
        begins_turn = self._index == 0 or self._board.steps_so_far is None
        turn_start = self._index if begins_turn else self._turn_start
        rows = [row for row in self._rows("edge") if self._edges["action"][row] == number]
        index = int(self._edges["child"][rows[0]]) if rows else _NO_NODE
        if index == _NO_NODE and turn_start != _NO_NODE:
            # The search may have come here by another order of the turn's steps.
            is_in_turn = self._nodes["turn_start"] == turn_start
            is_same = is_in_turn & (self._nodes["key"] == board.key())
            index = int(next(iter(np.flatnonzero(is_same)), _NO_NODE))
        return SearchNode((self._nodes, self._edges, self._priors), board, index, turn_start)

    def after(self, move: Move | str) -> SearchNode:
        """The node after a whole move, or mid-turn after the remaining steps.

        Args:
            move: A `Move` or its text.
        """
        node = self
        for action in self._board.move_to_actions(move):
            node = node.child(action)
        return node

    def _own(self, column: str, default: float) -> float:
        return default if self._index == _NO_NODE else float(self._nodes[column][self._index])

    def _rows(self, kind: str) -> range:
        """The node's rows in the table of this kind: "edge" or "prior"."""
        first = int(self._own(f"first_{kind}", 0))
        return range(first, first + int(self._own(f"{kind}s", 0)))

    def _edge(self, action: int, prior: float, row: int | None) -> SearchEdge:
        visits, value, win_in = 0, math.nan, 0
        if row is not None:
            visits, value, win_in = (self._edges[x][row].item() for x in SearchEdge._fields[3:])
        # In a lost position every action loses, and no later.
        if (loss := self.win_in or 0) < 0:
            value, win_in = -1.0, max(win_in or loss, loss)
        return SearchEdge(
            action, _step_text(self._board, action), prior, visits, value, win_in or None
        )

    def _action_of(self, step: str) -> int:
        # A step's first word tells it from the others, so its capture may be left out.
        steps = {action: _step_text(self._board, action) for action in self._board.legal_actions()}
        for action, text in steps.items():
            if step.split() in (text.split(), text.split()[:1]):
                return action
        raise IllegalMoveError(f"{step!r} is not one legal step here; `after` takes a whole move")

    def _title(self) -> str:
        turn = self._board.steps_so_far
        mover = f"{self._board.to_move} to move" + (f" after {turn}" if turn else "")
        summary = f"{self.visits:,} visits, {value_text(self.value, self.win_in)}"
        return f"{mover}: {summary}"

    def _cells(self) -> list[tuple[str, ...]]:
        return [
            (
                edge.step,
                "-" if math.isnan(edge.prior) else f"{edge.prior:.1%}",
                f"{edge.visits:,}",
                value_text(edge.value, edge.win_in),
            )
            for edge in self.edges
        ]

    def __str__(self) -> str:
        rows = ("{:<10} {:>6} {:>11} {:>11}".format(*row) for row in [_HEAD, *self._cells()])
        return "\n".join([self._title(), *rows])

    def __repr__(self) -> str:
        return f"<SearchNode: {self._title()}>"

    def _repr_html_(self) -> str:
        note = f"Values are for {self._board.to_move}, from -1 to +1."
        grid = tables.grid(self._title(), _HEAD, self._cells(), [0], note)
        return tables.beside(board_svg(self._board, 340).as_image("The position"), grid)


def value_text(value: float, win_in: int | None) -> str:
    """A proof in words, or else a value."""
    if win_in is None:
        return "-" if math.isnan(value) else f"{value:+z.2f}"
    if win_in == 0:
        return "won" if value > 0 else "lost"
    return f"{'wins' if win_in > 0 else 'loses'} in {abs(win_in)}"


def _step_text(board: Board, action: int) -> str:
    """What a legal action adds to the text of the turn."""
    played = board.copy()
    played.step(action)
    earlier = len(str(board.steps_so_far or "").split())
    return " ".join(str(played.undo()).split()[earlier:]) or "pass"
