"""Refusing, before a run does any work, what it would otherwise ignore."""

from __future__ import annotations

from typing import Any

import numpy as np

from arimaa._base.errors import warn
from arimaa._core import BoardBatch
from arimaa._evaluators.evaluators import predictions
from arimaa._mcts.fingerprints import probes
from arimaa._mcts.options import DEFAULT
from arimaa._train.config import PUCT_SETTINGS, TrainConfig, differences, resolved
from arimaa._train.students import NATIVE, Student

# What a distilled round has no use for, as nothing is searched in it.
_SEARCH_SETTINGS = (
    "algorithm",
    "simulations",
    "engine_params",
    "max_considered",
    *PUCT_SETTINGS,
    "full_search_share",
    "cheap_simulations",
    "td_lambda",
)
_RATING_SETTINGS = (
    "keep_checkpoints",
    "rating_simulations",
    "min_rating_seconds",
    "max_rating_seconds",
)
_WARM_UP_SETTINGS = "warm_up_teacher", "warm_up_rows", "distilled_surplus"
# A network plays already if its policy is this much nearer to the built-in one than a uniform
# policy is, in nats. An untrained one is further away.
_PLAYING_GAIN = 0.1


def _unused(config: TrainConfig) -> dict[str, str]:
    """The settings that others leave without effect, each with the reason."""
    is_rated = config.max_rating_games > 0
    rules = [
        (["max_considered"], config.algorithm == "gumbel", "the algorithm is not 'gumbel'"),
        (["max_considered"], config.simulations > 0, "simulations is 0"),
        (PUCT_SETTINGS, config.algorithm == "puct", "the algorithm is not 'puct'"),
        (["cheap_simulations"], config.full_search_share < 1, "full_search_share is 1"),
        (["played_out_share"], config.resign > -1, "resign is -1"),
        (["warm_up_teacher", "distilled_surplus"], config.warm_up_rows > 0, "warm_up_rows is 0"),
        (_RATING_SETTINGS, is_rated, "max_rating_games is 0"),
        (["min_rating_games"], is_rated or not config.min_rating_games, "max_rating_games is 0"),
        (["distilled_surplus"], config.warm_up_teacher == "distilled", "nothing is distilled"),
    ]
    return {name: reason for names, is_used, reason in rules if not is_used for name in names}


def plays_already(student: Student) -> bool:
    boards = BoardBatch(probes())
    mask = boards.action_mask()

    def log_policy(evaluate: Any) -> Any:
        ((logits, _),) = predictions(evaluate, boards, DEFAULT, {})
        legal = np.where(mask, np.maximum(logits, -1e4), -1e9).astype(np.float64)
        return legal - np.logaddexp.reduce(legal, axis=1, keepdims=True)

    cross_entropy = -(np.exp(log_policy(None)) * log_policy(student.evaluator())).sum(axis=1)
    return bool(np.mean(np.log(mask.sum(axis=1)) - cross_entropy) > _PLAYING_GAIN)


def check_settings(
    given: TrainConfig, stored: TrainConfig | None, student: Student, *, is_trained: bool
) -> None:
    """Raises for a setting that is neither the default nor the run's own, and would do nothing."""
    config = resolved(given, student.device)
    changed = differences(config, resolved(TrainConfig(), student.device))
    changed = [name for name in changed if not stored or name in differences(config, stored)]
    unused = {**_unused(config), **student.unused_settings}
    if 0 < config.warm_up_rows <= student.samples_trained:
        past = f"the network is past its warm-up, with {student.samples_trained:,} rows fitted"
        unused |= dict.fromkeys(_WARM_UP_SETTINGS, past)
    for name in (name for name in changed if name in unused):
        raise ValueError(f"{name} would have no effect, as {unused[name]}; leave it out")
    has_chosen = given.warm_up_rows is not None or given.warm_up_teacher is not None
    if stored or has_chosen or student.architecture == NATIVE:
        return
    distilled = f"its first {config.warm_up_rows:,} rows are distilled from the built-in network"
    for name in (name for name in changed if name in _SEARCH_SETTINGS):
        raise ValueError(
            f"{name} would have no effect at first, as {distilled} without a search. Set "
            "warm_up_teacher='builtin' to search from the start, or warm_up_rows to say from when"
        )
    if is_trained:
        raise ValueError(
            f"this network plays already, and by default {distilled}. Set warm_up_rows=0 to go on "
            "from what it knows, or warm_up_teacher='distilled' to distil even so"
        )


def warn_if_unsearched(config: TrainConfig, student: Student, last_teacher: str | None) -> None:
    """Warns of search settings that have had no effect, as the run has only distilled so far."""
    changed = differences(config, resolved(TrainConfig(), student.device))
    waiting = [name for name in changed if name in _SEARCH_SETTINGS]
    if waiting and last_teacher == "distilled":
        warn(
            f"{', '.join(waiting)} had no effect yet: the run has only distilled, for "
            f"{student.samples_trained:,} rows, as warm_up_rows is {config.warm_up_rows:,}"
        )
