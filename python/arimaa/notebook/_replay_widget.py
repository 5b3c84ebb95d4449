"""Stepping through a recorded game."""

from __future__ import annotations

import copy
from typing import Any

from arimaa._base import checks
from arimaa._base.imports import needing
from arimaa._core import Board
from arimaa._engine.engine import Engine
from arimaa._games.game import Game, record_of, whole_turns
from arimaa.notebook._base import BoardWidget, Button, script
from arimaa.notebook._trial import Place, Trial, TriedLines

with needing("notebook", "arimaa.notebook"):
    import traitlets

_ANSWER_NODES = 60_000


class ReplayWidget(BoardWidget):
    """Replays a game with a slider, buttons and the arrow keys.

    The down key enters a variation, and the up key leaves it. A click in the move list, or in the
    graph of an annotated game's values, goes there. "Try a move" lets you play your own from any
    position, or in place of a mistake, and it joins the list as a variation.

    Args:
        game: A `Game`, or a `Board` for its history.
        by_step: Whether to move by single steps, and not by turns.
        engine: The engine that judges and answers a move that you try. `None` is one with the
            built-in network.
        size: The width of the board in pixels.
        flipped: Whether silver is at the bottom.
        style: How the pieces are drawn: "animals" or "chess".
    """

    _esm = script("graph.js", "replay.js")
    # The title, move list and values, which are sent to the browser only when they change.
    _about: Any = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        game: Game | Board,
        *,
        by_step: bool = False,
        engine: Engine | None = None,
        size: int = 440,
        flipped: bool = False,
        style: str = "animals",
    ) -> None:
        if isinstance(game, Board):
            game = Game.from_board(whole_turns(game))
        checks.instance("game", game, Game, "a Game or a Board")
        checks.instance("engine", engine, Engine | None, "an Engine")
        game = copy.copy(game)
        self._list = TriedLines(game)
        super().__init__(size, flipped, style)
        self._about = self._list.about() | {"has_kernel": True}
        self._engine = Engine(nodes=_ANSWER_NODES) if engine is None else engine
        self._trial: Trial | None = None
        # The line that the slider moves along.
        self._line, self._game = 0, game
        # The slider's stop: a ply, and how many of its steps have been taken.
        self._stop = (0, 0)
        self._set_unit(by_step)
        self._refresh()

    @property
    def board(self) -> Board:
        """A copy of the position shown."""
        if self._trial is not None:
            return self._trial.entry.board.copy()
        ply, steps = self._stop
        board = self._game.board(ply)
        for action in board.move_to_actions(self._game.moves[ply])[:steps] if steps else ():
            board.step(action)
        return board

    def _set_unit(self, by_step: bool) -> None:
        """Lists the slider's stops: one for each turn, or with `by_step` for each step."""
        moves, playable = self._game.moves, range(*record_of(self._game).playable())
        self._by_step = by_step
        self._stops: list[tuple[int, int]] = []
        for ply, move in enumerate(moves):
            stops = len(move.steps) if by_step and ply in playable and not move.is_setup else 1
            self._stops += [(ply, steps) for steps in range(stops)]
        self._stops.append((len(moves), 0))
        if not by_step:
            self._stop = (self._stop[0], 0)

    def _go(self, place: Place) -> None:
        """Goes to a place. Before a variation's first move, that is in the line that it left."""
        self._line = self._list.owner(*place)
        self._game, self._stop = self._list.game(self._line), (place.ply, 0)
        self._set_unit(self._by_step)

    def _can_try(self, ply: int) -> bool:
        first, end = record_of(self._game).playable()
        board = self._game.board(ply)
        return first <= ply <= end and not board.in_setup and not board.outcome()

    def _mistake(self) -> str:
        """The move just shown, if it is marked as a mistake and another can take its place."""
        ply, steps = self._stop
        move = "" if steps else self._list.mistake_before(Place(self._line, ply))
        return move if move and self._can_try(ply - 1) else ""

    def _begin_trial(self, ply: int, came_from: Place, replaced: str = "") -> None:
        self._trial = None
        if self._can_try(ply):
            self._go(Place(self._line, ply))
            self._trial = Trial(Place(self._line, ply), self.board, came_from, replaced)

    def _receive(self, message: dict[str, Any]) -> None:
        here, trial = Place(self._line, self._stop[0]), self._trial
        match message:
            case {"do": "show", "index": int(index)} if 0 <= index < len(self._stops):
                (ply, steps), self._trial = self._stops[index], None
                self._go(Place(self._line, ply + bool(steps)))
                self._stop = ply, steps
            case {"do": "go", "line": int(line), "ply": int(ply)}:
                if self._list.has(Place(line, ply)):
                    self._trial = None
                    self._go(Place(line, ply))
            case {"do": "unit", "by_step": bool(by_step)}:
                self._set_unit(by_step)
            case {"do": "flip"}:
                self._flipped = not self._flipped
            case {"do": "try"} if mistake := self._mistake():
                self._begin_trial(here.ply - 1, here, mistake)
            case {"do": "try" | "reply"}:
                self._begin_trial(here.ply, here)
            case _ if trial is None:
                pass
            case {"do": "back"}:
                self._trial = None
                self._go(trial.came_from)
            case {"do": "on"} if here != trial.place and here.ply < len(self._game.moves):
                self._go(Place(here.line, here.ply + 1))
                self._begin_trial(here.ply + 1, trial.came_from)
            case _:
                self._play(trial, message)
        self._refresh()

    def _play(self, trial: Trial, message: dict[str, Any]) -> None:
        """Passes input to a trial. When that ends its turn, the turn joins the move list."""
        was_finished = trial.entry.move is not None
        trial.entry.receive(message)
        if trial.entry.move is None:
            self._go(trial.place)
        elif not was_finished:
            self._refresh(is_busy=True)
            self._go(self._list.add(trial.place, *trial.judged(self._engine)))
            self._about = self._about | self._list.about()

    def _buttons(self) -> list[Button]:
        can_try = self._can_try(self._stop[0])
        if not self._mistake():
            return [Button("try", "Try a move", "Play your own from here", can_try)]
        return [
            Button("try", "Try a move", "Play your own in place of this mistake"),
            Button("reply", "Try a reply", "Play your own answer to this mistake", can_try),
        ]

    def _refresh(self, is_busy: bool = False) -> None:
        (ply, steps), board, trial = self._stop, self.board, self._trial
        view: dict[str, Any] = self._list.words(self._line, ply + bool(steps)) | {
            "index": self._stops.index(self._stop),
            "last": len(self._stops) - 1,
            "by_step": self._by_step,
            "buttons": self._buttons(),
        }
        if trial is not None:
            is_judged = trial.entry.move is not None and not is_busy
            has_reply = is_judged and ply < len(self._game.moves)
            picture = self._picture(board, arrows=self._game.moves[ply] if has_reply else None)
            view |= trial.view(has_reply)
        else:
            picture = self._picture(
                board, outcome=None if steps else self._list.outcome_at(self._line, ply)
            )
            if steps:
                so_far = f"{view['caption'].split()[0]} {board.steps_so_far} \u2026"
                view |= {"caption": so_far, "comment": ""}
        if is_busy:
            view |= {"caption": "The engine is thinking\u2026", "comment": ""}
        self._show(picture, board, is_busy, **view)

    def _static_svg(self) -> str:
        """The final position, which says more in a still picture than the empty board does."""
        game = self._list.lines[0].game
        return self._picture(game.board(), outcome=game.outcome)
