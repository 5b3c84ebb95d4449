"""The built-in players."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, Self, runtime_checkable

from arimaa import _core
from arimaa._base.pickles import Versioned
from arimaa._base.public import public
from arimaa._base.settings import Settings
from arimaa._base.types import Array, Evaluator, Seed
from arimaa._core import Board
from arimaa._searchers.evaluators import check_evaluator, short_name
from arimaa._searchers.fingerprints import search_fingerprint
from arimaa._searchers.options import DEFAULT, PUCT, Gumbel, Options, checked_temperature
from arimaa._searchers.search import StepSearch
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike


@public
@runtime_checkable
class Player(Protocol):
    """Any object with these two methods is a player."""

    def choose(self, boards: Sequence[Board], *, seed: Seed) -> ArrayLike:
        """A legal action for each board, which may be mid-turn and must be left unchanged."""

    def close(self) -> None:
        """Release whatever the player holds."""


def name_of(player: Player) -> str:
    """What to call a player in results. Raises TypeError for anything else."""
    if not isinstance(player, Player) or isinstance(player, type):
        raise TypeError(f"a player is an object with choose and close methods, not {player!r}")
    return type(player).__name__ if type(player).__repr__ is object.__repr__ else repr(player)


def checked_names(names: Sequence[str] | None) -> tuple[str, str] | None:
    match names:
        case None:
            return None
        case (str(first), str(second)) if first != second:
            return first, second
    raise ValueError(f"names must be two different strings, not {names!r}")


class BasePlayer(Versioned):
    """Lets a player be used in a `with` block."""

    def close(self) -> None:
        """Release whatever the player holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@public
class RandomPlayer(BasePlayer):
    """Draws each action uniformly from the legal ones."""

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board."""
        return _core.random_actions(boards, _core.seed_key(seed))


@public
class GreedyPlayer(BasePlayer):
    """Plays the whole turn that a hand-written score likes best.

    It takes a goal or any other immediate win, and allows a goal only if every turn does. Its
    strength is the same in every release, so ratings can be anchored to it.
    """

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board."""
        return _core.greedy_actions(boards, _core.seed_key(seed))


@public
class SearchPlayer(BasePlayer):
    """Searches for each action. The arguments are as for `search`, with no noise by default.

    With `simulations=0` it plays the evaluator's policy as it is.
    """

    def __init__(
        self,
        evaluate: Evaluator | NativeNetwork | None = None,
        simulations: int = DEFAULT.simulations,
        *,
        temperature: float = 0.0,
        algorithm: str | Gumbel | PUCT = DEFAULT.algorithm,
        batch_size: int = DEFAULT.batch_size,
        pad: bool = DEFAULT.pad,
        dtype: DTypeLike = DEFAULT.dtype,
        channels_last: bool = DEFAULT.channels_last,
        cache_size: int = DEFAULT.cache_size,
        threads: int | None = DEFAULT.threads,
    ) -> None:
        check_evaluator(evaluate)
        self._evaluate = evaluate
        self._temperature = checked_temperature(temperature)
        if algorithm == "puct":
            algorithm = PUCT(noise_fraction=0)
        self._options = Options.pick(locals())

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board."""
        return StepSearch(boards, self._evaluate, self._options, self._temperature, seed).result()[
            0
        ]

    def _deepen(self, board: Board, seed: Seed) -> Iterator[int | None]:
        """Ever better actions, for a caller with a clock. None is a chance to stop in between."""
        for shrink in (4096, 512, 64, 8, 1):
            options = replace(self._options, simulations=self._options.simulations // shrink)
            if options.simulations >= 8 or shrink == 1:
                searching = StepSearch(board, self._evaluate, options, self._temperature, seed)
                yield from searching
                yield int(searching.result().action[0])

    def _fingerprint(self) -> Settings:
        temperature: Settings = {"temperature": f"{self._temperature:g}"}
        return search_fingerprint(self._evaluate, self._options) | temperature

    def __repr__(self) -> str:
        network = "" if self._evaluate is None else f"{short_name(self._evaluate)}, "
        return f"SearchPlayer({network}simulations={self._options.simulations})"
