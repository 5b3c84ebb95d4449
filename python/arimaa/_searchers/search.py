"""`search`: Gumbel or PUCT tree search for the next step of many boards at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from arimaa import _core
from arimaa._base.public import public
from arimaa._base.types import Array, Evaluator, SearchResult, Seed
from arimaa._core import Board
from arimaa._searchers.counting import count_evaluations
from arimaa._searchers.evaluators import AnyEvaluator, core_model, rounds
from arimaa._searchers.options import DEFAULT, PUCT, Gumbel, Options, checked_temperature
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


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
        key = _core.seed_key(seed)
        self._driver = _core.Search(
            options.typed(callable(evaluate)), core_model(evaluate), boards, temperature, key, noise
        )
        self._rounds = rounds(self._driver, options, evaluate)

    def __iter__(self) -> Iterator[None]:
        return self._rounds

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
    simulations: int = DEFAULT.simulations,
    seed: Seed = None,
    temperature: float = 1.0,
    algorithm: str | Gumbel | PUCT = DEFAULT.algorithm,
    batch_size: int = DEFAULT.batch_size,
    pad: bool = DEFAULT.pad,
    dtype: DTypeLike = DEFAULT.dtype,
    channels_last: bool = DEFAULT.channels_last,
    cache_size: int = DEFAULT.cache_size,
    threads: int | None = DEFAULT.threads,
) -> SearchResult:
    """Search each board for its next action. The arguments are as for `self_play`.

    `temperature` scales the noise behind the choice; pass 0 for the strongest play. The result has
    a batch axis even for a single Board. A finished game is a ValueError.
    """
    options = Options.pick(locals())
    return StepSearch(boards, evaluate, options, checked_temperature(temperature), seed).result()
