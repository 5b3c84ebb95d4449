"""The loop between the Rust search driver and a Python network."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from arimaa import _checks, _core
from arimaa._public import public
from arimaa._types import Evaluator

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

MAX_SIMULATIONS = 2**20
# A node takes about a kilobyte, so this bounds the trees of one call to a few gigabytes.
_MAX_NODES = 2**22


@public
@dataclass(frozen=True)
class PUCT:
    """AlphaZero's search, to pass as `algorithm` in place of the default Gumbel search.

    `exploration` weighs priors against values. `noise_fraction` of the root's priors is replaced
    by a draw from a Dirichlet distribution with parameter `noise_alpha`.
    """

    exploration: float = 1.25
    noise_alpha: float = 0.3
    noise_fraction: float = 0.25

    def __post_init__(self) -> None:
        _checks.real("exploration", self.exploration, 0, 1e6)
        _checks.real("noise_alpha", self.noise_alpha, 1e-6, 1e4)
        _checks.real("noise_fraction", self.noise_fraction, 0, 1)


class Options:
    """The checked arguments that everything which takes `evaluate` has in common."""

    def __init__(
        self,
        *,
        simulations: int,
        algorithm: str | PUCT,
        batch_size: int,
        pad: bool,
        dtype: DTypeLike,
        cache_size: int,
        threads: int | None,
    ) -> None:
        if not isinstance(algorithm, PUCT) and algorithm != "gumbel":
            _checks.choice("algorithm", algorithm, "gumbel", "puct")
            algorithm = PUCT()
        self.simulations = _checks.count("simulations", simulations, 0, MAX_SIMULATIONS)
        self.puct = None
        if isinstance(algorithm, PUCT):
            self.puct = (algorithm.exploration, algorithm.noise_alpha, algorithm.noise_fraction)
        batch_size = _checks.count("batch_size", batch_size, 1, 2**20)
        self.padded_size = batch_size if pad else 0
        self.width = min(batch_size, _MAX_NODES // (self.simulations + 1))
        self.cache_size = _checks.count("cache_size", cache_size, 0)
        self.dtype = dtype
        self.threads = threads


def check_evaluator(evaluate: Evaluator | None) -> None:
    if evaluate is not None and not callable(evaluate):
        raise TypeError(f"evaluate must be callable or None, not {type(evaluate).__name__}")


def temperature(value: float) -> float:
    return _checks.real("temperature", value, 0, 1e6)


def rounds(driver: _core.Driver, options: Options, evaluate: Evaluator | None) -> Iterator[None]:
    """Runs a driver to its end, pausing before each call of the network."""
    while not driver.done:
        waiting = driver.run(evaluate is not None)
        yield
        if waiting and evaluate is not None:
            rows = max(waiting, options.padded_size)
            answer: Any = evaluate(driver.observations(rows))
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                kind = type(answer).__name__
                raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
            driver.answer(answer[0], answer[1], rows)
