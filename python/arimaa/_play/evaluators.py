"""The two kinds of evaluator: one that the core runs itself, and one that Python must call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from arimaa import _core
from arimaa._base.types import Evaluator
from arimaa._play.options import Options


def check_evaluator(evaluate: Evaluator | None) -> None:
    if evaluate is not None and not callable(evaluate):
        raise TypeError(f"evaluate must be callable or None, not {type(evaluate).__name__}")


def native(evaluate: Evaluator | None) -> _core.Native | None:
    """What the core runs in its place, or None if it has to be called."""
    check_evaluator(evaluate)
    return _core.Native.heuristic() if evaluate is None else None


def rounds(driver: _core.Driver, options: Options, evaluate: Evaluator | None) -> Iterator[None]:
    """Runs a driver to its end, pausing often, and always before a call of the network."""
    while not driver.done:
        waiting = driver.run()
        yield
        if waiting and evaluate is not None:
            rows = options.batch_size if options.pad else waiting
            answer: Any = evaluate(driver.observations(rows))
            if not isinstance(answer, tuple | list) or len(answer) != 2:
                kind = type(answer).__name__
                raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
            driver.answer(answer[0], answer[1], rows)
