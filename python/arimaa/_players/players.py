"""The Player protocol, what other packages need of any player, and the simple built-in players."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol, Self, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import ForfeitError
from arimaa._base.pickles import Versioned, public
from arimaa._base.resuming import RELEASE, Fingerprint, shortest
from arimaa._base.types import Array, Evaluator, Seed
from arimaa._core import Board, Move
from arimaa._evaluators.evaluators import NativeNetwork, check_evaluator, short_name
from arimaa._mcts.fingerprints import search_fingerprint
from arimaa._mcts.options import PUCT, Gumbel, Options, checked_temperature
from arimaa._mcts.search import StepSearch
from arimaa._players.asking import (
    PendingActions,
    can_play,
    choose_actions,
    clock_of,
    is_being_asked,
    is_built_in,
    is_player,
    turn_by_choose,
    turn_by_play,
    turn_by_steps,
    users_method,
)
from arimaa._players.clock import Clock

# Under a clock, a SearchPlayer searches with its simulations divided by each of these in turn,
# skipping searches smaller than the minimum.
_DEEPENING_DIVISORS = (4096, 512, 64, 8, 1)
_MIN_DEEPENING_SIMULATIONS = 8
# The share of its budget that a SearchPlayer spreads over the steps that are left.
_STEP_TIME_SHARE = 0.9

# No one protocol can say "either method", so type checkers see a union of two.
if TYPE_CHECKING:

    class _Chooses(Protocol):
        def choose(self, boards: Sequence[Board], /, *, seed: Seed) -> ArrayLike: ...

    class _Plays(Protocol):
        def play(self, board: Board, /, *, clock: Clock | None, seed: int) -> Move | str: ...

    Player: TypeAlias = _Chooses | _Plays
else:

    class _PlayerType(type(Protocol)):
        def __instancecheck__(cls, thing: object) -> bool:
            return is_player(thing) if cls is Player else super().__instancecheck__(thing)

        def __subclasscheck__(cls, kind: type) -> bool:
            return can_play(kind) if cls is Player else super().__subclasscheck__(kind)

    @public
    class Player(Protocol, metaclass=_PlayerType):
        """Any object with `play` or `choose` is a player. If it has both, `choose` plays."""

        def play(self, board: Board, *, clock: Clock | None, seed: int) -> Move | str:
            """A move, or its text, for the rest of the turn, which may be a set-up.

            Args:
                board: A copy of the game, which the player may change.
                clock: The time for this turn, or `None` if there is no time control.
                seed: An integer for whatever is random in this move.
            """

        def choose(self, boards: Sequence[Board], *, seed: Seed) -> ArrayLike:
            """A legal action for each board.

            Args:
                boards: Copies of several games, which may be mid-turn.
                seed: An integer, or a tuple of integers, for whatever is random in this call.
            """

        def close(self) -> None:
            """Release whatever the player holds. A player need not have it."""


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


class Traits(NamedTuple):
    """What a scheduler may assume of a player, and do with it. The defaults are safe for any."""

    # The player calls a Python evaluator, which two threads must not do at once.
    calls_python: bool = False
    # The player keeps no state and runs in the core, so threads may share it.
    is_stateless: bool = False
    # The player searches whole turns, one board at a time, and a copy of it is independent.
    searches_turns: bool = False
    # The player is another program, which follows one game and is told any other from its start.
    is_external: bool = False
    # Given one board, it works only on the thread that calls it.
    is_single_threaded: bool = False
    # Gets it ready to play on a board, before the clock starts.
    prepare: Callable[[Board], None] = lambda board: None
    # Gives the processor time that its other processes have used so far.
    outside_seconds: Callable[[], float] = lambda: 0.0
    # Makes its search on another thread end soon. It can then only be closed.
    abort: Callable[[], None] = lambda: None


def traits_of(player: Player) -> Traits:
    if not isinstance(player, BasePlayer):
        return Traits()
    traits = player._traits()
    # A subclass of a public player may add state.
    return traits if is_built_in(player) else traits._replace(is_stateless=False)


def plays_turns(player: Player, *, is_timed: bool = False) -> bool:
    """Whether to ask it by `play`, one board at a time, and not by `choose`."""
    if method := users_method(player):
        return method == "play"
    return is_timed or isinstance(player, TurnPlayer)


def next_actions(
    player: Player, boards: Sequence[Board], seeds: Sequence[Seed]
) -> list[list[int] | ForfeitError]:
    """For each board a whole turn or one action, or the player's forfeit.

    `play` gets its board's seed, and `choose` the first. A forfeit by `choose` leaves the other
    boards with no action, to be asked for again.
    """
    if not plays_turns(player):
        try:
            return [[each] for each in choose_actions(player, boards, _core.seed_key(seeds[0]))]
        except ForfeitError as forfeit:
            forfeited = range(len(boards))[forfeit.index]
            return [forfeit if index == forfeited else [] for index in range(len(boards))]
    answers: list[list[int] | ForfeitError] = []
    for board, seed in zip(boards, seeds, strict=True):
        try:
            answers.append(turn_by_play(player, board, seed))
        except ForfeitError as forfeit:
            answers.append(forfeit)
    return answers


class BasePlayer(Versioned):
    """The base of the built-in players, which can be used in a `with` block.

    Each defines `_choose` or `_turn`. If a user's subclass overrides one of `choose` and `play`,
    the other goes through the override, unless it is the override that calls it.
    """

    _TRANSIENT: ClassVar[tuple[str, ...]] = ("_pending_turns",)

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board, as an int64 array.

        Args:
            boards: Unfinished games, which may be mid-turn. They are not changed.
            seed: An integer, or a tuple of integers, that decides all that is random. `None` draws
                one.
        """
        if users_method(self) == "play" and not is_being_asked(self):
            key = _core.seed_key(seed)
            return self._pending_turns.choose(boards, lambda b, i: turn_by_play(self, b, (key, i)))
        return self._choose(boards, seed)

    def play(self, board: Board, *, clock: Clock | None = None, seed: Seed = None) -> Move:
        """The player's move for the rest of the turn.

        Args:
            board: An unfinished game. It is not changed.
            clock: The time that the move must be made in, or `None`.
            seed: An integer, or a tuple of integers, that decides all that is random. `None` draws
                one.
        """
        _core.game_keys([board])  # raises for anything but a Board of an unfinished game
        checks.instance("clock", clock, Clock | None, "a Clock or None")
        key = _core.seed_key(None) if seed is None else seed
        is_overridden = users_method(self) == "choose" and type(self).play is BasePlayer.play
        if is_overridden and not is_being_asked(self):
            return board.actions_to_move(turn_by_choose(self, board, key, clock))
        return board.actions_to_move(self._turn(board, clock, key))

    def _choose(self, boards: Sequence[Board], seed: Seed) -> Array:
        raise NotImplementedError

    def _turn(self, board: Board, clock: Clock | None, seed: Seed) -> list[int]:
        """The actions that finish the turn."""
        return turn_by_steps(self, board, seed, lambda at, key: int(self._choose([at], key)[0]))

    @cached_property
    def _pending_turns(self) -> PendingActions:
        return PendingActions()

    def _traits(self) -> Traits:
        return Traits(is_stateless=True, is_single_threaded=True)

    def _fingerprint(self) -> Fingerprint:
        """Every setting that affects its play."""
        return {}

    def close(self) -> None:
        """Release whatever the player holds."""
        vars(self).pop("_pending_turns", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class TurnPlayer(BasePlayer):
    """The base of the players that search whole turns. They define `_turn`."""

    def _choose(self, boards: Sequence[Board], seed: Seed) -> Array:
        key, clock = _core.seed_key(seed), clock_of(self)
        return self._pending_turns.choose(
            boards, lambda board, index: self._turn(board, clock, (key, index))
        )


@public
class RandomPlayer(BasePlayer):
    """Draws each action uniformly from the legal ones."""

    def _choose(self, boards: Sequence[Board], seed: Seed) -> Array:
        return _core.random_actions(boards, _core.seed_key(seed))


@public
class GreedyPlayer(BasePlayer):
    """Plays the whole turn that a hand-written score likes best.

    It takes a goal or any other immediate win, and allows a goal only if every turn does. Its
    strength is the same in every release, so ratings can be anchored to it.

    Args:
        threads: How many threads share the boards of one `choose`. `None` is one for each core. Its
            play does not depend on it.
    """

    _threads: int | None = None

    def __init__(self, *, threads: int | None = None) -> None:
        self._threads = threads if threads is None else _core.count_threads(threads)

    def _choose(self, boards: Sequence[Board], seed: Seed) -> Array:
        return _core.greedy_actions(boards, _core.seed_key(seed), self._threads)


@public
class SearchPlayer(BasePlayer):
    """Runs a tree search for each action, by default without noise.

    Under a clock it repeats its search with more simulations, until its time is up or it has
    reached its own number.

    Args:
        evaluate: A `Network`, a PyTorch module, or a function from observations (N, 24, 8, 8) to
            logits (N, 273) and values (N,). `None` is the built-in network.
        simulations: How many simulations each action gets. With 0 it plays the evaluator's policy
            as it is.
        temperature: Scales the noise in the choice of actions. 0 is the strongest play.
        algorithm: The tree search: "gumbel", "puct", or a `Gumbel` or `PUCT` with other constants.
            Here "puct" has no Dirichlet noise.
        batch_size: The most positions that `evaluate` gets in one call.
        pad: Whether to fill every batch up to `batch_size`, as a compiled model needs.
        dtype: The type of the observations that `evaluate` gets: float32, float16, uint8 or bool.
        channels_last: Whether an observation has the shape (8, 8, 24), and not (24, 8, 8).
        cache_size: How many answers of `evaluate` are remembered, so that a position that comes
            again is not evaluated again. With 0, none are.
        threads: How many threads to use. `None` is one for each core. The results do not depend on
            it.
    """

    def __init__(
        self,
        evaluate: Evaluator | NativeNetwork | None = None,
        simulations: int = Options.simulations,
        *,
        temperature: float = 0.0,
        algorithm: str | Gumbel | PUCT = Options.algorithm,
        batch_size: int = Options.batch_size,
        pad: bool = Options.pad,
        dtype: DTypeLike = Options.dtype,
        channels_last: bool = Options.channels_last,
        cache_size: int = Options.cache_size,
        threads: int | None = Options.threads,
    ) -> None:
        check_evaluator(evaluate)
        self._evaluate = evaluate
        self._temperature = checked_temperature(temperature)
        if algorithm == "puct":
            algorithm = PUCT(noise_fraction=0)
        self._options = Options(
            simulations=simulations,
            algorithm=algorithm,
            batch_size=batch_size,
            pad=pad,
            dtype=dtype,
            channels_last=channels_last,
            cache_size=cache_size,
            threads=threads,
        )

    def _choose(self, boards: Sequence[Board], seed: Seed) -> Array:
        search = StepSearch(boards, self._evaluate, self._options, self._temperature, seed)
        return search.result().action

    def _turn(self, board: Board, clock: Clock | None, seed: Seed) -> list[int]:
        if clock is None:
            return super()._turn(board, clock, seed)
        return turn_by_steps(self, board, seed, partial(self._timed_action, clock))

    def _timed_action(self, clock: Clock, board: Board, seed: Seed) -> int:
        """Searches one step for its share of the time, but at least until it has an action."""
        deadline = time.monotonic() + _STEP_TIME_SHARE * clock.budget / board.steps_left
        best = None
        for action in self._deepening_actions(board, seed):
            best = best if action is None else action
            if best is not None and (not clock.budget or time.monotonic() > deadline):
                break
        assert best is not None
        return best

    def _deepening_actions(self, board: Board, seed: Seed) -> Iterator[int | None]:
        """Yields the actions of ever larger searches. None is a chance to stop during one."""
        for divisor in _DEEPENING_DIVISORS:
            options = replace(self._options, simulations=self._options.simulations // divisor)
            if options.simulations >= _MIN_DEEPENING_SIMULATIONS or divisor == 1:
                search = StepSearch(board, self._evaluate, options, self._temperature, seed)
                yield from search
                yield int(search.result().action[0])

    def _traits(self) -> Traits:
        calls_python = callable(self._evaluate)
        is_native = not calls_python
        return Traits(calls_python, is_stateless=is_native, is_single_threaded=is_native)

    def _fingerprint(self) -> Fingerprint:
        temperature: Fingerprint = {"temperature": shortest(self._temperature)}
        return search_fingerprint(self._evaluate, self._options) | temperature

    def __repr__(self) -> str:
        network = "" if self._evaluate is None else f"{short_name(self._evaluate)}, "
        return f"SearchPlayer({network}simulations={self._options.simulations})"
