"""Players that decide on a whole turn, and hand it out an action at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._base.types import Array
from arimaa._core import Board
from arimaa._searchers.clock import Clock
from arimaa._searchers.players import BasePlayer, Player

# Beyond this many games, pending actions are dropped: most are of games that were abandoned.
_MAX_GAMES = 2**20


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


class TurnPlayer(BasePlayer):
    """The base of players that search whole turns and manage their time by a clock.

    Subclasses read `_clock` and `_is_aborted`, and may override the hooks.
    """

    _clock: Clock | None = None
    _is_aborted = False

    def _prepare(self, board: Board) -> None:
        """Hook: gets ready to play on this board, before the clock starts."""

    def _outside_seconds(self) -> float:
        """Hook: the processor time that its other processes have used so far."""
        return 0.0

    def _abort(self) -> None:
        """Hook: makes a search on another thread end soon."""
        self._is_aborted = True


@contextmanager
def on_the_clock(player: Player, board: Board, clock: Clock | None) -> Iterator[None]:
    """Lets a player prepare for this board, and shows it the clock for the length of the block."""
    if not isinstance(player, TurnPlayer):
        yield
        return
    player._prepare(board)
    player._clock = clock
    try:
        yield
    finally:
        del player._clock


def outside_seconds(player: Player) -> float:
    """The processor time that an outside engine has used so far. It is 0 for any other player."""
    return player._outside_seconds() if isinstance(player, TurnPlayer) else 0.0


def abort(player: Player) -> None:
    """Makes the player's search on another thread end soon. It can then only be closed."""
    if isinstance(player, TurnPlayer):
        player._abort()
