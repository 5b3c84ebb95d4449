"""Answering one `go`, with the player's own move or, if the player fails, by resigning."""

from __future__ import annotations

import threading
import time
import traceback
from collections.abc import Callable
from typing import NamedTuple

from arimaa._aei import info
from arimaa._base.errors import ForfeitError
from arimaa._core import Board
from arimaa._engine.analysis import Analysis, available_lines, best_first, is_proven
from arimaa._engine.engine import Engine, searcher_of
from arimaa._engine.turn_search import Limits, TurnSearcher, deepening_limits
from arimaa._players.asking import users_method, whole_move
from arimaa._players.clock import Clock, allotted, hurry
from arimaa._players.players import Player

# The seconds for which `stop` holds up the next message, so that its answer comes first.
_STOP_WAIT = 1
# The seconds until the first `info` messages. The interval then doubles, up to the maximum.
_FIRST_REPORT = 0.1
_MAX_REPORT_INTERVAL = 1


class GoRequest(NamedTuple):
    """The position and the limits of one search."""

    board: Board
    seed: int
    # Even a clock without a limit is needed, to pass `stop` on to the player.
    clock: Clock
    # For a fixed depth, the nodes that an Engine searches in place of its own limits.
    nodes: int | None = None
    # Whether the answer waits for `stop`.
    is_endless: bool = False
    # The lines that an Engine reports.
    lines: int = 1


class MoveSearch:
    """Runs the player on a thread, which sends `bestmove` when the player has a whole turn."""

    def __init__(
        self, player: Player, lock: threading.Lock, send: Callable[[str], None], request: GoRequest
    ) -> None:
        self._player, self._lock, self._send, self.request = player, lock, send, request
        self._began = time.monotonic()
        self._is_wanted, self._wanted_lock, self._due = True, threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._answer, daemon=True)
        self._thread.start()

    def _say(self, *messages: str, is_answer: bool = False) -> None:
        with self._wanted_lock:
            for message in messages if self._is_wanted else ():
                self._send(message)
            # Under the lock, as the controller may send its next `go` once it has read the answer.
            self._is_wanted &= not is_answer

    def _answer(self) -> None:
        try:
            with self._lock:
                move = self._move() if self._is_wanted else ""
        except BaseException as error:
            if not isinstance(error, ForfeitError):
                traceback.print_exc()
            self._say(f"log Error: the player failed: {error!r}")
            move = "resign"
        if self.request.is_endless:
            self._due.wait()
        self._say(f"bestmove {move}", is_answer=True)

    def _move(self) -> str:
        player, (board, seed, clock, *_) = self._player, self.request
        searcher = searcher_of(player) if isinstance(player, Engine) else None
        if searcher and not (users_method(player) or searcher.level or board.in_setup):
            return str(self._by_engine(searcher).move)
        return str(whole_move(player, board, seed, clock))

    def _by_engine(self, searcher: TurnSearcher) -> Analysis:
        request = self.request
        if request.is_endless:
            limits = Limits()
        elif request.nodes is None:
            limits = searcher.limits(request.clock)
        else:
            # Nodes kept from earlier searches would make the result depend on them.
            searcher.forget()
            limits = Limits(request.nodes, *allotted(request.clock))
        lines = available_lines(request.board, request.lines)
        # Several lines share the limit, so without one they are deepened together, pass by pass.
        is_deepened = request.is_endless and lines > 1
        for passes, each in enumerate(deepening_limits(lines) if is_deepened else [limits]):
            found: list[Analysis] = []
            while len(found) < lines and not (found and self._due.is_set()):
                share = each if lines == 1 else each.shared_by(lines)
                found.append(
                    self._search_line(searcher, share, found, reports=not (passes or found))
                )
            if not (passes and self._due.is_set()):
                best = best_first(found)
                self._say(*info.messages(best, is_final=True))
            if self._due.is_set() or is_proven(best):
                break
        return best

    def _search_line(
        self, searcher: TurnSearcher, limits: Limits, others: list[Analysis], *, reports: bool
    ) -> Analysis:
        excluded, next_report = [other.move for other in others], _FIRST_REPORT
        with searcher.searching(self.request.board, limits, excluded) as search:
            for _ in search:
                taken = time.monotonic() - self._began
                if not allotted(self.request.clock)[1]:
                    search.hurry()
                elif reports and taken >= next_report:
                    self._say(*info.messages(search.so_far(), is_final=False))
                    next_report = taken + min(taken, _MAX_REPORT_INTERVAL)
            return search.so_far()

    def _hurry(self) -> None:
        self._due.set()
        hurry(self.request.clock)

    @property
    def owes_a_move(self) -> bool:
        with self._wanted_lock:
            return self._is_wanted and not self.request.is_endless

    def stop(self, after: float = 0, wait: float | None = _STOP_WAIT) -> None:
        """Hurries the search after so many seconds, and waits up to `wait` for its answer."""
        self._thread.join(after)
        self._hurry()
        self._thread.join(wait)

    def cancel(self) -> None:
        """Stops the search without an answer."""
        with self._wanted_lock:
            self._is_wanted = False
        self._hurry()
