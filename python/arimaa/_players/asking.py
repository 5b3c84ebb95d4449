"""Calling a player's `choose` or `play`, and checking its answer."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from arimaa import _core
from arimaa._base.errors import ForfeitError, IllegalMoveError, ParseError
from arimaa._base.types import Array, Seed
from arimaa._core import Board, Move
from arimaa._players.clock import Clock

_Player = TypeVar("_Player")
_METHODS = "choose", "play"
# The player that this thread is asking, and its clock. A subclass's `choose` has no argument by
# which to hand the clock on to `super().choose`.
_ASKED = ContextVar[tuple[object, Clock | None]]("asked", default=(None, None))
# Beyond this many games, pending actions are dropped: most are of games that were abandoned.
_MAX_GAMES = 2**20


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "arimaa"


def is_built_in(player: object) -> bool:
    """A subclass of a built-in player is a user's own, as it may do anything."""
    return _is_ours(type(player))


def can_play(thing: object) -> bool:
    return any(callable(getattr(thing, name, None)) for name in _METHODS)


def is_player(thing: object) -> bool:
    return can_play(thing) and not isinstance(thing, type | Board)


def name_of(player: object) -> str:
    """What to call a player in results. Raises TypeError for anything else.

    A user's player is named by its class, since its `repr` may show a secret.
    """
    if not is_player(player):
        kind = f"the class {player.__name__}" if isinstance(player, type) else type(player).__name__
        raise TypeError(f"a player is an object with a play or a choose method, not {kind}")
    return repr(player) if is_built_in(player) else type(player).__name__


def users_method(player: object) -> str | None:
    """The method by which a user's code plays, or None if the player inherits both from ours.

    It is the one that was defined last, and `choose` if one class has both.
    """
    for owner in (player, *type(player).__mro__):
        defined = getattr(owner, "__dict__", ())
        for name in _METHODS:
            if name in defined and callable(getattr(player, name)):
                return None if isinstance(owner, type) and _is_ours(owner) else name
    return "choose" if callable(getattr(player, "choose", None)) else "play"


def is_being_asked(player: object) -> bool:
    return _ASKED.get()[0] is player


def clock_of(player: object) -> Clock | None:
    """The clock with which this player is being asked, if it is."""
    asked, clock = _ASKED.get()
    return clock if asked is player else None


def choose_actions(
    player: Any, boards: Sequence[Board], seed: Seed, clock: Clock | None = None
) -> list[int]:
    """Calls `player.choose`, and checks that it gave an integer for each board."""
    given = boards if is_built_in(player) else [board.copy() for board in boards]
    token = _ASKED.set((player, clock))
    try:
        actions = np.asarray(player.choose(given, seed=seed))
    finally:
        _ASKED.reset(token)
    if actions.size != len(boards):
        raise ValueError(
            f"{name_of(player)} chose actions of shape {actions.shape} for {len(boards)} boards"
        )
    try:
        return [operator.index(action) for action in actions.ravel().tolist()]
    except TypeError:
        raise TypeError(f"{name_of(player)} chose {actions.dtype} actions, not integers") from None


def played_move(player: Any, board: Board, seed: Seed, clock: Clock | None = None) -> Move | str:
    """Calls `player.play` with a copy of the board, and checks the type of its answer."""
    # A clock without a limit serves only to hurry our own players.
    if clock is not None and clock.remaining == math.inf and users_method(player):
        clock = None
    # An integer is a seed that every library takes.
    seed = seed if is_built_in(player) else _core.seed_key(seed)
    token = _ASKED.set((player, clock))
    try:
        move = player.play(board.copy(), clock=clock, seed=seed)
    finally:
        _ASKED.reset(token)
    if not isinstance(move, (Move, str)):
        kind = "None" if move is None else f"a {type(move).__name__}"
        raise TypeError(f"{name_of(player)}'s play returned {kind}, not a Move or its text")
    return move


def blaming(name: str, error: IllegalMoveError | ParseError) -> ValueError:
    """The error for an answer that cannot be played, with the name of the player that gave it."""
    return type(error)(f"{name}: {error}")


def turn_by_play(player: Any, board: Board, seed: Seed, clock: Clock | None = None) -> list[int]:
    """The actions of the move that the player's `play` gives."""
    move = played_move(player, board, seed, clock)
    try:
        return board.move_to_actions(move)
    except (IllegalMoveError, ParseError) as error:
        raise blaming(name_of(player), error) from None


def turn_by_steps(
    player: object, board: Board, seed: Seed, next_action: Callable[[Board, Seed], int]
) -> list[int]:
    """The actions that `next_action` gives for the player, until the turn ends."""
    after, actions = board.copy(), []
    while after.ply == board.ply:
        actions.append(next_action(after, (seed, after.steps_left)))
        try:
            after.step(actions[-1])
        except IllegalMoveError as error:
            raise blaming(name_of(player), error) from None
    return actions


def turn_by_choose(player: Any, board: Board, seed: Seed, clock: Clock | None = None) -> list[int]:
    """The actions that the player's `choose` gives, until the turn ends."""
    return turn_by_steps(
        player, board, seed, lambda at, key: choose_actions(player, [at], key, clock)[0]
    )


def whole_move(player: Any, board: Board, seed: Seed, clock: Clock | None = None) -> Move:
    """Any player's legal move for the rest of the turn. The board is left as it is."""
    turn = turn_by_choose if users_method(player) == "choose" else turn_by_play
    return board.actions_to_move(turn(player, board, seed, clock))


@contextmanager
def closing(player: _Player) -> Iterator[_Player]:
    """Closes the player after the block, if it has a `close`."""
    try:
        yield player
    finally:
        if close := getattr(player, "close", None):
            close()


class PendingActions:
    """The rest of each turn that has been decided, keyed by the game so far.

    Identical games each have their own entry, so they can go on differently.
    """

    def __init__(self) -> None:
        self._by_game: dict[int, list[list[int]]] = {}

    def choose(self, boards: Sequence[Board], decide: Callable[[Board, int], list[int]]) -> Array:
        """The next action for each board.

        For a board with nothing pending, `decide(board, index)` gives one action or more.
        """
        boards = [boards] if isinstance(boards, Board) else list(boards)
        keys = _core.game_keys(boards)
        turns: list[list[int]] = []
        try:
            for index, (key, board) in enumerate(zip(keys, boards, strict=True)):
                pending = self._by_game.get(key)
                turns.append(pending.pop(0) if pending else decide(board, index))
                if not pending:
                    self._by_game.pop(key, None)
        except BaseException as error:
            # No action will be played, so the turns decided so far stay pending.
            for key, actions in zip(keys, turns, strict=False):
                self._keep(key, actions)
            if isinstance(error, ForfeitError):
                raise ForfeitError(error.reason, len(turns)) from None
            raise
        for board, (action, *rest) in zip(boards, turns, strict=True):
            if rest:
                after = board.copy()
                after.step(action)
                self._keep(_core.game_keys(after)[0], rest)
        return np.array([actions[0] for actions in turns], np.int64)

    def _keep(self, key: int, actions: list[int]) -> None:
        if len(self._by_game) >= _MAX_GAMES:
            self._by_game.clear()
        self._by_game.setdefault(key, []).append(actions)
