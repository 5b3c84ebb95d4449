"""Why a move is a mistake, in a sentence made of exact facts and of the engine's lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._base.types import Color, Step
from arimaa._core import Board, Move
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.lines import after

# The work that may go into telling whether any move avoids a win in two: about a second's.
_DEFENCE_BOARDS = 30_000_000
# Captures are looked for in so many moves of a line: the mover's, the reply, and one more of each.
_PLIES_SEEN = 4


class Win(NamedTuple):
    """A move that wins by force in so many turns."""

    move: Move
    turns: int


class Studied(NamedTuple):
    """A position with what is known of it. A finished game has neither analysis nor win."""

    board: Board
    analysis: Analysis | None
    # The mover's win in one or two turns, by the exact solver.
    win: Win | None


class Finding(NamedTuple):
    """A sentence on a move, the least mark that it calls for, and any move that it recommends."""

    sentence: str
    mark: str
    better: Move | None = None


def exact_win(board: Board) -> Win | None:
    if move := board.forced_win(1):
        return Win(move, 1)
    return Win(move, 2) if (move := board.forced_win(2)) else None


def _named(board: Board, win: Win) -> str:
    if win.turns > 1:
        return "a win in two"
    outcome = after(board, win.move).outcome()
    assert outcome
    return "a goal" if outcome.termination == "goal" else f"a win by {outcome.termination}"


def _missed_win(before: Studied, move: Move, then: Studied) -> Finding | None:
    board, best, win = before.board, before.analysis, before.win
    still_wins = then.analysis is not None and (then.analysis.win_in or 0) < 0
    if win is not None:
        if _core.solves(board, "goal" if win.turns == 1 else "win in two", move):
            return None
        sentence = f"Misses {_named(board, win)}: {win.move}."
        return Finding(sentence, "?!" if still_wins else "?", win.move)
    if best is None or (best.win_in or 0) <= 0 or still_wins:
        return None
    if after(board, best.move) == then.board:
        return None
    sentence = f"The engine proves a win in {best.win_in} by {best.move}, and none by this move."
    return Finding(sentence, "?!", best.move)


def _allowed_win(before: Studied, then: Studied) -> Finding | None:
    board, best, win = before.board, before.analysis, then.win
    if win is None or best is None:
        return None
    what = f"{_named(then.board, win)}: {win.move}."
    if win.turns == 1:
        can_avoid: bool | None = bool(_core.solutions(board, "defence", 1))
    else:
        safer = after(board, best.move)
        is_safe = safer != then.board and not safer.outcome() and not safer.forced_win(2)
        can_avoid = is_safe or _core.can_avoid_win_in_two(board, _DEFENCE_BOARDS)
    if can_avoid is False:
        return Finding(f"Nothing prevents {what}", "")
    if can_avoid is None:
        return Finding(f"Allows {what} No defence was found.", "?!")
    return Finding(f"Allows {what}", "?!" if (best.win_in or 0) < 0 else "?")


def _lost_at_once(before: Studied, then: Studied) -> Finding | None:
    outcome = then.board.outcome()
    if outcome is None or outcome.winner == before.board.to_move:
        return None
    has_choice = bool(_core.solutions(before.board, "defence", 1))
    return Finding(f"Loses at once, by {outcome.termination}.", "?" if has_choice else "")


def about_wins(before: Studied, move: Move, then: Studied) -> Finding | None:
    """The forced wins that a move misses and allows."""
    findings = (
        _missed_win(before, move, then),
        _allowed_win(before, then),
        _lost_at_once(before, then),
    )
    if not (found := [finding for finding in findings if finding]):
        return None
    mark = "?" if any(each.mark == "?" for each in found) else max(each.mark for each in found)
    return Finding(" ".join(each.sentence for each in found), mark, found[0].better)


def _greatest_loss(line: Sequence[Move], color: Color) -> tuple[int, int, Step | None]:
    """The strongest piece of this colour that a line loses: its strength, ply and step."""
    losses = (
        (int(step.captured.animal), ply, step)
        for ply, move in enumerate(line)
        for step in move.steps
        if step.captured and step.captured.color == color
    )
    return max(losses, key=lambda loss: (loss[0], -loss[1]), default=(-1, 0, None))


def _victim(step: Step) -> str:
    assert step.captured
    return f"{step.captured.animal} on {step.trap}"


def about_material(best: Analysis, move: Move, reply: Analysis | None) -> str:
    """What the played move's line loses or fails to take, beside the best line."""
    mover = best.board.to_move
    played = (move, *(reply.line if reply else ()))[:_PLIES_SEEN]
    strength, ply, lost = _greatest_loss(played, mover)
    if lost and strength > _greatest_loss(best.line[:_PLIES_SEEN], mover)[0]:
        if ply == 0:
            return f"Gives up the {_victim(lost)}."
        if ply == 1:
            return f"Loses the {_victim(lost)} to {played[1]}."
        return f"Loses the {_victim(lost)} in the engine's line, after {played[1]}."
    strength, _, taken = _greatest_loss(best.line[:1], mover.opponent)
    if taken and strength > _greatest_loss(played, mover.opponent)[0]:
        return f"Misses the capture of the {_victim(taken)}: {best.move}."
    return f"The engine prefers {best.move}."
