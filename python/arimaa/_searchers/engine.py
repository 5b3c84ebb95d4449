"""The engine: one search for a whole turn."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._base.public import public
from arimaa._base.settings import Settings
from arimaa._base.types import Array, Evaluator, Seed
from arimaa._core import Board, Move
from arimaa._records.game import Game
from arimaa._searchers.analysis import Analysis, best_first
from arimaa._searchers.annotating import annotate
from arimaa._searchers.evaluators import (
    check_evaluator,
    has_known_weights,
    native,
    rounds,
    short_name,
)
from arimaa._searchers.fingerprints import evaluator_fingerprint
from arimaa._searchers.options import DEFAULT, Options
from arimaa._searchers.search import StepSearch
from arimaa._searchers.turns import PendingActions, TurnPlayer
from arimaa._searchers.weights import NativeNetwork

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_ANY_NODES = 2**62
_SETUP_TEMPERATURE = 0.5


class _DefaultTime(float):
    """A default that holds only if no other limit is given."""


DEFAULT_TIME = _DefaultTime(1.0)


class Limits(NamedTuple):
    nodes: int = _ANY_NODES
    seconds: float = math.inf
    # What `seconds` may grow to, if the position turns out worse than expected.
    max_seconds: float = 0

    @staticmethod
    def checked(time: float | None, nodes: int | None) -> Limits:
        return Limits(
            _ANY_NODES if nodes is None else checks.count("nodes", nodes, 1),
            math.inf if time is None else checks.real("time", time, 0, 1e9),
        )


class TurnSearch:
    """A search under way. Iterating over it does the work, with frequent chances to stop."""

    def __init__(
        self, core: _core.Engine, work: Iterator[None], board: Board, began: float
    ) -> None:
        self._core, self._work, self._board, self._began = core, work, board, began

    def __iter__(self) -> Iterator[None]:
        return self._work

    def hurry(self) -> None:
        """The search ends as soon as it has a whole turn."""
        self._core.hurry()

    def so_far(self) -> Analysis:
        line, value, win_in, nodes, depth = self._core.report()
        taken = monotonic() - self._began
        return Analysis(self._board, tuple(line), value, win_in, nodes, depth, taken)

    def result(self) -> Analysis:
        for _ in self:
            pass
        return self.so_far()

    def played(self, move: Move) -> None:
        """Frees the nodes of every other move."""
        board = self._board.copy()
        board.play(move)
        self._core.follow(board)


@public
class Engine(TurnPlayer):
    """A player and analyst that searches whole turns, and keeps what it found from turn to turn.

    evaluate: as for `search`; None is the built-in network. A function's weights may change between
        two calls, so with one no nodes are kept.
    time, nodes: the limits for a turn, in seconds and in positions judged. With `nodes`, time is
        no limit unless it is given too. With nodes alone and one thread, play is reproducible.
    threads: for a Network. None is one for each core.
    memory: the most megabytes that its nodes take, over all its games. There it drops the least
        visited and goes on.
    batch_size, pad, dtype, channels_last: for any other `evaluate`, which gets up to that many
        leaves at a time.
    """

    def __init__(
        self,
        evaluate: Evaluator | NativeNetwork | None = None,
        time: float | None = DEFAULT_TIME,
        nodes: int | None = None,
        threads: int | None = 1,
        *,
        memory: float = 512,
        batch_size: int = 64,
        pad: bool = DEFAULT.pad,
        dtype: DTypeLike = DEFAULT.dtype,
        channels_last: bool = DEFAULT.channels_last,
    ) -> None:
        check_evaluator(evaluate)
        if time is None and nodes is None:
            raise ValueError("an Engine needs a limit: give time or nodes")
        self._evaluate = evaluate
        self._is_timed_by_default = time is DEFAULT_TIME and nodes is None
        unlimited = time is DEFAULT_TIME and nodes is not None
        self._nodes, self._seconds, _ = Limits.checked(None if unlimited else time, nodes)
        self._memory = checks.real("memory", memory, 1, 2**18)
        self._options = Options.pick(locals(), simulations=0)
        self.close()

    def close(self) -> None:
        """Free its nodes. It can still be used."""
        self._pending = PendingActions()
        # Its search and that search's identity. A call takes them out, so no two share them.
        self._kept: list[tuple[object, _core.Engine]] = []

    def _configure(self, *, threads: int | None = None, memory: float | None = None) -> None:
        self._options = replace(self._options, threads=threads or self._options.threads)
        self._memory = checks.real("memory", memory or self._memory, 1, 2**18)
        self.close()

    def _under(self, seconds: float, max_seconds: float) -> Limits:
        """Its limits when a clock allows this much."""
        own = math.inf if self._is_timed_by_default and seconds < math.inf else self._seconds
        return Limits(self._nodes, min(own, seconds), min(own, max_seconds))

    @contextmanager
    def _thinking(
        self, board: Board, limits: Limits, excluded: Sequence[Move] = ()
    ) -> Iterator[TurnSearch]:
        began, made_for = monotonic(), self._search_identity()
        kept_for, core = self._kept.pop() if self._kept else (None, None)
        if core is None or kept_for != made_for:
            del core  # its nodes must be freed before new ones are made
            size = int(self._memory * 2**20)
            core = _core.Engine(
                self._options.typed(), native(self._evaluate), size, _core.SearchParams({})
            )
        board = board.copy()
        core.begin(board, limits, excluded)
        work = rounds(core, self._options, self._evaluate, overlap=False)
        thinking = TurnSearch(core, work, board, began)
        yield thinking
        # After an exception, or with leaves in flight, it is dropped.
        if core.done and has_known_weights(self._evaluate):
            self._kept = [(made_for, core)]

    def _search_identity(self) -> tuple[object, ...]:
        """All that a search with kept nodes must still agree with."""
        return getattr(self._evaluate, "_weights", None), self._options, self._memory

    def analyse(
        self, board: Board, time: float | None = None, nodes: int | None = None, lines: int = 1
    ) -> Analysis:
        """Search a position, also mid-turn. A finished game is a ValueError.

        If `time` or `nodes` is given, the two take the place of the engine's limits. `lines` best
        moves share them equally. A set-up has one line.
        """
        if not isinstance(board, Board):
            raise TypeError(f"board must be a Board, not {type(board).__name__}")
        is_own = time is None and nodes is None
        limits = self._under(math.inf, math.inf) if is_own else Limits.checked(time, nodes)
        if checks.count("lines", lines, 1) > 1:
            lines = 1 if board.in_setup else max(1, min(lines, len(board.legal_moves())))
        each, found = (
            Limits(max(1, limits.nodes // lines), limits.seconds / lines),
            list[Analysis](),
        )
        for _ in range(lines):
            with self._thinking(board, each, [other.move for other in found]) as thinking:
                found.append(thinking.result())
        return best_first(found)

    def annotate(
        self,
        game: Game,
        time: float | None = None,
        nodes: int | None = None,
        *,
        progress: bool | None = None,
    ) -> Game:
        """A copy of a game with a value after each move, marks on mistakes, and better lines.

        `time` and `nodes` are for each position, as in `analyse`. What an earlier run wrote is
        replaced, and what a person wrote or edited stays.
        """
        Limits.checked(time, nodes)
        # Nodes kept from other games would change this one's notes.
        Engine.close(self)
        return annotate(game, lambda board: self.analyse(board, time, nodes), progress)

    def _set_up(self, board: Board, seed: Seed) -> list[int]:
        """Drawn from the policy, so that games differ."""
        board, ply, actions = board.copy(), board.ply, list[int]()
        while board.ply == ply:
            searching = StepSearch(
                board, self._evaluate, self._options, _SETUP_TEMPERATURE, (seed, len(actions))
            )
            actions.append(int(searching.result().action[0]))
            board.step(actions[-1])
        return actions

    def _turn(self, board: Board, seed: Seed) -> list[int]:
        if board.in_setup:
            return self._set_up(board, seed)
        limits = self._under(*(self._clock.allot(board.to_move) if self._clock else [math.inf] * 2))
        with self._thinking(board, limits) as thinking:
            for _ in thinking:
                if self._is_aborted:
                    thinking.hurry()
            move = thinking.result().move
            thinking.played(move)
        return board.move_to_actions(move)

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board. It thinks once a turn, on one board at a time."""
        key = _core.seed_key(seed)
        return self._pending.choose(boards, lambda board, i: self._turn(board, (key, i)))

    def _fingerprint(self) -> Settings:
        own: Settings = {
            "time": f"{self._seconds:g}" if self._seconds < math.inf else "None",
            "nodes": str(self._nodes if self._nodes < _ANY_NODES else None),
            "memory": f"{self._memory:g}",
        }
        if self._is_timed_by_default:
            own["time"] = "default"
        if callable(self._evaluate):
            own["batch_size"] = str(self._options.batch_size)
        else:
            own["threads"] = str(_core.count_threads(self._options.threads))
        return evaluator_fingerprint(self._evaluate, self._options) | own

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in ("_pending", "_kept")}

    def __setstate__(self, state: object) -> None:
        super().__setstate__(state)
        Engine.close(self)

    def __repr__(self) -> str:
        nodes, seconds = self._nodes, self._seconds
        parts = {
            short_name(self._evaluate): self._evaluate is not None,
            f"time={seconds:g}": seconds < math.inf,
            f"nodes={nodes}": nodes < _ANY_NODES,
            f"threads={self._options.threads}": self._options.threads != 1,
        }
        return f"Engine({', '.join(part for part, is_shown in parts.items() if is_shown)})"
