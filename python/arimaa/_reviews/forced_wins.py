"""What a review says of the forced wins that a move misses or allows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from arimaa._core import Board
from arimaa._reviews.pv import DECIDED, PV, after, is_same_move


class Finding(NamedTuple):
    """A sentence on a move, and the least mark that it calls for."""

    sentence: str
    mark: str


def _named(board: Board, win: PV) -> str:
    """Such as "a goal: Ra7n" or "a win in 3: Ra4n Ra5n"."""
    move, outcome = win.moves[0], after(board, win.moves[0]).outcome()
    if outcome is None:
        return f"a win in {'two' if win.win_in == 2 else win.win_in}: {move}"
    is_goal = outcome.termination == "goal"
    return f"{'a goal' if is_goal else f'a win by {outcome.termination}'}: {move}"


def _missed(board: Board, best: PV, played: PV) -> Iterator[Finding]:
    turns = best.win_in or 0
    if turns in (1, 2) and played.win_in != turns:
        yield Finding(f"Misses {_named(board, best)}.", "?!" if played.value >= DECIDED else "?")
    elif turns > 2 and played.value < 1:
        sentence = f"The engine proves a win in {turns} by {best.moves[0]}, and none by this move."
        yield Finding(sentence, "?!")


def _allowed(best: PV, child: Board, reply: PV, has_better: bool) -> Iterator[Finding]:
    if reply.value < 1 or reply.win_in is None:
        return
    is_lost = best.value == -1
    if outcome := child.outcome():
        yield Finding(f"Loses at once, by {outcome.termination}.", "?" * (best.win_in != -1))
    elif reply.win_in > 2:
        if has_better and not is_lost:
            yield Finding(f"Allows {_named(child, reply)}.", "")
    elif is_lost and best.win_in and -best.win_in <= reply.win_in:
        yield Finding(f"Nothing prevents {_named(child, reply)}.", "")
    elif has_better:
        yield Finding(f"Allows {_named(child, reply)}.", "?!" if best.value <= -DECIDED else "?")
    else:
        yield Finding(f"Allows {_named(child, reply)}. No defence was found.", "")


def about_wins(board: Board, best: PV, played: PV, reply: PV) -> list[Finding]:
    """`played` is the move with the `reply` that is best after it."""
    child = after(board, played.moves[0])
    has_better = not is_same_move(board, best.moves[0], played.moves[0])
    return [*_missed(board, best, played), *_allowed(best, child, reply, has_better)]
