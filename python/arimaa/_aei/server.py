"""A player as an engine that speaks the Arimaa Engine Interface."""

from __future__ import annotations

import functools
import math
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import TextIO

from arimaa import _core
from arimaa._aei import info
from arimaa._aei.move_search import GoRequest, MoveSearch
from arimaa._base.pickles import public
from arimaa._base.system import is_closed_pipe
from arimaa._base.types import Seed
from arimaa._core import Board, Move
from arimaa._engine.engine import Engine, searcher_of
from arimaa._engine.turn_search import TurnSearcher, checked_memory
from arimaa._games.game import Game
from arimaa._mcts.options import changed_params
from arimaa._players.clock import GameClock, TimeControl, start_turn
from arimaa._players.players import Player

_TIME_CONTROL = ("tcmove", "tcreserve", "tctotal", "tcturntime")
_LIMITS = (*_TIME_CONTROL, "depth")
# The options that `newgame` resets. Each new position also resets the last two.
_GAME_STATE = ("greserve", "sreserve", "moveused", "lastmoveused")
# The options that only an Engine takes, besides its search parameters.
_ENGINE_OPTIONS = ("threads", "hash", "depth", "multipv", "infinite")
# What earlier versions of the protocol called some options.
_OLD_NAMES = {
    **{"wreserve": "greserve", "breserve": "sreserve", "wused": "gused", "bused": "sused"},
    **{"tcmoveused": "moveused", "tclastmoveused": "lastmoveused"},
}
_IGNORED = (
    *("tcpercent", "tcmax", "tcturns", "tcsetup", "gused", "sused"),
    *("opponent", "opponent_rating", "rating", "rated", "event"),
)
# The seconds that a search may go on after the input closes, which in a shell pipeline is at once.
_AFTER_INPUT = 1.0
_MAX_LINES = 256


class _Session:
    """The engine's side of the protocol. `handlers` has a function for each kind of message."""

    def __init__(self, load: Callable[[], Player], output: TextIO, name: str, seed: Seed) -> None:
        self._load, self.player_lock = functools.cache(load), threading.Lock()
        self._board = Board()
        self._search: MoveSearch | None = None
        self._output, self._output_lock = output, threading.Lock()
        self._name, self._seed = name, _core.seed_key(seed)
        self._options = dict.fromkeys([*_TIME_CONTROL, *_ENGINE_OPTIONS], 0.0)
        self._game_state: dict[str, float] = {}
        # When the game's clock started. A controller may wait for an opponent after `newgame`.
        self._began = math.inf
        # The engine's memory before any `hash` option, which a hash of 0 restores.
        self._own_memory: float | None = None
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
            "chat": lambda _: None,
        }

    def player(self) -> Player:
        try:
            return self._load()
        except Exception as error:
            self.send(f"log Error: the player failed to load: {error!r}")
            raise

    def send(self, message: str) -> None:
        encoding = getattr(self._output, "encoding", None) or "utf-8"
        text = " ".join(message.splitlines()).encode(encoding, "backslashreplace").decode(encoding)
        try:
            with self._output_lock:
                print(text, file=self._output, flush=True)
        except OSError as error:
            if not is_closed_pipe(error):
                raise

    def cancel(self) -> None:
        if self._search is not None:
            self._search.cancel()
        self._search, self._pondering = None, False

    def finish(self) -> None:
        """At the end of the input, lets a search in progress send its move."""
        if self._search is not None and not self._pondering:
            self._search.stop(_AFTER_INPUT, wait=None)

    def _identify(self, _: str) -> None:
        self.send("protocol-version 1")
        self.send(f"id name {self._name}")
        self.send("id author the arimaa maintainers")
        self.send(f"id version {_core.VERSION}")
        self.send("aeiok")

    def _set_board(self, board: Board) -> None:
        self.cancel()
        self._board = board
        for name in ("moveused", "lastmoveused"):
            self._game_state.pop(name, None)

    def _new_game(self, _: str) -> None:
        self._set_board(Board())
        self._game_state, self._began = {}, math.inf

    def _make_move(self, move: str) -> None:
        board = self._board.copy()
        if move.lower() in ("resign", "resigns", "lost"):
            pass
        elif move.lower() == "takeback":
            with suppress(IndexError):
                board.undo()
        elif board.in_setup and Move.parse(move).is_setup:
            # Controllers may allow a handicap, which only a recorded game can hold.
            board = Game.parse(f"{Game.from_board(board)}1{'gs'[board.to_move]} {move}").board()
        else:
            board.play(move)
        self._set_board(board)
        self._began = min(self._began, time.monotonic())

    def _set_option(self, text: str) -> None:
        words = re.split(r"\s+value\b", re.sub(r"^name\s*", "", text), maxsplit=1)
        name = _OLD_NAMES.get(words[0], words[0])
        value = words[1].strip() if len(words) > 1 else ""
        player = self.player()
        try:
            if name in _TIME_CONTROL:
                self._options[name] = max(0.0, float(value))
            elif name in _GAME_STATE:
                self._game_state[name] = max(0.0, float(value))
            elif isinstance(player, Engine) and name in _ENGINE_OPTIONS:
                number = {"true": 1, "false": 0}.get(value.lower(), value)
                self._set_engine_option(searcher_of(player), name, max(0.0, float(number)))
            elif isinstance(player, Engine) and name in player.params:
                searcher = searcher_of(player)
                searcher.params = changed_params(searcher.params | {name: float(value)})
                searcher.forget()
            elif name not in _IGNORED:
                self.send(f"log Warning: unrecognized option {name}")
        except (ValueError, OverflowError) as error:
            self.send(f"log Warning: {name} cannot be {value!r}: {error}")

    def _set_engine_option(self, searcher: TurnSearcher, name: str, number: float) -> None:
        if name == "threads":
            threads = int(number) or _core.count_threads(None)
            searcher.options = replace(searcher.options, threads=threads)
        elif name == "hash":
            self._own_memory = self._own_memory or searcher.memory
            searcher.memory = checked_memory(number or self._own_memory)
        self._options[name] = number

    def _clock(self) -> GameClock:
        """The clock as a search for a move starts. The game's time runs from now at the latest."""
        given, state, now = self._options, self._game_state, time.monotonic()
        control = TimeControl(
            given["tcmove"], given["tcreserve"], game=given["tctotal"], turn=given["tcturntime"]
        )
        gold, silver = (state.get(name, control.reserve) for name in ("greserve", "sreserve"))
        used = state.get("moveused", 0)
        self._began = min(self._began, now - used - state.get("lastmoveused", 0))
        return GameClock(control, (gold, silver), now - self._began, used)

    def _think(self, *, is_endless: bool = False) -> None:
        self.cancel()
        if self._board.outcome():
            self.send(f"log Error: the game is over: {self._board.outcome()}")
            return self.send("bestmove resign")
        self._seed = _core.seed_key((self._seed, 1))
        lines = max(1, int(min(self._options["multipv"], _MAX_LINES)))
        depth = 0 if is_endless else self._options["depth"]
        nodes = info.nodes_for(depth) if depth else None
        game = GameClock(TimeControl(), (0, 0)) if is_endless else self._clock()
        clock = start_turn(game, self._board.to_move)
        request = GoRequest(self._board.copy(), self._seed, clock, nodes, is_endless, lines)
        self._search = MoveSearch(self.player(), self.player_lock, self.send, request)

    def _go(self, text: str) -> None:
        if self._search is not None and self._search.owes_a_move:
            self.send("log Error: go came during a search, which is abandoned")
        is_engine = isinstance(self.player(), Engine)
        if text != "ponder":
            is_limited = self._board.in_setup or any(map(self._options.get, _LIMITS))
            is_endless = text == "infinite" or (self._options["infinite"] > 0 and not is_limited)
            return self._think(is_endless=is_engine and is_endless)
        self.cancel()
        if is_engine and not self._board.outcome():
            self._think(is_endless=True)
        self._pondering = True

    def _stop(self, _: str) -> None:
        if self._pondering and self._search is None:
            self._think()
        if self._search is not None:
            self._search.stop()


