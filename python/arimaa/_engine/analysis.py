"""`Analysis`: what an engine thinks of a position, and how several searches are merged into one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from arimaa._base import checks
from arimaa._base.pickles import Versioned, public
from arimaa._core import Board, Move
from arimaa._drawing import tables
from arimaa._drawing.board import board_svg
from arimaa._engine.search_tree import SearchNode, value_text
from arimaa._formats.plies import after, labelled

# A notebook shows so many moves of each line.
_MOVES_SHOWN = 4


@public
@dataclass(frozen=True, repr=False)
class Analysis(Versioned):
    """The result of `Engine.analyse`. `str(analysis)` lists its lines, and a notebook draws it.

    Attributes:
        board: The position that was analysed.
        line: Whole moves, from the best one here on. Mid-turn the first is the remaining steps.
        value: From -1 to 1, for the side to move.
        win_in: The turns of the shortest win that was proven, or with a minus sign those of the
            opponent's. It is `None` without a proof.
        nodes: How many positions were evaluated.
        depth: The length of the line that was searched, in steps, at four to a turn.
        time: The seconds taken.
        tree: The root of the search if `tree=True` asked for it, or else `None`.
    """

    board: Board = field(hash=False)
    line: tuple[Move, ...]
    value: float
    win_in: int | None
    nodes: int
    depth: int
    time: float = field(compare=False)
    _others: tuple[Analysis, ...] = ()
    tree: SearchNode | None = field(default=None, compare=False, kw_only=True)

    @property
    def move(self) -> Move:
        """The best move."""
        return self.line[0]

    @property
    def lines(self) -> tuple[Analysis, ...]:
        """An Analysis of each line asked for, the best first. Their moves give distinct boards."""
        return (replace(self, _others=()), *self._others)

    def _verdict(self) -> str:
        return value_text(self.value, self.win_in)

    def _labelled(self) -> str:
        return "  ".join(labelled(self.board, self.line))

    def _title(self) -> str:
        return f"{self.board.to_move} to move: {self.nodes:,} nodes in {self.time:.2f} s"

    def __str__(self) -> str:
        lines = (f"{line._verdict():>10}  {line._labelled()}" for line in self.lines)
        return "\n".join([self._title(), *lines])

    def __repr__(self) -> str:
        return f"<Analysis: {self.move}, {self._verdict()}, {self.nodes:,} nodes>"

    def _repr_html_(self) -> str:
        picture = board_svg(self.board, 340, last_move=False, arrows=self.move)
        rows = []
        for line in self.lines:
            shown = "\n".join(labelled(self.board, line.line[:_MOVES_SHOWN]))
            rows.append((line._verdict(), shown + " \u2026" * (len(line.line) > _MOVES_SHOWN)))
        mover = self.board.to_move
        note = f"Values are for {mover}, from -1 to +1. The arrows show the best move."
        summary = tables.table(self._title().capitalize(), rows, note)
        return tables.beside(picture.as_image("The best move"), summary)


def verdict(analysis: Analysis) -> str:
    """A line's value or proof in words that say whose it is."""
    mover, turns = analysis.board.to_move, analysis.win_in
    if turns is None:
        return f"{analysis.value:+z.2f} for {mover}"
    return f"{mover if turns > 0 else mover.opponent} wins in {abs(turns)}"


def available_lines(board: Board, lines: int) -> int:
    """Checks both arguments, and returns how many of those lines the position has."""
    checks.instance("board", board, Board)
    if outcome := board.outcome():
        raise ValueError(f"the game is over: {outcome}")
    if checks.count("lines", lines, 1) == 1 or board.in_setup:
        return 1
    return min(lines, len(board.legal_moves()))


def check_tree(tree: bool, is_one_search: bool) -> None:
    checks.instance("tree", tree, bool, "True or False")
    if tree and not is_one_search:
        raise ValueError("a tree is of one search among all moves; leave out lines and moves")


def distinct_moves(board: Board, moves: Iterable[Move | str]) -> list[Move]:
    """The moves written in full, without those that give the same board as an earlier one."""
    if isinstance(moves, str | Move):
        raise TypeError(f"moves must be a list of moves, such as [{moves!r}]")
    by_board: dict[str, Move] = {}
    for move in moves:
        played = after(board, move)
        by_board.setdefault(played.short(), board.copy().play(move))
    if not by_board:
        raise ValueError("moves is empty; give at least one, or None for the best")
    return list(by_board.values())


def line_after(board: Board, move: Move, search: Callable[[Board], Analysis]) -> Analysis:
    """The line that begins with this move, from a search of the position that follows it."""
    played = after(board, move)
    if outcome := played.outcome():
        sign = 1 if outcome.winner == board.to_move else -1
        return Analysis(board.copy(), (move,), float(sign), sign, 0, 4, 0.0)
    reply = search(played)
    return replace(
        reply,
        board=board.copy(),
        line=(move, *reply.line),
        value=0.0 - reply.value,
        # If the opponent then loses in n, we win in n + 1. If it wins in n, we lose in n.
        win_in=reply.win_in and (reply.win_in < 0) - reply.win_in,
        depth=reply.depth + 4,
    )


def merged(lines: Sequence[Analysis], longest: float = math.inf) -> Analysis:
    """One Analysis with these lines, the best first. An unknown distance counts as `longest`."""

    def rank(line: Analysis) -> tuple[float, float]:
        return -line.value, line.win_in or math.copysign(longest, line.value)

    best, *others = sorted(lines, key=rank)
    nodes = sum(line.nodes for line in lines)
    time = sum(line.time for line in lines)
    return replace(best, nodes=nodes, time=time, _others=tuple(others))


def best_first(lines: Sequence[Analysis]) -> Analysis:
    """As `merged`, for searches that each excluded the earlier ones' moves."""
    if (first := lines[0].win_in or 0) < 0:
        # Every other move loses too, and no later. Beyond two turns it may lose sooner.
        turns = [max(x.win_in or first, first) if x.win_in or first > -3 else None for x in lines]
        lines = [replace(x, value=-1.0, win_in=n) for x, n in zip(lines, turns, strict=True)]
    best = merged(lines, -first if first < 0 else math.inf)
    # A later line's proof says nothing of the first move, which may yet win in two.
    return replace(best, win_in=None) if (best.win_in or 0) > 2 and not first else best


def is_proven(analysis: Analysis) -> bool:
    return all(line.win_in is not None for line in analysis.lines)
