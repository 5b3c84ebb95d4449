"""A player as an engine that speaks the Arimaa Engine Interface."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from typing import TextIO

import numpy as np

from arimaa import _core
from arimaa._base.public import public
from arimaa._base.types import Seed
from arimaa._core import Board, Move
from arimaa._play.players import GreedyPlayer, Player, SearchPlayer
from arimaa._records.game import Game

_CLOCK = ("tcmove", "tcreserve", "tctotal", "tcturntime", "greserve", "sreserve", "moveused")
_IGNORED = (
    *("tcpercent", "tcmax", "tcturns", "gused", "sused", "lastmoveused"),
    *("opponent", "opponent_rating", "rating", "rated", "event"),
)


class _Turn:
    """The search for one move.

    The player works in one thread. Another waits for it, for the clock or for `stop`, and answers.
    Steps that the player has not chosen by then are GreedyPlayer's, which takes milliseconds.
    """

    def __init__(self, session: _Session, seconds: float, seed: int) -> None:
        self._session, self._board, self._seed = session, session.board.copy(), seed
        self._deadline = time.monotonic() + seconds
        self._actions: list[int] = []
        self._wanted = True
        self.over = threading.Event()
        self._answerer = threading.Thread(target=self._answer, daemon=True)
        self._answerer.start()
        threading.Thread(target=self._think, daemon=True).start()

    def _candidates(self, board: Board) -> Iterator[int | None]:
        player, seed = self._session.player, (self._seed, board.steps_left)
        if isinstance(player, SearchPlayer):
            yield from player._deepen(board, seed)
        else:
            yield int(np.asarray(player.choose([board.copy()], seed=seed))[0])

    def _think(self) -> None:
        board, taken = self._board.copy(), list[int]()
        try:
            with self._session.player_lock:
                while board.ply == self._board.ply and not self.over.is_set():
                    now = time.monotonic()
                    due = now + 0.9 * (self._deadline - now) / board.steps_left
                    for action in self._candidates(board):
                        if action is not None:
                            board.copy().step(action)
                            self._actions = [*taken, action]
                        if self.over.is_set():
                            return
                        if len(self._actions) > len(taken) and time.monotonic() > due:
                            break
                    taken = self._actions
                    board.step(taken[-1])
        except Exception as error:
            self._session.send(f"log Error: the player failed: {error!r}")
        finally:
            self.over.set()

    def _answer(self) -> None:
        left = self._deadline - time.monotonic()
        self.over.wait(None if left > threading.TIMEOUT_MAX else left)
        self.over.set()
        board = self._board.copy()
        for action in self._actions:
            board.step(action)
        while board.ply == self._board.ply:
            board.step(GreedyPlayer().choose([board], seed=self._seed)[0])
        if self._wanted:
            self._session.send(f"bestmove {board.moves[-1]}")

    def wait(self) -> None:
        self._answerer.join()

    def cancel(self) -> None:
        self._wanted = False
        self.over.set()
        self.wait()


class _Session:
    def __init__(self, player: Player, output: TextIO, name: str, seed: Seed) -> None:
        self.player, self.player_lock = player, threading.Lock()
        self.board = Board()
        self.turn: _Turn | None = None
        self._output, self._output_lock = output, threading.Lock()
        self._name, self._seed = name, _core.seed_key(seed)
        self._clock = dict.fromkeys(_CLOCK, 0.0)
        self._began = time.monotonic()
        self._pondering = False
        self.handlers: dict[str, Callable[[str], None]] = {
            "aei": self._identify,
            "isready": lambda _: self.send("readyok"),
            "newgame": self._new_game,
            "setposition": lambda text: self._set_board(Board.parse(text)),
            "setoption": self._set_option,
            "makemove": self._make_move,
            "go": self._go,
            "stop": self._stop,
        }

    def send(self, message: str) -> None:
        with self._output_lock:
            print(" ".join(message.splitlines()), file=self._output, flush=True)

    def cancel(self) -> None:
        if self.turn is not None:
            self.turn.cancel()
        self.turn, self._pondering = None, False

    def _identify(self, _: str) -> None:
        self.send("protocol-version 1")
        self.send(f"id name {self._name}")
        self.send("id author the arimaa maintainers")
        self.send(f"id version {_core.VERSION}")
        self.send("aeiok")

    def _set_board(self, board: Board) -> None:
        self.cancel()
        self.board, self._clock["moveused"] = board, 0

    def _new_game(self, _: str) -> None:
        self._set_board(Board())
        self._clock["greserve"] = self._clock["sreserve"] = self._clock["tcreserve"]
        self._began = time.monotonic()

    def _make_move(self, move: str) -> None:
        board = self.board.copy()
        if board.in_setup and Move.parse(move).is_setup:
            # Controllers may allow a handicap, which only a recorded game can hold.
            board = Game.parse(f"{Game.from_board(board)}1{'gs'[board.to_move]} {move}").board()
        else:
            board.play(move)
        self._set_board(board)

    def _set_option(self, text: str) -> None:
        name, _, value = text.removeprefix("name").strip().partition(" value")
        if name in _CLOCK:
            try:
                self._clock[name] = max(0.0, float(value))
            except ValueError:
                self.send(f"log Warning: {name} takes a number, not {value.strip()!r}")
            if name == "tcreserve":
                self._clock["greserve"] = self._clock["sreserve"] = self._clock[name]
        elif name not in _IGNORED:
            self.send(f"log Warning: unrecognized option {name}")

    def _seconds(self) -> float:
        """How long to think, leaving a margin for the answer to arrive."""
        clock = self._clock
        limits = [clock["tcturntime"] or math.inf]
        if clock["tcmove"] or clock["tcreserve"]:
            limits.append(clock["tcmove"] + clock["gs"[self.board.to_move] + "reserve"] / 20)
        if clock["tctotal"]:
            limits.append((clock["tctotal"] - (time.monotonic() - self._began)) / 40)
        return max(0.0, 0.9 * (min(limits) - clock["moveused"]) - 0.2)

    def _think(self, seconds: float) -> None:
        self.cancel()
        if self.board.outcome():
            self.send(f"log Error: the game is over: {self.board.outcome()}")
            self.send("bestmove resign")
        else:
            self._seed = _core.seed_key((self._seed, 1))
            self.turn = _Turn(self, seconds, self._seed)

    def _go(self, text: str) -> None:
        if text == "ponder":
            self.cancel()
            self._pondering = True
        else:
            self._think(self._seconds())

    def _stop(self, _: str) -> None:
        if self._pondering:
            self._think(0)
        if self.turn is not None:
            self.turn.over.set()
            self.turn.wait()


@public
def serve_aei(player: Player, *, name: str = "arimaa", seed: Seed = None) -> int:
    """Run a player as an AEI engine on standard input and output, and return an exit status.

    It answers within the time control, and at once on `stop`. A SearchPlayer then plays the best
    that it has found, so its `simulations` is an upper limit. What the player prints goes to
    standard error. An unknown message, an illegal move or a bad position ends the session.
    """
    session = _Session(player, sys.stdout, name, seed)
    with redirect_stdout(sys.stderr):
        try:
            for line in sys.stdin:
                kind, _, rest = line.strip().partition(" ")
                if kind == "quit":
                    return 0
                if kind and kind not in session.handlers:
                    raise ValueError(f"unrecognized message {kind[:40]!r}")
                if kind:
                    session.handlers[kind](rest.strip())
            if session.turn is not None:
                session.turn.wait()
            return 0
        except ValueError as error:
            session.send(f"log Error: {error}")
            return 1
        finally:
            session.cancel()
            # Leaving Python while a network runs in another thread can abort the process.
            session.player_lock.acquire(timeout=1)
