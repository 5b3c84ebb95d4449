"""Stepping through a recorded game."""

from __future__ import annotations

from typing import Any

from arimaa._core import Board
from arimaa._records import tagging
from arimaa._records.game import Game, whole_turns
from arimaa.notebook._base import BoardWidget, script


class ReplayWidget(BoardWidget):
    """Replays a Game, or a Board's history, with a slider, buttons and the arrow keys.

    It moves by turns, or with `by_step` by single steps. `board` is the position shown. The other
    arguments are as for `Board.svg`.
    """

    _esm = script("replay.js")

    def __init__(
        self,
        game: Game | Board,
        *,
        by_step: bool = False,
        size: int = 440,
        flipped: bool = False,
        style: str = "animals",
    ) -> None:
        if isinstance(game, Board):
            game = Game.from_board(whole_turns(game))
        if not isinstance(game, Game):
            raise TypeError(f"game must be a Game or a Board, not {type(game).__name__}")
        super().__init__(size, flipped, style)
        self._game = game
        # A moment is a ply, and how many steps of it have been taken.
        self._moment = (0, 0)
        self._set_unit(by_step)
        self._refresh()

    @property
    def board(self) -> Board:
        """A copy of the position shown."""
        ply, steps = self._moment
        board = self._game.board(ply)
        for action in board.move_to_actions(self._game.moves[ply])[:steps] if steps else ():
            board.step(action)
        return board

    def _set_unit(self, by_step: bool) -> None:
        moves, playable = self._game.moves, range(*self._game._record.playable())
        self._by_step, self._moments = by_step, []
        for ply, move in enumerate(moves):
            stops = len(move.steps) if by_step and ply in playable and not move.is_setup else 1
            self._moments += [(ply, steps) for steps in range(stops)]
        self._moments.append((len(moves), 0))
        if not by_step:
            self._moment = (self._moment[0], 0)

    def _receive(self, message: dict[str, Any]) -> None:
        match message:
            case {"do": "show", "index": int(index)} if 0 <= index < len(self._moments):
                self._moment = self._moments[index]
            case {"do": "unit", "by_step": bool(by_step)}:
                self._set_unit(by_step)
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._refresh(message.get("serial", 0))

    def _refresh(self, serial: int = 0) -> None:
        (ply, steps), game, board = self._moment, self._game, self.board
        shown = ply if steps else ply - 1
        caption = game._record.text(shown, shown + 1).strip() if shown >= 0 else "Start"
        if steps:
            caption = f"{caption.split()[0]} {board.steps_so_far} \u2026"
        elif ply == len(game.moves) and game.outcome:
            caption += f" \u2014 {game.outcome}"
        names = (
            tagging.find(game.tags, "white", "wusername"),
            tagging.find(game.tags, "black", "busername"),
        )
        title = " against ".join(name[:60] or "?" for name in names) if any(names) else ""
        self._show(
            board,
            title=title.encode(errors="replace").decode(),
            caption=caption,
            index=self._moments.index(self._moment),
            last=len(self._moments) - 1,
            by_step=self._by_step,
            serial=serial,
        )
