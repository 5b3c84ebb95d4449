"""Why a move is a mistake, in a sentence made of exact facts and of the engine's lines."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._base.types import Color, Step
from arimaa._core import Board, Move
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.lines import after
from arimaa._searchers.studying import Studied, Win

# The least that a move loses, on the scale from -1 to 1, to get each mark.
MARKS = {"??": 0.6, "?": 0.35, "?!": 0.2}
# Captures are looked for in so many moves of a line: the mover's, the reply, and one more of each.
_PLIES_SEEN = 4


class Finding(NamedTuple):
    """A sentence on a move, the least mark that it calls for, and whether a better one is known."""

    sentence: str
    mark: str
    has_better: bool = True


def gravest(*marks: str) -> str:
    return max(marks, key=lambda mark: MARKS.get(mark, 0))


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
        return Finding(f"Misses {_named(board, win)}: {win.move}.", "?!" if still_wins else "?")
    if best is None or (best.win_in or 0) <= 0 or still_wins:
        return None
    if after(board, best.move) == then.board:
        return None
    sentence = f"The engine proves a win in {best.win_in} by {best.move}, and none by this move."
    return Finding(sentence, "?!")


def _allowed_win(before: Studied, then: Studied) -> Finding | None:
    best, win = before.analysis, then.win
    if win is None or best is None:
        return None
    what = f"{_named(then.board, win)}: {win.move}."
    if best.win_in == -1 or (before.holds is False and win.turns == 2):
        return Finding(f"Nothing prevents {what}", "")
    if before.holds is None and win.turns == 2:
        return Finding(f"Allows {what} No defence was found.", "?!", has_better=False)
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
    sentences, marks, has_better = zip(*found, strict=True)
    return Finding(" ".join(sentences), gravest(*marks), all(has_better))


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
    # A trade is no loss, and nor is a piece that the best line loses too.
    traded = _greatest_loss(played, mover.opponent)[0]
    if lost and strength > max(traded, _greatest_loss(best.line[:_PLIES_SEEN], mover)[0]):
        if ply == 0:
            return f"Gives up the {_victim(lost)}."
        if ply == 1:
            return f"Loses the {_victim(lost)} to {played[1]}."
        line = ", ".join(map(str, played[1 : ply + 1]))
        return f"Loses the {_victim(lost)} in the engine's line {line}."
    strength, _, taken = _greatest_loss(best.line[:1], mover.opponent)
    if taken and strength > traded:
        return f"Misses the capture of the {_victim(taken)}: {best.move}."
    return f"The engine prefers {best.move}."
