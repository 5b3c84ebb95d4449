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
from arimaa._searchers.players import BasePlayer

# PendingActions for games that never came back are dropped beyond this many.
_MOST = 2**20


class PendingActions:
    """What is left of each decided turn, under the game so far. Equal games have a plan each."""

    def __init__(self) -> None:
        self._left: dict[int, list[list[int]]] = {}

    def choose(self, boards: Sequence[Board], decide: Callable[[Board, int], list[int]]) -> Array:
        """`decide` gets a board that has no plan and its index, and gives at least one action."""
        boards = [boards] if isinstance(boards, Board) else list(boards)
        keys, taken = _core.game_keys(boards), list[list[int]]()
        try:
            for index, (key, board) in enumerate(zip(keys, boards, strict=True)):
                waiting = self._left.get(key)
                taken.append(waiting.pop(0) if waiting else decide(board, index))
                if not waiting:
                    self._left.pop(key, None)
        except BaseException as error:
            for key, plan in zip(keys, taken, strict=False):
                self._keep(key, plan)
            if isinstance(error, ForfeitError):
                raise ForfeitError(error.reason, len(taken)) from None
            raise
        for board, (action, *rest) in zip(boards, taken, strict=True):
            if rest:
                after = board.copy()
                after.step(action)
                self._keep(_core.game_keys(after)[0], rest)
        return np.array([plan[0] for plan in taken], np.int64)

    def _keep(self, key: int, plan: list[int]) -> None:
        if len(self._left) >= _MOST:
            self._left.clear()
        self._left.setdefault(key, []).append(plan)


class TurnPlayer(BasePlayer):
    """What a match needs of an engine. A copy of one shares nothing with it that changes."""

    _clock: Clock | None = None
    _is_aborted = False

    def _prepare(self) -> None:
        """Does what no clock should be charged for."""

    def _catch_up(self, board: Board) -> None:
        """Takes in the game so far, before the clock starts for its turn."""

    @contextmanager
    def _timed_by(self, clock: Clock | None) -> Iterator[None]:
        self._prepare()
        self._clock = clock
        try:
            yield
        finally:
            del self._clock

    def _abort(self) -> None:
        """Makes its thinking in another thread end soon. It is of no use afterwards."""
        self._is_aborted = True
