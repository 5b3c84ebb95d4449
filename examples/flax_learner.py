"""Trains a Flax network with Optax, as a `Learner`. `--resume` goes on."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import serialization

import arimaa


class Net(nn.Module):
    channels: int = 32

    @nn.compact
    def __call__(self, planes: jax.Array) -> tuple[jax.Array, jax.Array]:
        x = nn.relu(nn.Conv(self.channels, (3, 3))(planes.transpose(0, 2, 3, 1)))
        for _ in range(2):
            x += nn.relu(nn.Conv(self.channels, (3, 3))(nn.LayerNorm()(x)))
        # Five planes, flattened, are in the order of the actions: 256 steps, then 16 placements.
        by_square = nn.Dense(5)(x).transpose(0, 3, 1, 2).reshape(len(x), -1)[:, :272]
        end_turn, value = nn.Dense(2)(x.mean((1, 2))).T
        return jnp.concatenate([by_square, end_turn[:, None]], 1), jnp.tanh(value)


NET, OPTIMISER = Net(), optax.adamw(2e-3)
forward = jax.jit(NET.apply)


@jax.jit
def step(state: tuple[Any, Any], batch: dict[str, Any]) -> tuple[Any, dict[str, jax.Array]]:
    def loss(params: Any) -> tuple[jax.Array, dict[str, jax.Array]]:
        logits, values = forward(params, batch["observation"])
        legal = jnp.where(batch["action_mask"], logits, -1e9)
        by_row = optax.softmax_cross_entropy(legal, batch["policy"])
        policy = jnp.mean(batch["policy_weight"] * by_row)
        value = jnp.mean(batch["value_weight"] * (values - batch["td_value"]) ** 2)
        return policy + 4 * value, {"policy": policy, "value": value}

    params, moments = state
    gradients, losses = jax.grad(loss, has_aux=True)(params)
    updates, moments = OPTIMISER.update(gradients, moments, params)
    return (optax.apply_updates(params, updates), moments), losses


class FlaxLearner:
    fields = ()

    def __init__(self) -> None:
        params = NET.init(jax.random.key(0), jnp.zeros((1, *arimaa.OBSERVATION_SHAPE)))
        self.state = params, OPTIMISER.init(params)

    def evaluate(self, observations: Any) -> Any:
        return forward(self.state[0], observations)

    def fit(self, batches: Iterable[dict[str, Any]]) -> dict[str, float]:
        seen = []
        for batch in batches:
            self.state, losses = step(self.state, batch)
            seen.append(losses)
        return {name: float(np.mean([losses[name] for losses in seen])) for name in seen[0]}

    def save(self, path: Path) -> None:
        path.write_bytes(serialization.to_bytes(self.state))

    def load(self, path: Path) -> None:
        self.state = serialization.from_bytes(self.state, path.read_bytes())


if __name__ == "__main__":
    arimaa.train("runs/flax", minutes=15, network=FlaxLearner(), resume="--resume" in sys.argv)
