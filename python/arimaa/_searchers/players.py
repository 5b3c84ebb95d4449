"""The Player protocol, what other packages need of any player, and the simple built-in players."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from arimaa import _core
from arimaa._base.pickles import Versioned
from arimaa._base.public import public
from arimaa._base.resuming import RELEASE, Fingerprint, shortest
from arimaa._base.types import Array, Evaluator, Seed
from arimaa._core import Board
from arimaa._searchers.evaluators import check_evaluator, short_name
from arimaa._searchers.fingerprints import search_fingerprint
from arimaa._searchers.options import DEFAULT, PUCT, Gumbel, Options, checked_temperature
from arimaa._searchers.search import StepSearch
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

# Under a clock, a SearchPlayer searches with its simulations divided by each of these in turn,
# skipping searches smaller than the minimum.
_DEEPENING_DIVISORS = (4096, 512, 64, 8, 1)
_MIN_DEEPENING_SIMULATIONS = 8


@public
@runtime_checkable
class Player(Protocol):
    """Any object with these two methods is a player."""

    def choose(self, boards: Sequence[Board], *, seed: Seed) -> ArrayLike:
        """A legal action for each board, which may be mid-turn and must be left unchanged."""

    def close(self) -> None:
        """Release whatever the player holds."""


def is_built_in(player: Player) -> bool:
    """A subclass of a built-in player is a user's own, as it may do anything."""
    return type(player).__module__.partition(".")[0] == "arimaa"


def name_of(player: Player) -> str:
    """What to call a player in results. Raises TypeError for anything else.

    A user's player is named by its class, since its `repr` may show a secret.
    """
    if not isinstance(player, Player) or isinstance(player, type):
        kind = f"the class {player.__name__}" if isinstance(player, type) else type(player).__name__
        raise TypeError(f"a player is an object with choose and close methods, not {kind}")
    return repr(player) if is_built_in(player) else type(player).__name__


def player_fingerprint(player: Player) -> Fingerprint:
    """A built-in player's release and settings. Of any other, nothing can be known."""
    if isinstance(player, BasePlayer) and is_built_in(player) and not player._traits().is_external:
        return {"class": type(player).__name__, RELEASE: _core.VERSION, **player._fingerprint()}
    return {"class": None}


def checked_names(names: Sequence[str] | None) -> tuple[str, str] | None:
    match names:
        case None:
            return None
        case (str(first), str(second)) if first != second:
            return first, second
    raise ValueError(f"names must be two different strings, not {names!r}")


def choose_actions(player: Player, boards: Sequence[Board], seed: Seed) -> list[int]:
    """Calls `player.choose`, and checks that it gave an integer for each board."""
    actions = np.asarray(player.choose(boards, seed=seed))
    if actions.size != len(boards):
        raise ValueError(
            f"{name_of(player)} chose actions of shape {actions.shape} for {len(boards)} boards"
        )
    try:
        return [operator.index(action) for action in actions.ravel().tolist()]
    except TypeError:
        raise TypeError(f"{name_of(player)} chose {actions.dtype} actions, not integers") from None


def play_turn(board: Board, next_action: Callable[[Board], int | None]) -> list[int]:
    """Steps `board` until its turn ends, or `next_action` gives None. Returns the actions.

    `next_action` gets a copy of the board.
    """
    ply, actions = board.ply, []
    while board.ply == ply and (action := next_action(board.copy())) is not None:
        board.step(action)
        actions.append(action)
    return actions


class Traits(NamedTuple):
    """What a scheduler may assume of a player. The defaults are safe for any player."""

    # It calls a Python evaluator, which two threads must not do at once.
    calls_python: bool = False
    # It keeps no state and runs in the core, so threads may share it.
    is_stateless: bool = False
    # It searches whole turns, one board at a time, and a copy of it is independent.
    searches_turns: bool = False
    # It is another program, which follows one game and must be told any other from its start.
    is_external: bool = False
    # Given one board, it works only on the thread that calls it.
    is_single_threaded: bool = False


def traits_of(player: Player) -> Traits:
    if not isinstance(player, BasePlayer):
        return Traits()
    traits = player._traits()
    # A subclass of a public player may add state.
    return traits if is_built_in(player) else traits._replace(is_stateless=False)


class BasePlayer(Versioned):
    """The base of the built-in players, which can be used in a `with` block."""

    def _traits(self) -> Traits:
        return Traits(is_stateless=True, is_single_threaded=True)

    def _fingerprint(self) -> Fingerprint:
        """Every setting that affects its play."""
        return {}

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
        search = StepSearch(boards, self._evaluate, self._options, self._temperature, seed)
        return search.result().action

    def _traits(self) -> Traits:
        calls_python = callable(self._evaluate)
        return Traits(
            calls_python=calls_python,
            is_stateless=not calls_python,
            is_single_threaded=not calls_python,
        )

    def _fingerprint(self) -> Fingerprint:
        temperature: Fingerprint = {"temperature": shortest(self._temperature)}
        return search_fingerprint(self._evaluate, self._options) | temperature

    def __repr__(self) -> str:
        network = "" if self._evaluate is None else f"{short_name(self._evaluate)}, "
        return f"SearchPlayer({network}simulations={self._options.simulations})"


def deepening_actions(player: Player, board: Board, seed: Seed) -> Iterator[int | None]:
    """Iterative deepening, for a caller with a clock: yields ever better actions for the board.

    None is a chance to stop during a search. Any player but a SearchPlayer gives just one action.
    """
    if not isinstance(player, SearchPlayer):
        yield from choose_actions(player, [board], seed)
        return
    for divisor in _DEEPENING_DIVISORS:
        options = replace(player._options, simulations=player._options.simulations // divisor)
        if options.simulations >= _MIN_DEEPENING_SIMULATIONS or divisor == 1:
            search = StepSearch(board, player._evaluate, options, player._temperature, seed)
            yield from search
            yield int(search.result().action[0])
