"""Handing out a whole turn an action at a time, as `choose` must."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._base.types import Array
from arimaa._core import Board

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
