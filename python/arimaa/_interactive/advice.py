"""Sentences for someone who is learning the rules. The core says what is illegal, and why."""

from __future__ import annotations

from collections.abc import Iterable

from arimaa import _core
from arimaa._base.types import END_TURN, Color, Step
from arimaa._core import Board


def _steps(side: Color) -> dict[tuple[str, str], int]:
    found = ((_core.action_squares(action, side), action) for action in range(END_TURN))
    return {(origin, target): action for (origin, target), action in found if origin and target}


# For each side, the action that leads from one square to another.
STEPS = {side: _steps(side) for side in Color}


def why_illegal(board: Board, action: int) -> str:
    """A sentence on why the action is illegal, or "" if it is legal."""
    rule = _core.broken_rule(board, action)
    return "" if rule is None else f"Not allowed: {rule}."


def why_step_is_illegal(board: Board, origin: str, target: str) -> str:
    """As `why_illegal`, for a move between two squares, with a hint on how to push."""
    if (action := STEPS[board.to_move].get((origin, target))) is None:
        return "Not allowed: a step goes one square forward, back, left or right."
    reason = why_illegal(board, action)
    mine, theirs = board[origin], board[target]
    is_onto_enemy = mine and theirs and mine.color == board.to_move != theirs.color
    if mine and theirs and is_onto_enemy and mine.animal > theirs.animal:
        reason += f" To push the {theirs.animal}, move it first, and then step into its square."
    return reason


def why_piece_is_stuck(board: Board, square: str) -> str:
    """A sentence on why the piece on this square cannot move, or "" if it can."""
    ways = {to: action for (origin, to), action in STEPS[board.to_move].items() if origin == square}
    if not ways or not (piece := board[square]):
        return ""
    reasons = [why_illegal(board, action) for to, action in ways.items() if not board[to]]
    if not all(reasons):
        return ""
    return max(
        reasons, key=len, default=f"The {piece.animal} on {square} has no empty square beside it."
    )


def targets(board: Board) -> dict[str, dict[str, str]]:
    """For each piece that can step, its squares and the kind of step to each."""
    found: dict[str, dict[str, str]] = {}
    for origin, target, kind in _core.legal_steps(board):
        found.setdefault(origin, {})[target] = kind
    return found


def can_end(board: Board) -> bool:
    """Whether to offer "End turn". It is offered for a repetition too, to explain the rule."""
    return board.steps_so_far is not None and not _core.is_pushing(board)


def _captures(steps: Iterable[Step], color: Color) -> str:
    return "".join(
        f"You {'lost your' if step.captured.color == color else 'captured the'} "
        f"{step.captured.animal} on {step.trap}. "
        for step in steps
        if step.captured
    )


def describe(board: Board, color: Color, own_last_steps: Iterable[Step]) -> str:
    """The caption for the person who plays `color`: any captures, and what to do next."""
    last = board.steps_so_far or next(reversed(board.moves), None)
    news = _captures([*own_last_steps, *(last.steps if last else ())], color)
    if outcome := board.outcome():
        return f"{news}You {'win' if outcome.winner == color else 'lose'} by {outcome.termination}."
    if board.in_setup:
        return "Swap your pieces until you like the set-up."
    if _core.is_pushing(board):
        return f"{news}Finish the push: step into the square that the enemy left."
    if board.steps_so_far is None:
        return f"{news}Your move, after {last}." if last and not last.is_setup else "Your move."
    text = f"{news}So far: {last}."
    if END_TURN in board.legal_actions():
        ended = board.copy()
        ended.step(END_TURN)
        if outcome := ended.outcome():
            verdict = "wins" if outcome.winner == color else "loses"
            text += f" Ending the turn now {verdict} by {outcome.termination}."
    return text
