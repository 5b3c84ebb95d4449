"""Many games of an agent against a player, whose turns pass unseen. It runs on VecEnv."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arimaa._base import checks
from arimaa._base.errors import ForfeitError
from arimaa._base.pickles import Versioned
from arimaa._base.types import NUM_ACTIONS, Array, Color
from arimaa._core import Board, VecEnv
from arimaa._searchers.players import Player, RandomPlayer, name_of


class Result(NamedTuple):
    """What became of each game in one step. `finals` has the boards of those that ended."""

    reward: Array
    terminated: Array
    truncated: Array
    illegal: Array
    colors: Array
    finals: dict[int, Board]


class Duels(Versioned):
    """After `reset` or `step` the agent is to move in every game, which `now` describes."""

    __module__ = "arimaa._duels"  # the path that pickles name

    def __init__(
        self,
        games: int,
        opponent: Player | None,
        color: Color | None,
        start: Board | Iterable[Board] | None,
        max_turns: int | None,
        on_illegal: str,
    ) -> None:
        self._opponent = RandomPlayer() if opponent is None else opponent
        name_of(self._opponent)
        self._raises = checks.choice("on_illegal", on_illegal, "lose", "raise") == "raise"
        self._color = None if color is None else Color(color)
        self.env = VecEnv(games, start=start, max_turns=max_turns)
        self.now = self.env.reset()
        self._colors = np.zeros(games, np.int8)
        # None before the first reset, and after the opponent failed in the middle of a turn.
        self._rng: np.random.Generator | None = None

    def reset(self, rng: np.random.Generator, *, seeded: bool) -> None:
        self._rng = None
        self.now = self.env.reset(seed=int(rng.integers(2**63)) if seeded else None)
        self._open(np.ones(len(self.env), bool), rng)
        self._rng = rng

    def _blank(self) -> Result:
        flags = np.zeros((3, len(self.env)), bool)
        return Result(
            np.zeros(len(self.env), np.float32),
            flags[0],
            flags[1],
            flags[2],
            self._colors.copy(),
            {},
        )

    def step(self, actions: Array, idle: Array | bool = False, cut: Array | bool = False) -> Result:
        """The games in `idle` ignore their actions. Those in `cut` are truncated afterwards."""
        if (rng := self._rng) is None:
            raise RuntimeError("the environment needs a reset")
        if actions.shape != (len(self.env),) or actions.dtype.kind not in "iu":
            raise ValueError(f"actions must be {len(self.env)} integers")
        result, clipped = self._blank(), actions.astype(np.int64).clip(0, NUM_ACTIONS - 1)
        legal = self.now.action_mask[np.arange(len(actions)), clipped] & (clipped == actions)
        acting = np.ones(len(actions), bool) ^ idle
        result.illegal[:] = acting & ~legal
        if not self._raises and result.illegal.any():
            warnings.warn("an illegal action lost a game; choose by action_masks()", stacklevel=3)
        self._act(np.where(acting, actions, 0), acting & (legal | self._raises), result)
        self._rng = None
        self._give_up(result.illegal, -1, result)
        self._answer(~(result.terminated | result.truncated), result, rng)
        self._give_up(cut & ~(result.terminated | result.truncated), 0, result)
        self._open(result.terminated | result.truncated, rng)
        self._rng = rng
        return result

    def _act(self, actions: Array, where: Array, result: Result) -> None:
        t = self.now = self.env.step(actions, where)
        result.reward[t.terminated] = np.where(t.winner == self._colors, 1, -1)[t.terminated]
        result.terminated[t.terminated] = True
        result.truncated[t.truncated] = True
        for game in np.flatnonzero(t.terminated | t.truncated).tolist():
            result.finals[game] = self.env.final_board(game) or self.env.board(game)

    def _give_up(self, where: Array, reward: int, result: Result) -> None:
        """Without a reward, the games are truncated."""
        if where.any():
            result.reward[where] = reward
            (result.terminated if reward else result.truncated)[where] = True
            result.finals.update(
                (game, self.env.board(game)) for game in np.flatnonzero(where).tolist()
            )
            self.now = self.env.reset(where)

    def _answer(self, where: Array, result: Result, rng: np.random.Generator) -> None:
        """Has the opponent act in these games until each is over or the agent's."""
        while (
            due := where
            & ~(result.terminated | result.truncated)
            & (self.now.to_move != self._colors)
        ).any():
            if type(self._opponent) is RandomPlayer:
                self._act(self.env.sample(), due, result)
                continue
            games, actions = np.flatnonzero(due), np.zeros(len(due), np.int64)
            try:
                boards = [self.env.board(game) for game in games]
                chosen = np.asarray(self._opponent.choose(boards, seed=int(rng.integers(2**63))))
                actions[games] = chosen.astype(np.int64, casting="same_kind").reshape(games.shape)
            except ForfeitError as forfeit:
                self._give_up(np.arange(len(due)) == games[forfeit.index], 1, result)
            else:
                self._act(actions, due, result)

    def _open(self, where: Array, rng: np.random.Generator) -> None:
        """Begins these games. One that ends before the agent can act is replaced."""
        for _ in range(100):
            if not where.any():
                return
            self._colors[where] = (
                rng.integers(2, size=where.sum()) if self._color is None else self._color
            )
            self._answer(where, result := self._blank(), rng)
            where = result.terminated | result.truncated
        raise RuntimeError("games keep ending before the agent's first action")
