"""Answering one `go`: the player searches, and `bestmove` is sent in time whatever it does."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from arimaa._aei import info
from arimaa._core import Board
from arimaa._searchers.analysis import Analysis
from arimaa._searchers.engine import Engine, choose_setup, has_level, limits_of, searching
from arimaa._searchers.lines import best_first, countable_lines, is_proven
from arimaa._searchers.players import (
    GreedyPlayer,
    Player,
    choose_actions,
    deepening_actions,
    play_turn,
)
from arimaa._searchers.turn_search import Limits, deepening_limits

# The seconds that a player has to hand in its best move so far, once it must stop.
_STOP_GRACE = 0.1
# A player that searches step by step spreads this share of the time left over the steps left.
_STEP_TIME_SHARE = 0.9
# The seconds until the first `info` lines. The interval then doubles, up to the maximum.
_FIRST_REPORT = 0.1
_MAX_REPORT_INTERVAL = 1


class GoRequest(NamedTuple):
    """The position and the limits of one search."""

    board: Board
    seed: int
    # The usual and the longest time to think, from `Clock.allot`, and the time until a loss.
    seconds: tuple[float, float] = math.inf, math.inf
    allowed: float = math.inf
    # For a fixed depth, the nodes that an Engine searches in place of its own limits.
    nodes: int | None = None
    # Whether the answer waits for `stop`.
    is_endless: bool = False
    # The lines that an Engine reports.
    lines: int = 1


class MoveSearch:
    """Runs the player on one thread, while another sends `bestmove` when that is due.

    It is due when the player has finished, the time is up, or `stop` comes. GreedyPlayer chooses
    any steps that the player has not chosen by then, and the log says so.
    """

    def __init__(
        self, player: Player, lock: threading.Lock, send: Callable[[str], None], request: GoRequest
    ) -> None:
        self._player, self._lock, self._send, self.request = player, lock, send, request
        self._began = time.monotonic()
        # The best turn so far, which may be unfinished.
        self._actions: list[int] = []
        self._is_wanted = True
        self._due, self._ready = threading.Event(), threading.Event()
        self._answerer = threading.Thread(target=self._answer, daemon=True)
        self._answerer.start()
        threading.Thread(target=self._think, daemon=True).start()

    def _think(self) -> None:
        try:
            with self._lock:
                if not isinstance(self._player, Engine) or has_level(self._player):
                    play_turn(self.request.board.copy(), self._next_step)
                elif self.request.board.in_setup:
                    self._actions = choose_setup(
                        self._player, self.request.board, self.request.seed
                    )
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
            limits = limits_of(engine, usual, most)
        else:
            # Nodes kept from earlier searches would make the result depend on them.
            engine.close()
            limits = Limits(request.nodes, usual, most)
        lines = countable_lines(request.board, request.lines)
        # Several lines share the limit, so without one they are deepened in rounds.
        is_deepened = request.is_endless and lines > 1
        for round_, each in enumerate(deepening_limits(lines) if is_deepened else [limits]):
            found: list[Analysis] = []
            while len(found) < lines and not (found and self._due.is_set()):
                share = each if lines == 1 else each.shared_by(lines)
                found.append(self._search_line(engine, share, found, reports=not (round_ or found)))
            if not (round_ and self._due.is_set()):
                self._publish(best_first(found), is_final=True)
            if self._due.is_set() or is_proven(best_first(found)):
                return

    def _search_line(
        self, engine: Engine, limits: Limits, others: list[Analysis], *, reports: bool
    ) -> Analysis:
        excluded, next_report = [other.move for other in others], _FIRST_REPORT
        with searching(engine, self.request.board, limits, excluded) as search:
            for _ in search:
                taken = time.monotonic() - self._began
                if self._due.is_set():
                    search.hurry()
                elif reports and taken >= next_report:
                    self._publish(search.so_far(), is_final=False)
                    next_report = taken + min(taken, _MAX_REPORT_INTERVAL)
            return search.so_far()

    def _publish(self, analysis: Analysis, *, is_final: bool) -> None:
        self._actions = self.request.board.move_to_actions(analysis.move)
        for line in info.lines(analysis, is_final=is_final):
            if self._is_wanted:
                self._send(line)

    def _next_step(self, board: Board) -> int | None:
        """Searches one step for its share of the time. None means that the move is due."""
        if self._due.is_set():
            return None
        now, earlier, best = time.monotonic(), self._actions, None
        time_left = self._began + self.request.seconds[0] - now
        deadline = now + _STEP_TIME_SHARE * time_left / board.steps_left
        seed = self.request.seed, board.steps_left
        for action in deepening_actions(self._player, board.copy(), seed):
            if action is not None:
                board.copy().step(action)  # raises for an illegal one, which must not be kept
                best = action
                self._actions = [*earlier, action]
            if self._due.is_set() or (best is not None and time.monotonic() > deadline):
                break
        return best

    def _answer(self) -> None:
        request, most = self.request, self.request.seconds[1]
        self._due.wait(None if most > threading.TIMEOUT_MAX else most)
        self._due.set()
        spare = request.allowed - (time.monotonic() - self._began)
        self._ready.wait(max(0, min(_STOP_GRACE, spare / 2)))
        is_wanted, self._is_wanted = self._is_wanted, False
        if not is_wanted:
            return
        board = request.board.copy()
        for action in self._actions:
            board.step(action)
        if board.ply == request.board.ply:
            added = play_turn(board, lambda b: choose_actions(GreedyPlayer(), [b], request.seed)[0])
            self._send(
                f"log Warning: the player was not ready; GreedyPlayer chose {len(added)} actions"
            )
        self._send(f"bestmove {board.moves[-1]}")

    @property
    def owes_a_move(self) -> bool:
        return self._is_wanted and not self.request.is_endless

    def stop(self, after: float = 0) -> None:
        """Lets the search go on for up to `after` seconds, and returns once it has answered."""
        self._answerer.join(after)
        self._due.set()
        self._answerer.join()

    def cancel(self) -> None:
        """Stops the search without an answer."""
        self._is_wanted = False
        self.stop()
