"""An engine's search for one move, which answers in time whatever its player does."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from arimaa._aei import info
from arimaa._core import Board
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.engine import Engine, Limits
from arimaa._searchers.players import GreedyPlayer, Player, SearchPlayer

# How long a player has to hand in what it has, once it must stop.
_LAST_CALL = 0.1


class GoRequest(NamedTuple):
    board: Board
    seed: int
    # As a clock allots them, and all that it allows.
    seconds: tuple[float, float] = math.inf, math.inf
    allowed: float = math.inf
    # For a fixed depth, the nodes that an Engine searches in place of its own limits.
    nodes: int | None = None
    # Whether the answer waits for `stop`.
    is_endless: bool = False


class MoveSearch:
    """The player works in one thread. Another waits for it, for the clock or for `stop`, and
    answers. Steps that the player has not chosen by then are GreedyPlayer's, and the log says so.
    """

    def __init__(
        self, player: Player, lock: threading.Lock, send: Callable[[str], None], request: GoRequest
    ) -> None:
        self._player, self._lock, self._send, self.request = player, lock, send, request
        self._began = time.monotonic()
        self._actions: list[int] = []
        self._is_wanted = True
        self._due, self._ready = threading.Event(), threading.Event()
        self._answerer = threading.Thread(target=self._answer, daemon=True)
        self._answerer.start()
        threading.Thread(target=self._think, daemon=True).start()

    def _think(self) -> None:
        try:
            with self._lock:
                if not isinstance(self._player, Engine):
                    self._by_steps()
                elif self.request.board.in_setup:
                    self._actions = self._player._set_up(self.request.board, self.request.seed)
                else:
                    self._by_engine(self._player)
        except Exception as error:
            self._send(f"log Error: the player failed: {error!r}")
        finally:
            self._ready.set()
            if not self.request.is_endless:
                self._due.set()

    def _by_engine(self, engine: Engine) -> None:
        request, waited = self.request, time.monotonic() - self._began
        usual, most = (max(0, seconds - waited) for seconds in request.seconds)
        if request.is_endless:
            limits = Limits()
        elif request.nodes is None:
            limits = engine._under(usual, most)
        else:
            # Nodes kept from earlier searches would make the result depend on them.
            engine.close()
            limits = Limits(request.nodes, usual, most)
        with engine._thinking(request.board, limits) as thinking:
            next_report = 0.1
            for _ in thinking:
                taken = time.monotonic() - self._began
                if self._due.is_set():
                    thinking.hurry()
                elif taken >= next_report:
                    self._publish(thinking.so_far(), is_final=False)
                    next_report = taken + min(taken, 1)
            self._publish(thinking.so_far(), is_final=True)

    def _publish(self, analysis: Analysis, *, is_final: bool) -> None:
        self._actions = self.request.board.move_to_actions(analysis.move)
        for line in info.lines(analysis, is_final=is_final):
            if self._is_wanted:
                self._send(line)

    def _candidates(self, board: Board) -> Iterator[int | None]:
        seed = self.request.seed, board.steps_left
        if isinstance(self._player, SearchPlayer):
            yield from self._player._deepen(board, seed)
        else:
            yield int(np.asarray(self._player.choose([board.copy()], seed=seed))[0])

    def _by_steps(self) -> None:
        board, taken = self.request.board.copy(), list[int]()
        while board.ply == self.request.board.ply and not self._due.is_set():
            now = time.monotonic()
            due = now + 0.9 * (self._began + self.request.seconds[0] - now) / board.steps_left
            for action in self._candidates(board):
                if action is not None:
                    board.copy().step(action)
                    self._actions = [*taken, action]
                if self._due.is_set():
                    return
                if len(self._actions) > len(taken) and time.monotonic() > due:
                    break
            taken = self._actions
            board.step(taken[-1])

    def _answer(self) -> None:
        request, most = self.request, self.request.seconds[1]
        self._due.wait(None if most > threading.TIMEOUT_MAX else most)
        self._due.set()
        spare = request.allowed - (time.monotonic() - self._began)
        self._ready.wait(max(0, min(_LAST_CALL, spare / 2)))
        is_wanted, self._is_wanted = self._is_wanted, False
        if not is_wanted:
            return
        board, missing = request.board.copy(), 0
        for action in self._actions:
            board.step(action)
        while board.ply == request.board.ply:
            board.step(GreedyPlayer().choose([board], seed=request.seed)[0])
            missing += 1
        if missing:
            self._send(
                f"log Warning: the player was not ready; GreedyPlayer chose {missing} actions"
            )
        self._send(f"bestmove {board.moves[-1]}")

    @property
    def owes_a_move(self) -> bool:
        return self._is_wanted and not self.request.is_endless

    def stop(self, after: float = 0) -> None:
        """Answers within about so many seconds."""
        self._answerer.join(after)
        self._due.set()
        self._answerer.join()

    def cancel(self) -> None:
        self._is_wanted = False
        self.stop()
