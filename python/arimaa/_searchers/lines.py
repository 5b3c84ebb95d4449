"""Several lines of one position: which moves get one, and how they become one Analysis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from arimaa._base import checks
from arimaa._core import Board, Move
from arimaa._searchers.analysis import Analysis


def after(board: Board, move: Move | str) -> Board:
    board = board.copy()
    board.play(move)
    return board


def countable_lines(board: Board, lines: int) -> int:
    """Checks both arguments, and returns how many of those lines the position has."""
    if not isinstance(board, Board):
        raise TypeError(f"board must be a Board, not {type(board).__name__}")
    if outcome := board.outcome():
        raise ValueError(f"the game is over: {outcome}")
    if checks.count("lines", lines, 1) == 1 or board.in_setup:
        return 1
    return min(lines, len(board.legal_moves()))


def check_tree(tree: bool, is_one_search: bool) -> None:
    if not isinstance(tree, bool):
        raise TypeError(f"tree must be True or False, not {type(tree).__name__}")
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
        # The reply's loss in n is our win in n + 1, and its win in n our loss in n.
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
