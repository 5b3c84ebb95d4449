"""Arimaa as a PettingZoo AEC environment, like its classic games. Needs the `rl` extra."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.imports import needing
from arimaa._base.pickles import Versioned
from arimaa._base.types import NUM_ACTIONS, Array
from arimaa._core import Board
from arimaa._envs import settings

with needing("rl", "arimaa.pettingzoo"):
    from gymnasium import spaces
    from pettingzoo import AECEnv
    from pettingzoo.utils import wrappers

__all__ = ["env", "raw_env"]


def env(**options: Any) -> Any:
    """`raw_env` in the classic games' wrappers, so an illegal action warns and loses the game.

    Args:
        **options: The arguments of `raw_env`: `render_mode`, `max_turns` and `start`.
    """
    wrapped = wrappers.TerminateIllegalWrapper(raw_env(**options), illegal_reward=-1)
    return wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(wrapped))


class raw_env(Versioned, AECEnv):  # type: ignore[misc]
    """Two agents: `player_0` is gold and `player_1` silver. One acts up to four times running.

    The winner gets 1 and the loser -1. An illegal action raises `IllegalMoveError`. The attribute
    `board` is the game.

    Args:
        render_mode: What `render` gives: "ansi" for text, "svg" for a picture, or "human" to print
            the board.
        max_turns: A game is truncated, without a reward, after this many turns, counting each
            side's. `None` is never.
        start: A `Board` or several, of which each game begins from a random one, in place of
            set-up.
    """

    metadata = {  # noqa: RUF012
        "name": "arimaa_v0",
        "render_modes": settings.RENDER_MODES,
        "is_parallelizable": False,
        "render_fps": 2,
    }

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        max_turns: int | None = settings.ENV_MAX_TURNS,
        start: Board | Iterable[Board] | None = None,
    ) -> None:
        super().__init__()
        self.render_mode = settings.checked_render_mode(render_mode)
        self._max_turns = math.inf if max_turns is None else checks.count("max_turns", max_turns, 1)
        self._starts, self._rng = _core.start_boards(start), np.random.default_rng()
        self.board = self._starts[0].copy()
        self.possible_agents = ["player_0", "player_1"]
        self.action_spaces = {agent: spaces.Discrete(NUM_ACTIONS) for agent in self.possible_agents}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=spaces.Box(0, 1, (8, 8, 24), np.int8),
                action_mask=spaces.Box(0, 1, (NUM_ACTIONS,), np.int8),
            )
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> Any:
        """The space of what `observe` gives.

        Args:
            agent: "player_0" for gold, or "player_1" for silver.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """The 273 actions.

        Args:
            agent: "player_0" for gold, or "player_1" for silver.
        """
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, Array]:
        """A dict of `observation`, (8, 8, 24) in the agent's frame, and `action_mask`, both int8.

        Args:
            agent: "player_0" for gold, or "player_1" for silver.
        """
        side = self.possible_agents.index(agent)
        planes = _core.seen_by(self.board, side).transpose(1, 2, 0).astype(np.int8, order="C")
        mask = self.board.action_mask() & (side == self.board.to_move)
        return {"observation": planes, "action_mask": mask.astype(np.int8)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game.

        Args:
            seed: An integer that decides this game and those after it. `None` goes on with the
                last.
            options: It must be empty. Give `start` when you make the environment.
        """
        # PettingZoo's own API test requires that the key "options" is accepted.
        if unknown := [name for name in options or () if name != "options"]:
            raise ValueError(f"reset takes no options, and got {unknown}; give start to env()")
        if seed is not None:
            self._rng = np.random.default_rng(_core.seed_key(seed))
        self.board = self._starts[self._rng.integers(len(self._starts))].copy()
        self._last_turn = _core.turns_played(self.board) + self._max_turns
        self.agents = self.possible_agents[:]
        self.agent_selection = self.agents[self.board.to_move]
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def step(self, action: Any) -> None:
        """Take an action for the selected agent.

        Args:
            action: Its number, from 0 to 272, or `None` once the game is over.
        """
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.board.step(action)
        self.agent_selection = self.agents[self.board.to_move]
        if outcome := self.board.outcome():
            self.rewards = {
                a: 1 if side == outcome.winner else -1 for side, a in enumerate(self.agents)
            }
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
        elif _core.turns_played(self.board) >= self._last_turn:
            self.truncations = dict.fromkeys(self.agents, True)
        if self.render_mode == "human":
            self.render()

    def render(self) -> str | None:
        """The board, as `render_mode` asks."""
        return settings.render(self.board, self.render_mode)

    def close(self) -> None:
        """Does nothing, as the environment holds nothing to release."""
