"""The two kinds of evaluator: one that the core runs itself, and one that Python must call."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base.pipeline import Pipeline
from arimaa._base.types import Evaluator
from arimaa._searchers.options import BATCHES_IN_FLIGHT, MIN_ROWS_TO_OVERLAP, Options
from arimaa._searchers.weights import NativeNetwork, builtin_weights

# What `evaluate` may be. None is the built-in network.
AnyEvaluator: TypeAlias = Evaluator | NativeNetwork | _core.Model | None


def check_evaluator(evaluate: AnyEvaluator) -> None:
    if not (callable(evaluate) or isinstance(evaluate, NativeNetwork | _core.Model | None)):
        kind = type(evaluate).__name__
        raise TypeError(f"evaluate must be callable, a Network or None, not {kind}")


def native(evaluate: AnyEvaluator) -> _core.Model | None:
    """What the core runs in its place, or None if it has to be called."""
    check_evaluator(evaluate)
    if evaluate is None:
        return builtin_weights().native()
    if isinstance(evaluate, NativeNetwork):
        return evaluate._weights.native()
    return evaluate if isinstance(evaluate, _core.Model) else None


def has_known_weights(evaluate: AnyEvaluator) -> bool:
    """Whether a change of its weights would be noticed, so that its answers may be kept."""
    return not callable(evaluate) or hasattr(evaluate, "_checksum")


def evaluator_name(evaluate: AnyEvaluator) -> str:
    if evaluate is None or isinstance(evaluate, NativeNetwork):
        weights = builtin_weights() if evaluate is None else evaluate._weights
        return f"Network {weights.checksum()[:8]}"
    return str(getattr(evaluate, "__name__", type(evaluate).__name__))


def short_name(evaluate: AnyEvaluator) -> str:
    """For a player's repr."""
    if isinstance(evaluate, NativeNetwork):
        return evaluator_name(evaluate).lower()
    return f"network {getattr(evaluate, '_checksum', '')}".strip()


def _ask(seats: Sequence[Any], questions: _core.EvalRequest) -> _core.EvalRequest:
    answer = seats[questions.seat](questions.observations)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        kind = type(answer).__name__
        raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
    questions.answer(*answer)
    return questions


def rounds(
    driver: _core.Driver, options: Options, *seats: AnyEvaluator, overlap: bool = True
) -> Generator[None]:
    """Runs a driver to its end, pausing often, and always before a call of a network.

    Networks are called on the caller's thread, while another prepares the next batch. What the
    driver is asked, and in what order, never depends on which of the two is quicker.
    """
    least_rows = options.batch_size if options.pad else 0
    overlap &= options.jobs(True) > options.batch_size
    batch: _core.EvalRequest | None = None
    answered: _core.EvalRequest | None = None
    with ThreadPoolExecutor(1, "arimaa-search") as helper:
        while not driver.done:
            if batch is None:
                batch, answered = driver.run(answered, least_rows), None
            elif answered is None and not (overlap and batch.rows >= MIN_ROWS_TO_OVERLAP):
                batch = driver.run(_ask(seats, batch), least_rows)
            else:
                ahead = helper.submit(driver.run, answered, least_rows)
                answered = _ask(seats, batch)
                batch = ahead.result()
            yield


def unbroken_rounds(
    driver: _core.Driver, options: Options, chores: Callable[[], None], *seats: AnyEvaluator
) -> Generator[None]:
    """As `rounds`, but the other thread does not stop for the pauses, so the network need not.

    Only `chores` may touch the driver meanwhile. It is called after each of the driver's runs.
    """
    least_rows, is_large = options.batch_size if options.pad else 0, True

    def step(answered: _core.EvalRequest | None) -> tuple[_core.EvalRequest | None, bool]:
        batch = driver.run(answered, least_rows)
        chores()
        return batch, driver.done

    with Pipeline(step, "arimaa-search") as steps:
        for _ in range(BATCHES_IN_FLIGHT):
            steps.send(None)
        while steps:
            batch, is_done = steps.receive()
            yield
            if batch is not None:
                is_large = _ask(seats, batch).rows >= MIN_ROWS_TO_OVERLAP
            if not is_done:
                (steps.send if is_large else steps.do_here)(batch)
