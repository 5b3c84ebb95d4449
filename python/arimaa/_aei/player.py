"""Outside engines as players."""

from __future__ import annotations

import math
import os
import time as clocks
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from arimaa import _core
from arimaa._aei import info
from arimaa._base import checks, system
from arimaa._base.errors import ForfeitError
from arimaa._base.pickles import public
from arimaa._base.types import Color, Path, Seed
from arimaa._core import Board, Move
from arimaa._engine.analysis import Analysis
from arimaa._mcts.search import count_evaluations
from arimaa._players.clock import Clock, GameClock, TimeControl, game_clock
from arimaa._players.players import Traits, TurnPlayer

if TYPE_CHECKING:
    from arimaa._aei.process import Process

# Under a clock, `stop` is sent this share of the allowed time early, but at most so many seconds.
_STOP_MARGIN_SHARE = 0.05
_MAX_STOP_MARGIN = 0.5


def _is_swapped(board: Board) -> bool:
    """Whether an engine is told this game with the colours exchanged.

    Some engines ignore the side in `setposition`, so a game's first position must be gold's.
    """
    first = _core.Record.of(board).board(0)
    return first.to_move == Color.SILVER and not first.in_setup


def _messages(board: Board) -> tuple[str, ...]:
    """The messages that give an engine the game's finished turns."""
    first, moves = _core.Record.of(board).board(0), list(map(str, board.moves))
    start = [] if first.in_setup else [f"setposition {first.short()}"]
    if first.in_setup and first.pieces():
        moves.insert(0, " ".join(f"{piece}{square}" for square, piece in first.pieces().items()))
    return ("newgame", *start, *(f"makemove {move}" for move in moves))


def _as_told(board: Board) -> Board:
    return board.swapped() if _is_swapped(board) else board


def _option_messages(options: Mapping[str, object]) -> list[str]:
    def text(value: object) -> str:
        return f"{value:f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)

    return [f"setoption name {name} value {text(value)}" for name, value in options.items()]


def _clock_options(clock: GameClock, *, swap: bool = False) -> dict[str, object]:
    """Every option of the clock, so that nothing is left to an engine's defaults."""
    control, reserves = clock.control, clock.reserves[:: -1 if swap else 1]
    gold, silver = (int(reserve) if reserve >= 1 else round(reserve, 3) for reserve in reserves)
    return {
        "tcmove": control.move,
        "tcreserve": control.reserve,
        "tcpercent": control.percent,
        "tcmax": control.max_reserve,
        "tctotal": control.game,
        "tcturns": control.moves,
        "tcturntime": control.turn,
        "moveused": 0,
        "greserve": gold,
        "sreserve": silver,
    }


def _fixed_time(seconds: float) -> dict[str, object]:
    """The options for so many seconds a turn, with no reserve.

    `tcturntime` binds an engine that reads a reserve of 0 as unlimited. It also bounds Sharp's
    allowance for lag, which is otherwise five seconds or more, and would leave it no time.
    """
    return _clock_options(GameClock(TimeControl(seconds, percent=0, turn=seconds), (0, 0)))


