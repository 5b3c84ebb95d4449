"""Outside engines as players."""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import ForfeitError
from arimaa._base.public import public
from arimaa._base.types import Array, Path, Seed
from arimaa._core import Board
from arimaa._play.players import Closing, GreedyPlayer

if TYPE_CHECKING:
    from arimaa._aei.process import Engine


# A game's finished turns and the steps since; and a turn's moments, each with its action.
_Moment = tuple[tuple[str, ...], str]
_Plan = list[tuple[_Moment, int]]


def _messages(board: Board) -> tuple[str, ...]:
    """What tells an engine of the game's finished turns."""
    record = _core.Record.of(board)
    start = [f"setposition {record.board(0).short()}"] if record.start() else []
    return ("newgame", *start, *(f"makemove {move}" for move in board.moves))


@public
class AEIPlayer(Closing):
    """Any engine that speaks the Arimaa Engine Interface on its standard input and output.

    `command` is a list of arguments, or a string to split as a shell would; it runs in `cwd`.
    `options` are sent with `setoption`. The engine is given `move_time` seconds a turn and is then
    told to stop. It forfeits the game, by ForfeitError, if it dies, moves illegally, or is still
    silent `grace` seconds after any answer is due. Its processes are then killed, and a new one
    plays the next game. Close the player, or use it in a `with` block.

    The protocol cannot describe a turn in progress, so one that the engine did not begin is
    finished by GreedyPlayer.
    """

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
            posix = os.name != "nt"
            command = [
                word if posix else word.strip('"') for word in shlex.split(command, posix=posix)
            ]
        self._command = checks.paths(command)
        if not self._command:
            raise ValueError("the command is empty")
        self._cwd = None if cwd is None else os.fspath(cwd)
        self._move_time = checks.real("move_time", move_time, 0.001, 1e6)
        self._grace = checks.real("grace", grace, 0.001, 1e6)
        settings = {"tcmove": math.ceil(move_time), **(options or {})}
        self._settings = [
            f"setoption name {name} value {value}" for name, value in settings.items()
        ]
        if not all(line.isprintable() for line in self._settings):
            raise ValueError("an option's name and value must be one line of text")
        # What is left of each answered turn, under the moment that it has reached. Equal boards
        # have a plan each, or their games would all be the same.
        self._plans: dict[_Moment, list[_Plan]] = {}
        self._told: tuple[str, ...] = ()
        self._engine: Engine | None = self._start()

    def _start(self) -> Engine:
        from arimaa._aei.process import Engine

        self._told = ()
        return Engine(self._command, self._cwd)

    def _best_move(self, game: tuple[str, ...]) -> str:
        engine = self._engine = self._engine or self._start()
        if not self._told:
            engine.ask(["aei"], "aeiok", self._grace)
            engine.ask([*self._settings, "isready"], "readyok", self._grace)
        goes_on = len(self._told) > 1 and game[: len(self._told)] == self._told
        engine.ask([*game[len(self._told) if goes_on else 0 :], "isready"], "readyok", self._grace)
        self._told = game
        return engine.ask(["go"], "bestmove", self._move_time + self._grace, self._move_time)

    def _plan(self, board: Board, game: tuple[str, ...]) -> _Plan:
        move = self._best_move(game)
        try:
            actions = board.move_to_actions(move)
        except ValueError as error:
            resigned = move.lower() == "resign"
            raise ForfeitError(
                "the engine resigned" if resigned else f"illegal move: {error}"
            ) from None
        board, plan = board.copy(), []
        for action in actions:
            plan.append(((game, str(board.steps_so_far)), action))
            board.step(action)
        return plan

    def choose(self, boards: Sequence[Board], *, seed: Seed = None) -> Array:
        """An action for each board. The engine thinks once a turn, on one board at a time."""
        # This checks the boards; every action is replaced below.
        actions = _core.random_actions(boards, 0)
        taken: list[_Plan] = []
        try:
            for index, board in enumerate(boards):
                moment = _messages(board), str(board.steps_so_far)
                if waiting := self._plans.pop(moment, None):
                    taken.append(waiting.pop(0))
                    self._keep(waiting)
                elif board.steps_so_far is None:
                    taken.append(self._plan(board, moment[0]))
                else:
                    taken.append([(moment, GreedyPlayer().choose([board], seed=seed)[0])])
                actions[index] = taken[-1][0][1]
        except BaseException as error:
            self._keep(taken)
            self._stop(politely=False)
            if isinstance(error, ForfeitError):
                raise ForfeitError(error.reason, len(taken)) from None
            raise
        self._keep([plan[1:] for plan in taken])
        return actions

    def _keep(self, plans: list[_Plan]) -> None:
        for plan in filter(None, plans):
            self._plans.setdefault(plan[0][0], []).append(plan)

    def _stop(self, *, politely: bool) -> None:
        engine, self._engine = self._engine, None
        if engine is not None:
            engine.close(politely=politely)

    def close(self) -> None:
        """End the engine's processes."""
        self._plans.clear()
        self._stop(politely=True)

    def __repr__(self) -> str:
        return (
            f"AEIPlayer({shlex.join([os.path.basename(self._command[0]), *self._command[1:]])!r})"
        )
