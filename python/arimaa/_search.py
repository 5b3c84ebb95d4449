"""Searching positions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from arimaa import _core, _driving
from arimaa._core import Board
from arimaa._driving import PUCT
from arimaa._public import public
from arimaa._types import Array, Evaluator, Seed

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@public
class SearchResult(NamedTuple):
    """What `search` found, a row for each board, in the frame of its side to move.

    action: int64, the action to play.
    policy: (N, 273) float32, the improved policy, which is the target for training.
    value: float32, from -1 to 1; exactly one of those if the search proved it.
    visits: (N, 273) int32, the simulations spent on each action.
    """

    action: Array
    policy: Array
    value: Array
    visits: Array


def search(
    boards: Board | Iterable[Board],
    evaluate: Evaluator | None = None,
    *,
    simulations: int = 32,
    seed: Seed = None,
    temperature: float = 1.0,
    algorithm: str | PUCT = "gumbel",
    batch_size: int = 256,
    pad: bool = False,
    dtype: DTypeLike = np.float32,
    cache_size: int = 2**18,
    threads: int | None = None,
) -> SearchResult:
    """Search each board for its next action. The arguments are as for `self_play`.

    `temperature` scales the noise behind the choice; pass 0 for the strongest play. The result has
    a batch axis even for a single Board. A finished game is a ValueError.
    """
    _driving.check_evaluator(evaluate)
    options = _driving.Options(
        simulations=simulations,
        algorithm=algorithm,
        batch_size=batch_size,
        pad=pad,
        dtype=dtype,
        cache_size=cache_size,
        threads=threads,
    )
    driver = _core.Driver.search(
        options, boards, _driving.temperature(temperature), _core.seed_key(seed)
    )
    for _ in _driving.rounds(driver, options, evaluate):
        pass
    return SearchResult(*driver.results())