@public
class AEIPlayer(TurnPlayer):
    """Any engine that speaks the Arimaa Engine Interface on its standard input and output.

    It forfeits a game, by `ForfeitError`, if it dies, moves illegally or stays silent. Its
    processes are then killed, and a new one plays the next game. Close the player, or use it in a
    `with` block.

    The protocol cannot describe a turn in progress, so one that the engine did not begin is a
    `ValueError`. The engine's warnings and errors go to the logger "arimaa".

    Args:
        command: A list of arguments, or a string to split as a shell would.
        move_time: The seconds that it gets for a turn when there is no clock, with no reserve. It
            is then told to stop.
        grace: How many seconds after any answer is due it forfeits.
        options: Options to send with `setoption`, by name.
        cwd: The folder that it runs in.
    """

    _FORMAT = 4

    # The processor time of its processes that have ended.
    _earlier_seconds = 0.0

    def __init__(
        self,
        command: str | Sequence[Path],
        *,
        move_time: float = 1.0,
        grace: float = 10.0,
        options: Mapping[str, object] | None = None,
        cwd: Path | None = None,
    ) -> None:
        if isinstance(command, str):
            command = system.split_command(command)
        self._command = checks.paths(command)
        if not self._command:
            raise ValueError("the command is empty")
        self._cwd = None if cwd is None else os.fspath(cwd)
        self._move_time = checks.real("move_time", move_time, 0.001, 1e6)
        self._grace = checks.real("grace", grace, 0.001, 1e6)
        self._settings = _option_messages({"tcmove": self._move_time, **(options or {})})
        if not all(each.isprintable() for each in self._settings):
            raise ValueError("an option's name and value must be one line of text")
        # The messages of the game that the engine is following. Empty before the handshake.
        self._sent: tuple[str, ...] = ()
        self._has_answered = False
        self._engine: Process | None = self._start()

    def _upgrade(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        for old_name in ("_plans", "_told", "_pending"):
            state.pop(old_name, None)
        return {"_has_answered": False} | state | {"_sent": ()}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_engine": None, "_sent": ()}

    def _options_without_clock(self) -> dict[str, object]:
        """The clock's options for `move_time`, except where the user gave others."""
        own = {words[2]: words[-1] for words in map(str.split, self._settings)}
        return {name: own.get(name, value) for name, value in _fixed_time(self._move_time).items()}

    def _start(self) -> Process:
        from arimaa._aei.process import Process

        self._sent = ()
        return Process(self._command, self._cwd)

    def _ready(self) -> Process:
        """The engine's process, started and past the handshake.

        If no handshake has ever succeeded, the command is wrong: an OSError, not a forfeit.
        """
        engine = self._engine = self._engine or self._start()
        if not self._sent:
            try:
                engine.ask(["aei"], "aeiok", self._grace)
                engine.ask([*self._settings, "isready"], "readyok", self._grace)
            except ForfeitError as error:
                if self._has_answered:
                    raise
                raise OSError(f"{self!r} failed to start, or does not speak AEI: {error}") from None
            self._sent, self._has_answered = ("aei",), True
        return engine

    def _traits(self) -> Traits:
        return Traits(
            searches_turns=True,
            is_external=True,
            is_single_threaded=True,
            prepare=self._prepare,
            outside_seconds=self._outside_seconds,
            abort=self._abort,
        )

    def _prepare(self, board: Board) -> None:
        with self._killing_on_error():
            self._ready()
            if board.steps_so_far is None:
                self._tell(board)

    def _tell(self, board: Board) -> None:
        """Sends the moves of this game that the engine lacks."""
        game, engine = _messages(_as_told(board)), self._ready()
        goes_on = game[: len(self._sent)] == self._sent
        if news := game[len(self._sent) if goes_on else 0 :]:
            engine.ask([*news, "isready"], "readyok", self._grace)
        self._sent = game

    def _outside_seconds(self) -> float:
        return self._earlier_seconds + (self._engine.processor_seconds() if self._engine else 0)

    def _abort(self) -> None:
        if (engine := self._engine) is not None:
            engine.kill()

    @contextmanager
    def _killing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._stop(politely=False)
            raise

    def _think(
        self,
        board: Board,
        options: Mapping[str, object],
        waits: tuple[float, float],
        nodes: float = math.inf,
    ) -> tuple[Move, dict[str, str]]:
        """Sends `go`, and returns the engine's move and its latest `info` of each kind.

        Both are in the colours of the game as it was told.
        `waits` are the seconds until `stop` and until a forfeit. `stop` is also sent at `nodes`.
        """
        self._tell(board)
        engine = self._ready()
        latest_info: dict[str, str] = {}
        engine.ask([*_option_messages(options), "isready"], "readyok", self._grace)

        def listen(kind: str, text: str) -> bool:
            latest_info.update(info.facts(kind, text))
            return info.number(latest_info.get("nodes", "")) >= nodes

        move = engine.ask(["go"], "bestmove", waits[1], waits[0], listen)
        if move.lower() == "resign":
            raise ForfeitError("the engine resigned" + " after an error" * ("error" in latest_info))
        try:
            return _as_told(board).copy().play(move), latest_info
        except ValueError as error:
            raise ForfeitError(f"illegal move: {error}") from None

    def _turn(self, board: Board, clock: Clock | None, seed: Seed) -> list[int]:
        if board.steps_so_far is not None:
            raise ValueError(f"{self!r} cannot finish a turn in progress; start between two turns")
        if clock is None or (allowed := clock.remaining) == math.inf:
            options, hurry = self._options_without_clock(), self._move_time
        else:
            options = _clock_options(game_clock(clock), swap=_is_swapped(board))
            hurry = allowed - min(_STOP_MARGIN_SHARE * allowed, _MAX_STOP_MARGIN)
        with self._killing_on_error():
            move, latest_info = self._think(board, options, (hurry, hurry + self._grace))
        if (nodes := info.number(latest_info.get("nodes", ""))) > 0:
            count_evaluations(int(nodes))
        return _as_told(board).move_to_actions(move)

    def analyse(
        self, board: Board, time: float | None = None, nodes: int | None = None, lines: int = 1
    ) -> Analysis:
        """What the engine's `info` messages, or Sharp's log, say of a position.

        Without a score from the engine, the result's `value` is NaN.

        Args:
            board: A position at the start of a turn.
            time: The engine is stopped after so many seconds. `None` is `move_time`.
            nodes: The engine is also stopped once it reports so many nodes.
            lines: It is taken as by `Engine.analyse`, but the protocol gives one line whatever it
                is.
        """
        _core.game_keys([board])  # raises for anything but a Board of an unfinished game
        if board.steps_so_far is not None:
            raise ValueError("an AEI engine cannot analyse a turn in progress")
        checks.count("lines", lines, 1)
        seconds = self._move_time if time is None else checks.real("time", time, 0.001, 1e6)
        most = math.inf if nodes is None else checks.count("nodes", nodes, 1)
        with self._killing_on_error():
            self._tell(board)
            began = clocks.monotonic()
            options = self._options_without_clock() if time is None else _fixed_time(seconds)
            best, latest_info = self._think(board, options, (seconds, seconds + self._grace), most)
            taken = clocks.monotonic() - began
        found = info.analysis(_as_told(board), best, latest_info, taken)
        line = tuple(map(_core.swapped_move, found.line)) if _is_swapped(board) else found.line
        return replace(found, board=board.copy(), line=line)

    def _stop(self, *, politely: bool) -> None:
        engine, self._engine = self._engine, None
        if engine is not None:
            self._earlier_seconds += engine.processor_seconds()
            engine.close(politely=politely)

    def close(self) -> None:
        """End the engine's processes."""
        super().close()
        self._stop(politely=True)

    def __repr__(self) -> str:
        """Names the program, and Python's script or module. Any other argument may be a secret."""
        words = [os.path.basename(word) for word in self._command]
        program, first, *_ = *words, ""
        is_python = program.startswith(("python", "pypy"))
        shown = 1 + is_python * (2 if first == "-m" else first.endswith(".py"))
        return f"AEIPlayer({' '.join(words[:shown])!r})"
