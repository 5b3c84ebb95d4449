"""A VecEnv in which a Player takes one side, so that an RL agent sees only its own turns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from arimaa._base import checks
from arimaa._base.errors import ForfeitError, warn
from arimaa._base.pickles import Versioned
from arimaa._base.types import NUM_ACTIONS, Array, Color, refuse_mistaken
from arimaa._core import Board, VecEnv
from arimaa._players.asking import name_of
from arimaa._players.players import Player, RandomPlayer, next_actions

# How often in a row a new game may end before the agent's first action.
_MAX_RESTARTS = 100
# A set-up is the longest turn.
_MAX_TURN_ACTIONS = 16


class StepResult(NamedTuple):
    """The result of one step, with a row for each game and rewards for the agent."""

    reward: Array
    terminated: Array
    truncated: Array
    illegal: Array
    # The agent's colour in the game that the step was taken in.
    colors: Array
    # The final board of each game that ended, by its index.
    finals: dict[int, Board]

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated


class AgentVsOpponent(Versioned):
    """Games against an opponent. After `reset` or `step`, the agent is to move in each of them."""

    # Pickles name this class `arimaa._duels.Duels`.
    __module__ = "arimaa._duels"
    __qualname__ = "Duels"
    _FORMAT = 2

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
        refuse_mistaken("color", color, Color)
        self._color = None if color is None else Color(color)
        self.env = VecEnv(games, start=start, max_turns=max_turns)
        self.time_step = self.env.reset()
        self._colors = np.zeros(games, np.int8)
        # None before the first reset, and after the opponent failed in the middle of a turn.
        self._rng: np.random.Generator | None = None

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        state["time_step"] = state.pop("now")
        return state

    def reset(self, rng: np.random.Generator, *, seeded: bool) -> None:
        self._rng = None
        self.time_step = self.env.reset(seed=int(rng.integers(2**63)) if seeded else None)
        self._start_games(np.ones(len(self.env), bool), rng)
        self._rng = rng

    def _empty_result(self) -> StepResult:
        games = len(self.env)
        return StepResult(
            reward=np.zeros(games, np.float32),
            terminated=np.zeros(games, bool),
            truncated=np.zeros(games, bool),
            illegal=np.zeros(games, bool),
            colors=self._colors.copy(),
            finals={},
        )

    def step(
        self, actions: Array, idle: Array | bool = False, cut: Array | bool = False
    ) -> StepResult:
        """Plays the agent's actions and the opponent's replies, and restarts finished games.

        The games in the mask `idle` ignore their actions. Those in `cut` are truncated afterwards.
        """
        if (rng := self._rng) is None:
            raise RuntimeError("the environment needs a reset")
        if actions.shape != (len(self.env),) or actions.dtype.kind not in "iu":
            raise ValueError(f"actions must be {len(self.env)} integers")
        result = self._empty_result()
        clipped = actions.astype(np.int64).clip(0, NUM_ACTIONS - 1)
        legal = self.time_step.action_mask[np.arange(len(actions)), clipped] & (clipped == actions)
        acting = np.ones(len(actions), bool) ^ idle
        result.illegal[:] = acting & ~legal
        if not self._raises and result.illegal.any():
            warn("an illegal action lost a game; choose by action_masks()")
        self._act(np.where(acting, actions, 0), acting & (legal | self._raises), result)
        self._rng = None
        self._end_games(result.illegal, -1, result)
        self._play_opponent(~result.ended, result, rng)
        self._end_games(cut & ~result.ended, 0, result)
        self._start_games(result.ended, rng)
        self._rng = rng
        return result

    def _act(self, actions: Array, where: Array, result: StepResult) -> None:
        t = self.time_step = self.env.step(actions, where)
        result.reward[t.terminated] = np.where(t.winner == self._colors, 1, -1)[t.terminated]
        result.terminated[t.terminated] = True
        result.truncated[t.truncated] = True
        for game in np.flatnonzero(t.terminated | t.truncated).tolist():
            result.finals[game] = self.env.final_board(game) or self.env.board(game)

    def _end_games(self, where: Array, reward: int, result: StepResult) -> None:
        """Ends games that the rules have not ended: terminated with `reward`, or truncated if 0."""
        if where.any():
            result.reward[where] = reward
            (result.terminated if reward else result.truncated)[where] = True
            result.finals.update(
                (game, self.env.board(game)) for game in np.flatnonzero(where).tolist()
            )
            self.time_step = self.env.reset(where)

    def _play_opponent(self, where: Array, result: StepResult, rng: np.random.Generator) -> None:
        """Lets the opponent act in these games until each is over or it is the agent's turn."""
        while True:
            waiting = where & ~result.ended & (self.time_step.to_move != self._colors)
            if not waiting.any():
                return
            if type(self._opponent) is RandomPlayer:
                self._act(self.env.sample(), waiting, result)
                continue
            games = np.flatnonzero(waiting).tolist()
            boards = [self.env.board(game) for game in games]
            seed = int(rng.integers(2**63))
            answers = next_actions(self._opponent, boards, range(seed, seed + len(boards)))
            actions = np.zeros((_MAX_TURN_ACTIONS, len(waiting)), np.int64)
            acting, forfeited = np.zeros(actions.shape, bool), np.zeros(len(waiting), bool)
            for game, answer in zip(games, answers, strict=True):
                if isinstance(answer, ForfeitError):
                    forfeited[game] = True
                else:
                    actions[: len(answer), game], acting[: len(answer), game] = answer, True
            self._end_games(forfeited, 1, result)
            for step in np.flatnonzero(acting.any(axis=1)):
                self._act(actions[step], acting[step], result)

    def _start_games(self, where: Array, rng: np.random.Generator) -> None:
        """Draws colours, and plays to the agent's first turn. A game that ends first restarts."""
        for _ in range(_MAX_RESTARTS):
            if not where.any():
                return
            self._colors[where] = (
                rng.integers(2, size=where.sum()) if self._color is None else self._color
            )
            result = self._empty_result()
            self._play_opponent(where, result, rng)
            where = result.ended
        raise RuntimeError("games keep ending before the agent's first action")


# The name under which pickles look the class up.
Duels = AgentVsOpponent
