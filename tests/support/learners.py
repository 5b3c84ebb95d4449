"""What the tests of each kind of learner share."""

import dataclasses
import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import SMALL_RUN, UNRATED

import arimaa
from arimaa._train import rating
from arimaa._train.replay import ReplayBuffer


class Linear:
    """A learner in NumPy: a bias for each action, and a value from the planes' sums."""

    fields = ("moves_left",)

    def __init__(self):
        self.weights = np.zeros(273 + 24)

    def evaluate(self, observations):
        assert observations.dtype == np.float32
        assert len(observations).bit_count() == 1
        logits = np.tile(self.weights[:273], (len(observations), 1))
        return logits, np.tanh(observations.mean((2, 3)) @ self.weights[273:])

    def fit(self, batches):
        errors = []
        for batch in batches:
            planes = batch["observation"].mean((2, 3))
            error = batch["td_value"] - np.tanh(planes @ self.weights[273:])
            self.weights[:273] += batch["policy_weight"] @ batch["policy"] / len(error)
            self.weights[273:] += 0.1 * error @ planes / len(error)
            errors.append(np.mean(error**2))
        return {"value": np.mean(errors), "length": batch["moves_left"].mean()}

    def save(self, path):
        self.weights.tofile(path)

    def load(self, path):
        self.weights = np.fromfile(path)


def copies_at_each_block(run, train):
    """Calls `train`, and returns its result and the folder as a kill after each block leaves it."""
    copies, add = [], ReplayBuffer.add

    def add_and_copy(*arguments):
        add(*arguments)
        copies.append(shutil.copytree(run, run.with_name(f"copy {len(copies)}")))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ReplayBuffer, "add", add_and_copy)
        return train(), copies


RATED = {"max_rating_games": 8, "min_rating_games": 2, "max_rating_seconds": 0}
# For each setting, another value, and any others that it needs.
OTHER_VALUES = {
    "algorithm": "puct",
    "simulations": 3,
    "engine_params": {"teacher_root_actions": 1},
    "max_considered": (2, {"algorithm": "gumbel", "simulations": 4}),
    "exploration": (99, {"algorithm": "puct", "simulations": 4}),
    "noise_alpha": (99, {"algorithm": "puct", "simulations": 4}),
    "noise_fraction": (1, {"algorithm": "puct", "simulations": 4}),
    "temperature": [1, 0],
    "full_search_share": 0.5,
    "cheap_simulations": (1, {"full_search_share": 0.5}),
    "max_turns": 3,
    "resign": 0,
    "played_out_share": (1, {"resign": 0}),
    "warm_up_teacher": "builtin",
    "warm_up_rows": 0,
    "block_games": 1,
    "round_share": 9,
    "min_round_rows": 500,
    "max_round_rows": (100, {"round_share": 9}),
    "window_share": (9, {"min_window_rows": 1}),
    "min_window_rows": 1,
    "max_window_rows": 1,
    "reuse": 5,
    "td_lambda": 0.1,
    "setup_policy_power": (1, {"empty_starts": 99}),
    "policy_optimism": 1,
    "value_loss_weight": 1,
    "auxiliary_loss_weight": 5,
    "module_optimiser": "adamw",
    "batch_size": 8,
    "learning_rate": 0.001,
    "sqrt_decay_rows": 1,
    "linear_decay_rows": 1,
    "beta": 0.5,
    "epsilon": 1,
    "weight_decay": 5,
    "average_span": (1, {"batch_size": 2}),
    "distilled_surplus": (1, {"warm_up_teacher": "distilled"}),
    "rating_simulations": (3, RATED),
    "min_rating_games": (4, RATED),
    "max_rating_games": 2,
    "min_rating_seconds": (0, RATED | {"max_rating_seconds": 999}),
    "max_rating_seconds": (999, RATED),
    "keep_checkpoints": (2, RATED),
    "keep_games": (99, {"max_window_rows": 1}),
} | {name: 99 for name in vars(SMALL_RUN) if name.endswith("starts")}


def refused_settings(network, folder):
    """Tries each setting. Asserts that it changes the run unless it is refused by name."""
    assert OTHER_VALUES.keys() == vars(SMALL_RUN).keys()
    base = {"max_turns": 4, "min_round_rows": 100, "max_round_rows": 999, **UNRATED}
    base |= {"batch_size": 16, "warm_up_teacher": "handwritten"}
    found, matches, refused = {}, [], set()

    def play_match(first, second, games, **options):
        matches.append((first._options.simulations, games))
        return SimpleNamespace(wins=1)

    def result(settings):
        config = dataclasses.replace(SMALL_RUN, **base | settings)
        if config not in found:
            out = folder / str(len(found))
            matches.clear()
            arimaa.train(out, network=network, seed=0, games=8, config=config, threads=1)
            (weights,) = out.glob("network.*")
            kept = arimaa.Dataset(out / "games").num_games, len(list(out.glob("checkpoints/*")))
            found[config] = hash(weights.read_bytes()), kept, list(matches)
            shutil.rmtree(out)
        return found[config]

    with pytest.MonkeyPatch.context() as patch:
        # Syncing and playing the ratings' games would take most of the time.
        patch.setattr(os, "fsync", lambda file: None)
        patch.setattr(rating, "play_match", play_match)
        for name, other in OTHER_VALUES.items():
            value, needs = other if isinstance(other, tuple) else (other, {})
            if name == "warm_up_rows":
                needs = {"warm_up_teacher": None, "warm_up_rows": 10**6}
            try:
                changed = result(needs | {name: value})
            except ValueError as error:
                if not str(error).startswith(f"{name} would have no effect"):
                    raise
                refused.add(name)
            else:
                assert changed != result(needs), name
    assert not list(folder.iterdir())
    return refused
