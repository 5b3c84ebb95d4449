"""Evaluators, which the core runs natively or Python calls, and the loop that serves a search."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

from arimaa import _core
from arimaa._base.background import BackgroundQueue
from arimaa._base.types import Evaluator
from arimaa._searchers.inputs import takes_boards
from arimaa._searchers.options import BATCHES_IN_FLIGHT, MIN_ROWS_TO_OVERLAP, Options
from arimaa._searchers.weights import NativeNetwork, weights_of

# What `evaluate` may be. None is the built-in network.
AnyEvaluator: TypeAlias = Evaluator | NativeNetwork | _core.Model | None


def check_evaluator(evaluate: AnyEvaluator) -> None:
    if not (callable(evaluate) or isinstance(evaluate, NativeNetwork | _core.Model | None)):
        kind = type(evaluate).__name__
        raise TypeError(f"evaluate must be callable, a Network or None, not {kind}")
    owner, name = getattr(evaluate, "__self__", None), getattr(evaluate, "__name__", None)
    if isinstance(owner, NativeNetwork) and name in ("evaluate", "values"):
        raise TypeError(f"pass the network itself as the evaluator, not its method {name}")
    takes_boards(evaluate)


def core_model(evaluate: AnyEvaluator) -> _core.Model | None:
    """The evaluator as the core takes it. None stands for a function of observations."""
    check_evaluator(evaluate)
    if isinstance(evaluate, NativeNetwork | None):
        return weights_of(evaluate).native()
    if takes_boards(evaluate):
        return _core.Model.of_boards()
    return evaluate if isinstance(evaluate, _core.Model) else None


def _model_checksum(evaluate: Any) -> str:
    """That of an ONNX model's file. It is empty for any other evaluator."""
    return str(evaluate._checksum) if type(evaluate).__module__ == "arimaa.onnx" else ""


def has_known_weights(evaluate: AnyEvaluator) -> bool:
    """Whether the evaluator's weights cannot change unnoticed, so that its outputs may be kept."""
    return not callable(evaluate) or bool(_model_checksum(evaluate))


def evaluator_name(evaluate: AnyEvaluator) -> str:
    if isinstance(evaluate, NativeNetwork | None):
        return f"Network {weights_of(evaluate).checksum()[:8]}"
    return str(getattr(evaluate, "__name__", type(evaluate).__name__))


def short_name(evaluate: AnyEvaluator) -> str:
    """The evaluator's name in a player's repr."""
    if isinstance(evaluate, NativeNetwork):
        return evaluator_name(evaluate).lower()
    return f"network {_model_checksum(evaluate)}".strip()


def called(evaluate: Any, inputs: Any, /, **fields: Any) -> tuple[Any, Any]:
    """The logits and the values of a function or a PyTorch module, with shapes yet to check."""
    # No module can exist unless PyTorch has been imported.
    module_class: Any = getattr(sys.modules.get("torch.nn"), "Module", ())
    if isinstance(evaluate, module_class):
        from arimaa._searchers import torch_module

        evaluate = torch_module.Evaluator(evaluate)
    outputs = evaluate(inputs, **fields)
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        kind = type(outputs).__name__
        raise TypeError(f"evaluate must return a pair (logits, values), not a {kind}")
    return outputs[0], outputs[1]


def rounds(
    driver: _core.Driver,
    options: Options,
    *evaluators: AnyEvaluator,
    overlap: bool = True,
    runs_ahead: bool = False,
    after_run: Callable[[], None] = lambda: None,
) -> Generator[None]:
    """Runs a search to its end, and yields after each round so that the caller can stop it.

    A round is one run of the driver, and the evaluation of the batch that it asks for, if any.
    Evaluators are called on the caller's thread. The order of runs and batches never depends on
    timing.

    overlap: while a large batch is evaluated, a background thread prepares the next.
    runs_ahead: that thread also works during a yield, which keeps a device busier. Only
        `after_run` may then touch the driver.
    after_run: called after each run of the driver, on the thread that ran it.
    """
    padded_rows = options.batch_size if options.pad else 0
    overlap = overlap and options.parallel_searches(is_called=True) > options.searches_per_batch()
    max_prepared = BATCHES_IN_FLIGHT - 1 if runs_ahead else 1
    has_failed = False

    def run(evaluated: _core.EvalRequest | None) -> tuple[_core.EvalRequest | None, bool]:
        """The driver's next request, and whether it is done. Nothing runs after an error."""
        nonlocal has_failed
        if has_failed:
            return None, True
        try:
            request = driver.run(evaluated, padded_rows)
            after_run()
        except BaseException:
            has_failed = True
            raise
        return request, driver.done

    with BackgroundQueue[tuple[_core.EvalRequest | None, bool]]("arimaa-search") as runs:
        if not driver.done:
            runs.run_here(run, None)
        while runs:
            request, is_done = runs.take()
            is_overlapped = overlap and request is not None and request.rows >= MIN_ROWS_TO_OVERLAP
            while is_overlapped and len(runs) < max_prepared:
                runs.submit(run, None)
            if request is not None:
                request.answer(*called(evaluators[request.seat], request.inputs))
            if not runs_ahead:
                runs.wait()
            yield
            if is_overlapped:
                runs.submit(run, request)
            elif request is not None or not (runs or is_done):
                runs.run_here(run, request)
