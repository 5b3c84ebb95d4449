"""The loop that serves any search with its evaluator, and `search`, which is for one step."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from numpy.typing import DTypeLike

from arimaa import _core
from arimaa._base.background import BackgroundQueue
from arimaa._base.pickles import public
from arimaa._base.types import Array, Evaluator, SearchResult, Seed
from arimaa._core import Board
from arimaa._evaluators.evaluators import AnyEvaluator, NativeNetwork, called, core_model
from arimaa._mcts.options import (
    BATCHES_IN_FLIGHT,
    MIN_ROWS_TO_OVERLAP,
    PUCT,
    Gumbel,
    Options,
    checked_temperature,
)

_COUNTS = ContextVar[list[int] | None]("evaluations", default=None)


@contextmanager
def counting_evaluations() -> Iterator[list[int]]:
    """Gives a list, which gets the evaluations of each search that ends on this thread."""
    counts: list[int] = []
    token = _COUNTS.set(counts)
    try:
        yield counts
    finally:
        _COUNTS.reset(token)


def count_evaluations(count: int) -> None:
    if (counts := _COUNTS.get()) is not None:
        counts.append(count)


def drive(
    driver: _core.Driver,
    options: Options,
    *evaluators: AnyEvaluator,
    overlap: bool = True,
    runs_ahead: bool = False,
    after_run: Callable[[], None] = lambda: None,
) -> Generator[None]:
    """Runs a search to its end, and yields now and then so that the caller can stop it.

    It yields after each run of the driver, once the batch that this asks for is evaluated.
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
                request.answer(*called(evaluators[request.evaluator], request.inputs))
            if not runs_ahead:
                runs.wait()
            yield
            if is_overlapped:
                runs.submit(run, request)
            elif request is not None or not (runs or is_done):
                runs.run_here(run, request)


class StepSearch:
    """A tree search in progress. Each iteration does some of the work, and `result` the rest."""

    def __init__(
        self,
        boards: Board | Iterable[Board],
        evaluate: AnyEvaluator,
        options: Options,
        temperature: float,
        seed: Seed,
        noise: Array | None = None,
    ) -> None:
        key, checked = _core.seed_key(seed), options.for_core(callable(evaluate))
        self._driver = _core.Search(checked, core_model(evaluate), boards, temperature, key, noise)
        self._work = drive(self._driver, options, evaluate)

    def __iter__(self) -> Iterator[None]:
        return self._work

    def result(self) -> SearchResult:
        for _ in self:
            pass
        arrays = self._driver.results()
        count_evaluations(int(arrays[-1].sum()))
        return SearchResult(*arrays)


@public
def search(
    boards: Board | Iterable[Board],
    evaluate: Evaluator | NativeNetwork | None = None,
    *,
    simulations: int = Options.simulations,
    seed: Seed = None,
    temperature: float = 1.0,
    algorithm: str | Gumbel | PUCT = Options.algorithm,
    batch_size: int = Options.batch_size,
    pad: bool = Options.pad,
    dtype: DTypeLike = Options.dtype,
    channels_last: bool = Options.channels_last,
    cache_size: int = Options.cache_size,
    threads: int | None = Options.threads,
) -> SearchResult:
    """Search each board for its next action, by Monte Carlo tree search.

    Args:
        boards: A `Board`, a `BoardBatch`, or an iterable of `Board`s.
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,). `None` is the built-in network.
        simulations: How many simulations each board gets. With 0, the action is drawn from the
            masked policy.
        seed: An integer, or a tuple of integers, that decides all that is random. `None` draws one.
        temperature: Scales the noise in the choice of the action. 0 is the strongest play.
        algorithm: The tree search: "gumbel", "puct", or a `Gumbel` or `PUCT` with other constants.
        batch_size: The most positions that `evaluate` gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        cache_size: How many answers of `evaluate` are remembered, so that a position that comes
            again is not evaluated again. With 0, none are.
        threads: How many threads to use. `None` is one for each core. The results do not depend on
            it.

    Returns:
        A row for each board. It has a batch axis even for a single `Board`.

    Raises:
        ValueError: A game is over.
    """
    options = Options(
        simulations=simulations,
        algorithm=algorithm,
        batch_size=batch_size,
        pad=pad,
        dtype=dtype,
        channels_last=channels_last,
        cache_size=cache_size,
        threads=threads,
    )
    return StepSearch(boards, evaluate, options, checked_temperature(temperature), seed).result()
