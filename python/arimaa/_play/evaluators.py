"""The two kinds of evaluator: one that the core runs itself, and one that Python must call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base.types import Evaluator
from arimaa._play.network import Network, builtin_weights
from arimaa._play.options import Options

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


def rounds(driver: _core.Driver, options: Options, evaluate: AnyEvaluator) -> Iterator[None]:
    """Runs a driver to its end, pausing often, and always before a call of the network."""
    while not driver.done:
        waiting = driver.run()
        yield
        if waiting and callable(evaluate):
            rows = options.batch_size if options.pad else waiting
            answer: Any = evaluate(driver.observations(rows))
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                kind = type(answer).__name__
                raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
            driver.answer(answer[0], answer[1], rows)
