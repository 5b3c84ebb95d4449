"""The two kinds of evaluator: one that the core runs itself, and one that Python must call."""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base.types import Array, Evaluator
from arimaa._play.network import Network, builtin_weights
from arimaa._play.options import LEAST_TO_OVERLAP, Options

# What `evaluate` may be. None is the built-in network.
AnyEvaluator: TypeAlias = Evaluator | Network | _core.Native | None


def check_evaluator(evaluate: AnyEvaluator) -> None:
    if not (callable(evaluate) or isinstance(evaluate, Network | _core.Native | None)):
        kind = type(evaluate).__name__
        raise TypeError(f"evaluate must be callable, a Network or None, not {kind}")


def native(evaluate: AnyEvaluator) -> _core.Native | None:
    """What the core runs in its place, or None if it has to be called."""
    check_evaluator(evaluate)
    if evaluate is None:
        return builtin_weights().native()
    if isinstance(evaluate, Network):
        return evaluate._weights.native()
    return evaluate if isinstance(evaluate, _core.Native) else None


def evaluator_name(evaluate: AnyEvaluator) -> str:
    if evaluate is None or isinstance(evaluate, Network):
        weights = builtin_weights() if evaluate is None else evaluate._weights
        return f"Network {weights.checksum()[:8]}"
    return str(getattr(evaluate, "__name__", type(evaluate).__name__))


def short_name(evaluate: AnyEvaluator) -> str:
    """For a player's repr."""
    if isinstance(evaluate, Network):
        return evaluator_name(evaluate).lower()
    return f"network {getattr(evaluate, '_checksum', '')}".strip()


def _ask(evaluate: Any, observations: Array) -> _core.Answer:
    rows, answer = len(observations), evaluate(observations)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        kind = type(answer).__name__
        raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
    return _core.Answer(answer[0], answer[1], rows)


def rounds(
    driver: _core.Driver, options: Options, *seats: AnyEvaluator, overlap: bool = True
) -> Generator[None]:
    """Runs a driver to its end, pausing often, and always before a call of a network.

    Networks are called on the caller's thread, while another prepares the next batch. What the
    driver is asked, and in what order, never depends on which of the two is quicker.
    """
    least_rows = options.batch_size if options.pad else 0
    overlap &= options.jobs(True) > options.batch_size
    batch: tuple[int, Array] | None = None
    answer: _core.Answer | None = None
    with ThreadPoolExecutor(1, "arimaa-search") as helper:
        while not driver.done:
            if batch is None:
                batch, answer = driver.run(answer, least_rows), None
            elif answer is None and not (overlap and len(batch[1]) >= LEAST_TO_OVERLAP):
                batch = driver.run(_ask(seats[batch[0]], batch[1]), least_rows)
            else:
                ahead = helper.submit(driver.run, answer, least_rows)
                answer = _ask(seats[batch[0]], batch[1])
                batch = ahead.result()
            yield
