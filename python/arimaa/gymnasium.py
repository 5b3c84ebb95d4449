"""Arimaa against a fixed opponent, for Gymnasium. Needs the `rl` extra.

Importing this module registers `Arimaa-v0` for `gymnasium.make` and `gymnasium.make_vec`.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.imports import needing
from arimaa._base.pickles import Versioned
from arimaa._base.types import NUM_ACTIONS, OBSERVATION_SHAPE, Array, Color
from arimaa._core import Board
from arimaa._envs import settings
from arimaa._envs.against_opponent import AgentVsOpponent
from arimaa._players.players import Player

with needing("rl", "arimaa.gymnasium"):
    import gymnasium
    from gymnasium import spaces
    from gymnasium.vector import AutoresetMode, VectorEnv
    from gymnasium.vector.utils import batch_space

__all__ = ["ArimaaEnv", "ArimaaVectorEnv"]

_METADATA = {"render_modes": settings.RENDER_MODES, "render_fps": 2}
Info = dict[str, Any]


def _refuse(options: Info | None) -> None:
    if options:
        raise ValueError(f"reset takes no options, and got {list(options)}; give start to make()")


class ArimaaEnv(Versioned, gymnasium.Env[Array, Any]):
    """A game against an opponent. A step is one action, with the opponent's turns in between.

    Observations are uint8 of shape (24, 8, 8), and the reward is 1 or -1 at the end.

    Args:
        opponent: The player of the other side. `None` is a `RandomPlayer`. It is not closed.
        color: The agent's side. `None` draws one for each game.
        start: A `Board` or several to begin the games from, in turn, in place of set-up.
        max_turns: A game is truncated, without a reward, after this many turns, counting each
            side's. `None` is never.
        on_illegal: With "lose", an illegal action warns and loses the game, as Gymnasium's own
            checks need. With "raise" it is an `IllegalMoveError`.
        render_mode: What `render` gives: "ansi" for text, "svg" for a picture, or "human" to print
            the board.
    """

    _FORMAT = 2

    metadata = _METADATA

    def __init__(
        self,
        opponent: Player | None = None,
        *,
        color: Color | None = None,
        start: Board | Iterable[Board] | None = None,
        max_turns: int | None = settings.ENV_MAX_TURNS,
        on_illegal: Literal["lose", "raise"] = "lose",
        render_mode: str | None = None,
    ) -> None:
        self._games = AgentVsOpponent(1, opponent, color, start, max_turns, on_illegal)
        self._final: Board | None = None
        self.render_mode = settings.checked_render_mode(render_mode)
        self.observation_space = spaces.Box(0, 1, OBSERVATION_SHAPE, np.uint8)
        self.action_space = spaces.Discrete(NUM_ACTIONS)

    def _upgrade(self, version: int, state: Info) -> Info:
        state["_games"] = state.pop("_duels")
        return state

    @property
    def board(self) -> Board:
        """A copy of the game."""
        return self._games.env.board(0) if self._final is None else self._final.copy()

    def action_masks(self) -> Array:
        """The legal actions as a bool array, as maskable PPO expects."""
        mask: Array = self._games.time_step.action_mask[0] & (self._final is None)
        return mask

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Begin a game, and return the observation and an info with the `action_mask`.

        Args:
            seed: An integer that decides this game and those after it. `None` goes on with the
                last.
            options: It must be empty. Give `start` when you make the environment.
        """
        _refuse(options)
        super().reset(seed=seed)
        # When a game ends the next one starts at once. Resetting again would skip its start board.
        if seed is not None or self._final is None:
            self._games.reset(self.np_random, seeded=seed is not None)
        self._final = None
        return self._games.time_step.observation[0].copy(), {"action_mask": self.action_masks()}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Take an action, and let the opponent answer if that ends the turn.

        Args:
            action: Its number, from 0 to 272.

        Returns:
            The observation, the reward, whether the game is terminated, whether it is truncated,
                and an info with `action_mask` and `illegal_action`.
        """
        if self._final is not None:
            raise gymnasium.error.ResetNeeded("the game is over; call reset")
        result = self._games.step(np.asarray(action).reshape(-1))
        observation = self._games.time_step.observation[0].copy()
        self._final = result.finals.get(0)
        if self._final is not None:
            observation = _core.seen_by(self._final, result.colors[0])
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self.action_masks(), "illegal_action": bool(result.illegal[0])}
        return (
            observation,
            float(result.reward[0]),
            bool(result.terminated[0]),
            bool(result.truncated[0]),
            info,
        )

    def render(self) -> Any:
        """The board, as `render_mode` asks."""
        return settings.render(self.board, self.render_mode)


class ArimaaVectorEnv(Versioned, VectorEnv[Array, Array, Array]):
    """Many games of `ArimaaEnv` on one `VecEnv`, with the opponent asked about all at once.

    Args:
        num_envs: The number of games.
        opponent: The player of the other side. `None` is a `RandomPlayer`. It is not closed.
        color: The agent's side. `None` draws one for each game.
        start: A `Board` or several to begin the games from, in turn, in place of set-up.
        max_turns: A game is truncated, without a reward, after this many turns, counting each
            side's. `None` is never.
        on_illegal: With "lose", an illegal action warns and loses the game, as Gymnasium's own
            checks need. With "raise" it is an `IllegalMoveError`.
        render_mode: What `render` gives: "ansi" for text, "svg" for a picture, or "human" to print
            the board.
        autoreset_mode: With `NEXT_STEP`, the step that ends a game gives its last observation and
            an empty mask, and the next ignores its action and begins anew. With `SAME_STEP` a game
            restarts in the step that ends it, and its last observation is in `info["final_obs"]`.
        max_episode_steps: A game is truncated after this many of the agent's actions. `None` is
            never.
    """

    _FORMAT = 3

    metadata = {**_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int,
        opponent: Player | None = None,
        *,
        color: Color | None = None,
        start: Board | Iterable[Board] | None = None,
        max_turns: int | None = settings.ENV_MAX_TURNS,
        on_illegal: Literal["lose", "raise"] = "lose",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        checks.choice("autoreset_mode", str(mode), "SameStep", "NextStep")
        self.metadata = {**self.metadata, "autoreset_mode": AutoresetMode(mode)}
        limit = max_episode_steps
        self._most_steps = None if limit is None else checks.count("max_episode_steps", limit, 1)
        self._games = AgentVsOpponent(num_envs, opponent, color, start, max_turns, on_illegal)
        self._steps = np.zeros(num_envs, np.int64)
        # With NEXT_STEP: the final board of each game that ended in the last step, by its index.
        self._finals: dict[int, Board] = {}
        self.num_envs = num_envs
        self.render_mode = settings.checked_render_mode(render_mode)
        self.single_observation_space = spaces.Box(0, 1, OBSERVATION_SHAPE, np.uint8)
        self.single_action_space = spaces.Discrete(NUM_ACTIONS)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def action_masks(self) -> Array:
        """The legal actions as a bool array of shape (num_envs, 273)."""
        masks = self._games.time_step.action_mask.copy()
        masks[list(self._finals)] = False
        return masks

    def _upgrade(self, version: int, state: Info) -> Info:
        state["_games"] = state.pop("_duels")
        if version > 1:
            return state
        # Format 1 always restarted a game in the step that ended it.
        steps = np.zeros(state["num_envs"], np.int64)
        metadata = {
            **state.get("metadata", self.metadata),
            "autoreset_mode": AutoresetMode.SAME_STEP,
        }
        return state | {"metadata": metadata, "_most_steps": None, "_steps": steps, "_finals": {}}

    def _info(self) -> Info:
        return {"action_mask": self.action_masks(), "_action_mask": np.ones(self.num_envs, bool)}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Begin every game, and return the observations and an info with the `action_mask`.

        Args:
            seed: An integer that decides these games and those after them. `None` goes on with the
                last.
            options: It must be empty. Give `start` when you make the environment.
        """
        _refuse(options)
        super().reset(seed=seed)
        self._games.reset(self.np_random, seeded=seed is not None)
        self._steps[:], self._finals = 0, {}
        return self._games.time_step.observation, self._info()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """Take an action in each game, and let the opponent answer where that ends the turn.

        Args:
            actions: An integer array with an action for each game.

        Returns:
            The observations, the rewards, which games are terminated, which are truncated, and an
                info with `action_mask`.
        """
        idle = np.zeros(self.num_envs, bool)
        idle[list(self._finals)] = True
        steps = self._steps + ~idle
        cut = self._most_steps is not None and steps >= self._most_steps
        result = self._games.step(np.asarray(actions), idle, cut)
        ended = result.ended
        observations = self._games.time_step.observation
        self._steps = np.where(ended, 0, steps)
        if self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
            self._finals, observations = result.finals, observations.copy()
            for game, board in result.finals.items():
                observations[game] = _core.seen_by(board, result.colors[game])
            info = self._info() | {"illegal_action": result.illegal, "_illegal_action": ~idle}
            return observations, result.reward, result.terminated, result.truncated, info
        info = self._info()
        if result.finals:
            last = np.full(self.num_envs, None, object)
            for game, board in result.finals.items():
                last[game] = _core.seen_by(board, result.colors[game])
            final_info = {"illegal_action": result.illegal, "_illegal_action": ended}
            info |= {
                "final_obs": last,
                "_final_obs": ended,
                "final_info": final_info,
                "_final_info": ended,
            }
        return observations, result.reward, result.terminated, result.truncated, info

    def render(self) -> Any:
        """A tuple with each game's board, as `render_mode` asks."""
        boards = (self._finals.get(i) or self._games.env.board(i) for i in range(self.num_envs))
        return tuple(settings.render(board, self.render_mode) for board in boards)


gymnasium.register(
    "Arimaa-v0", f"{__name__}:ArimaaEnv", vector_entry_point=f"{__name__}:ArimaaVectorEnv"
)
