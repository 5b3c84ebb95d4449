"""DeepMind's mctx plays Arimaa: JAX holds the tree, and packed boards are its embeddings.

    pip install mctx
    arimaa match examples/jax_mctx.py:Mctx greedy --games 100 --seed 0

The rules and the built-in network run on the host, in a callback. For a JAX network, have `step`
return `after.to_numpy()` and `after.action_mask()`, and apply the network in `recurrent_fn`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from numpy.typing import NDArray

import arimaa

Array = NDArray[Any]
NETWORK = arimaa.Network.builtin()
ILLEGAL = np.finfo(np.float32).min  # mctx's own logit for an invalid action


def evaluate(boards: arimaa.BoardBatch) -> tuple[Array, Array]:
    """Masked logits, and values for the side to move, which are 1 or -1 if the game is over."""
    live = boards.winner < 0
    logits = np.zeros((len(boards), arimaa.NUM_ACTIONS), np.float32)
    logits[live] = np.maximum(NETWORK.evaluate(boards[live])[0], ILLEGAL)
    return logits, NETWORK.values(boards)


def step(states: Array, actions: Array) -> tuple[Array, Array, Array, Array]:
    """The rules, on the host. A finished game stays as it is, and so keeps its value."""
    before = arimaa.BoardBatch.unpack(states)
    after = before.step(actions, where=before.winner < 0)
    # An edge is a step, so a value changes sign only when the side to move changes.
    discount = np.where(after.to_move == before.to_move, 1, -1).astype(np.float32)
    return after.pack(), discount, *evaluate(after)


def recurrent_fn(
    params: None, key: jax.Array, actions: jax.Array, states: jax.Array
) -> tuple[mctx.RecurrentFnOutput, jax.Array]:
    zeros = jnp.zeros(len(actions), jnp.float32)
    rows = jnp.zeros((len(actions), arimaa.NUM_ACTIONS), jnp.float32)
    shapes = states, zeros, rows, zeros  # the shapes and types of what `step` returns
    states, discount, logits, value = jax.pure_callback(step, shapes, states, actions)
    output = mctx.RecurrentFnOutput(
        reward=zeros, discount=discount, prior_logits=logits, value=value
    )
    return output, states


@partial(jax.jit, static_argnames="simulations")
def search(root: mctx.RootFnOutput, invalid: Array, key: jax.Array, simulations: int) -> Any:
    """`action_weights` of the result is a policy target. For self-play, use `gumbel_scale=1`."""
    return mctx.gumbel_muzero_policy(
        None,
        key,
        root,
        recurrent_fn,
        num_simulations=simulations,
        invalid_actions=invalid,
        max_num_considered_actions=4,
        gumbel_scale=0,
    )


class Mctx:
    def __init__(self, simulations: int = 16, batch_size: int = 8) -> None:
        self.simulations, self.batch_size = int(simulations), batch_size

    def choose(self, boards: Sequence[arimaa.Board], *, seed: Any = None) -> Array:
        batch, actions = arimaa.BoardBatch(boards), []
        key = jax.random.key(np.random.default_rng(seed).integers(2**31))
        for first in range(0, len(batch), self.batch_size):
            # JAX compiles anew for each shape, so the last part is padded with repeats.
            roots = batch[np.arange(first, first + self.batch_size) % len(batch)]
            logits, value = evaluate(roots)
            root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=roots.pack())
            # Packed states know no earlier turns, so only the true mask forbids a repetition.
            invalid = ~roots.action_mask()
            found = search(root, invalid, jax.random.fold_in(key, first), self.simulations)
            actions.append(found.action)
        return np.concatenate(actions)[: len(batch)]
