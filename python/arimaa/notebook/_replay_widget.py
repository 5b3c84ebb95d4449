"""Stepping through a recorded game."""

from __future__ import annotations

import copy
from typing import Any, cast

from arimaa._base.extras import needing
from arimaa._core import Board
from arimaa._records.game import Game, record_of, whole_turns
from arimaa._records.move_list import MoveList
from arimaa._searchers.engine import Engine
from arimaa.notebook._base import BoardWidget, Button, script
from arimaa.notebook._trial import Trial

with needing("notebook", "arimaa.notebook"):
    import traitlets

_ANSWER_NODES = 60_000


class ReplayWidget(BoardWidget):
    """Replays a Game, or a Board's history, with a slider, buttons and the arrow keys.

    It moves by turns, or with `by_step` by single steps. A click in the move list, or in the graph
    of an annotated game's values, goes there. "Try a move" lets you play your own from any
    position, which `engine` then judges and answers. `board` is the position shown. The other
    arguments are as for `Board.svg`.
    """

    _esm = script("replay.js")
    # The title, move list and values, which are sent to the browser only once.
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
        if not isinstance(game, Game):
            raise TypeError(f"game must be a Game or a Board, not {type(game).__name__}")
        if not isinstance(engine, Engine | None):
            raise TypeError(f"engine must be an Engine, not {type(engine).__name__}")
        game = copy.copy(game)
        self._list = MoveList(game)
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
            return self._trial.board.copy()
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

    def _can_try(self) -> bool:
        """Whether the position before the move that is under way, or next, can be played from."""
        first, end = record_of(self._game).playable()
        board = self._game.board(self._stop[0])
        return first <= self._stop[0] <= end and not board.in_setup and not board.outcome()

    def _receive(self, message: dict[str, Any]) -> None:
        lines = self._list.lines
        match message:
            case {"do": "show", "index": int(index)} if 0 <= index < len(self._stops):
                self._stop, self._trial = self._stops[index], None
            case {"do": "go", "line": int(line), "ply": int(ply)} if 0 <= line < len(lines):
                game = cast(Game, lines[line].game)
                if 0 <= ply <= len(game.moves):
                    self._line, self._game = line, game
                    self._stop, self._trial = (ply, 0), None
                    self._set_unit(self._by_step)
            case {"do": "unit", "by_step": bool(by_step)}:
                self._set_unit(by_step)
            case {"do": "flip"}:
                self._flipped = not self._flipped
            case {"do": "try"} if self._can_try():
                self._stop = self._stop[0], 0
                self._trial = Trial(self._game.board(self._stop[0]), self._engine)
            case {"do": "back"}:
                self._trial = None
            case _ if self._trial is not None:
                self._trial.receive(message)
                if self._trial.awaits_answer:
                    self._refresh()
                    self._trial.answer()
        self._refresh(message.get("serial", 0))

    def _refresh(self, serial: int = 0) -> None:
        (ply, steps), board = self._stop, self.board
        view: dict[str, Any] = self._list.words(self._line, ply + bool(steps)) | {
            "index": self._stops.index(self._stop),
            "last": len(self._stops) - 1,
            "by_step": self._by_step,
            "serial": serial,
            "buttons": [Button("try", "Try a move", "Play your own from here", self._can_try())],
        }
        if self._trial is not None:
            picture = self._picture(board, **self._trial.overlays())
            view |= self._trial.view()
        else:
            picture = self._picture(
                board, outcome=None if steps else self._list.outcome_at(self._line, ply)
            )
            if steps:
                so_far = f"{view['caption'].split()[0]} {board.steps_so_far} \u2026"
                view |= {"caption": so_far, "comment": ""}
        played = self._game.moves[:ply] if self._trial is None else board.moves
        self._show(picture, [*played, board.steps_so_far], **view)

    def _static_svg(self) -> str:
        """The final position, which says more in a still picture than the empty board does."""
        game = self._list.lines[0].game
        return self._picture(game.board(), outcome=game.outcome)