def _messages() -> Iterator[list[str]]:
    """Each message of the input as [kind, rest]. Bad bytes, as in a player's name, are replaced."""
    for read in getattr(sys.stdin, "buffer", sys.stdin):
        text = read.decode(errors="replace") if isinstance(read, bytes) else read
        if words := text.strip().removeprefix("\ufeff").split(None, 1):
            yield [*words, ""][:2]


def serve(load: Callable[[], Player], name: str, seed: Seed) -> int:
    """Runs a session on standard input and output, and returns an exit status.

    The player is loaded only after `aeiok`, because a controller waits just seconds for that.
    """
    session = _Session(load, sys.stdout, name, seed)
    with redirect_stdout(sys.stderr):
        try:
            for kind, rest in _messages():
                if kind == "quit":
                    return 0
                if kind != "aei":
                    session.player()
                try:
                    if kind not in session.handlers:
                        raise ValueError(f"unrecognized message {kind[:40]!r}")
                    session.handlers[kind](rest)
                except ValueError as error:
                    session.send(f"log Error: {error}")
                    return 1
                session.player()
            session.player()
            session.finish()
            return 0
        finally:
            session.cancel()
            # Leaving Python while a network runs in another thread can abort the process.
            session.player_lock.acquire(timeout=1)


@public
def serve_aei(player: Player, *, name: str = "arimaa", seed: Seed = None) -> int:
    """Run a player as an AEI engine on standard input and output.

    The built-in players keep to the time control, and answer at once on `stop`. A player of your
    own is never interrupted: its `play` gets a `Clock`, whose `budget` drops to 0 on `stop`. An
    `Engine` also ponders, sends `info` messages, and takes its `params` by `setoption`.

    If the player raises or moves illegally, the engine resigns. The traceback, and what the player
    prints, go to standard error.

    Args:
        player: Any player.
        name: What the engine calls itself.
        seed: An integer, or a tuple of integers, that decides all that is random. `None` draws one.

    Returns:
        An exit status. It is 1 if an unknown message, an illegal move or a bad position ended the
            session, and otherwise 0.
    """
    return serve(lambda: player, name, seed)
