"""The options of a search, and the Engine's search parameters, whose table is in the core."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import warn
from arimaa._base.pickles import Versioned, public
from arimaa._evaluators.inputs import Batching

MAX_SIMULATIONS = 2**20
# A node takes about a kilobyte, so this bounds the trees of one call to a few gigabytes.
_MAX_NODES = 2**22
# The most searches in parallel. Each takes up to 100 kB, and a native network needs only a few.
_MAX_PARALLEL = 2**14
_MAX_PARALLEL_NATIVE = 2**10
# For smaller batches, handing work to another thread costs more than it gains.
MIN_ROWS_TO_OVERLAP = 64
# While batches overlap, one is being evaluated, one is ready, and one is being prepared.
BATCHES_IN_FLIGHT = 3
# A teaching Engine asks for at least this many leaves at a time.
_LEAVES_PER_GRAPH = 3


def default_params() -> dict[str, float]:
    return {name: default for name, default, *_ in _core.search_params()}


def changed_params(params: Mapping[str, float]) -> dict[str, float]:
    """Validates parameters, and returns those that differ from their defaults, sorted by name."""
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise TypeError(f"params must be a dict from names to numbers, not {params!r}")
    values = {name: checks.real(name, params[name], -math.inf, math.inf) for name in sorted(params)}
    _core.SearchParams(values)  # raises for an unknown name or a value out of range
    defaults = default_params()
    return {name: value for name, value in values.items() if value != defaults[name]}


def stored_params(params: Mapping[str, float]) -> dict[str, float]:
    """A pickle's parameters. Those that this release's search does not take are left out."""
    kept: dict[str, float] = {}
    for name, value in params.items():
        try:
            kept |= changed_params({name: value})
        except ValueError as error:
            warn(f"a pickled Engine lost its {name}={value}: {error}")
    return kept


@public
@dataclass(frozen=True)
class Gumbel(Versioned):
    """Gumbel search, which is the default, to pass as `algorithm` with another constant.

    Attributes:
        max_considered: How many of the likeliest actions are visited at the root. 273 is all. The
            name "gumbel" takes one for every 8 simulations, from 4 to 16.
    """

    max_considered: int = 16

    def __post_init__(self) -> None:
        checks.count("max_considered", self.max_considered, 2)


@public
@dataclass(frozen=True)
class PUCT(Versioned):
    """AlphaZero's search, to pass as `algorithm` in place of the default Gumbel search.

    Attributes:
        exploration: cpuct, which weighs the priors against the values.
        noise_alpha: The parameter of the Dirichlet distribution that the root's noise is drawn
            from.
        noise_fraction: The share of that noise in the root's priors. Outside `self_play`, a
            temperature of 0 turns the noise off.
    """

    exploration: float = 1.25
    noise_alpha: float = 0.3
    noise_fraction: float = 0.25

    def __post_init__(self) -> None:
        checks.real("exploration", self.exploration, 0, 1e6)
        checks.real("noise_alpha", self.noise_alpha, 1e-6, 1e4)
        checks.real("noise_fraction", self.noise_fraction, 0, 1)


@dataclass(frozen=True)
class GraphSearch:
    """The search of an Engine that teaches, with so many `nodes` for each turn."""

    nodes: int
    params: dict[str, float]

    def __repr__(self) -> str:
        return f"Engine({self.params or ''})"


@dataclass(frozen=True, kw_only=True)
class Options(Batching, Versioned):
    """The arguments, with their defaults, of every call that searches."""

    __module__ = "arimaa._driving"  # the path that pickles name
    _FORMAT = 3

    simulations: int = 32
    algorithm: str | Gumbel | PUCT = "gumbel"
    # If it is set, it searches in the place of the two above.
    teacher: GraphSearch | None = None
    cache_size: int = 2**18

    def __post_init__(self) -> None:
        super().__post_init__()
        self.for_core()

    @property
    def budget(self) -> int:
        """The size of a full search: the simulations for a step, or a teaching Engine's nodes."""
        return self.teacher.nodes if self.teacher else self.simulations

    def searches_per_batch(self) -> int:
        """How many searches fill a batch."""
        size = int(self.batch_size)
        has_several_leaves = self.teacher and size >= MIN_ROWS_TO_OVERLAP
        return size // _LEAVES_PER_GRAPH if has_several_leaves else size

    def parallel_searches(self, is_called: bool) -> int:
        """How many searches run side by side. `is_called`: the evaluator is a Python callable."""
        size = int(self.batch_size)
        batches = BATCHES_IN_FLIGHT if size >= MIN_ROWS_TO_OVERLAP else 1
        wanted = (
            self.searches_per_batch() * batches if is_called else min(size, _MAX_PARALLEL_NATIVE)
        )
        return min(wanted, _MAX_PARALLEL, _MAX_NODES // (int(self.budget) + 1))

    def search_algorithm(self) -> Gumbel | PUCT | GraphSearch:
        """The algorithm, with a name replaced by what it stands for."""
        if self.teacher:
            return self.teacher
        if isinstance(self.algorithm, Gumbel | PUCT):
            return self.algorithm
        if checks.choice("algorithm", self.algorithm, "gumbel", "puct") == "puct":
            return PUCT()
        # Few simulations are better spent on a few actions than spread over many.
        return Gumbel(min(max(int(self.simulations) // 8, 4), 16))

    def for_core(self, is_called: bool = False) -> _core.SearchOptions:
        """Validates the options, and converts them to the core's type."""
        return _core.SearchOptions(
            simulations=checks.count("simulations", self.budget, 0, MAX_SIMULATIONS),
            algorithm=self.search_algorithm(),
            parallel_searches=self.parallel_searches(is_called),
            searches_per_batch=min(self.searches_per_batch(), _MAX_PARALLEL),
            batch_size=min(int(self.batch_size), _MAX_PARALLEL),
            cache_size=checks.count("cache_size", self.cache_size, 0),
            dtype=self.dtype,
            channels_last=self.channels_last,
            threads=self.threads,
        )

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        state["channels_last"] = False
        if version > 1:
            return state
        puct, padded_size, width = (state.pop(name) for name in ("puct", "padded_size", "width"))
        algorithm = "gumbel" if puct is None else PUCT(*puct)
        batching = {"batch_size": padded_size or width, "pad": padded_size > 0}
        return {**state, **batching, "algorithm": algorithm}


DEFAULT = Options()
# At equal cost, many games with small searches teach more than a few with large ones.
SELF_PLAY = Options(simulations=12)
MAX_TURNS = 400


def checked_temperature(value: float) -> float:
    return checks.real("temperature", value, 0, 1e6)
