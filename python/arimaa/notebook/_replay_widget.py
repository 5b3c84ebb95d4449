"""Stepping through a recorded game."""

from __future__ import annotations

import copy
from typing import Any

from arimaa._base.extras import needing
from arimaa._base.types import Color
from arimaa._core import Board
from arimaa._records import tagging
from arimaa._records.game import Game, record_of, whole_turns
from arimaa.notebook._base import BoardWidget, printable, script
from arimaa.notebook._move_list import MoveList, shown_comment, shown_mark

with needing("notebook", "arimaa.notebook"):
    import traitlets


class ReplayWidget(BoardWidget):
    """Replays a Game, or a Board's history, with a slider, buttons and the arrow keys.

    It moves by turns, or with `by_step` by single steps. A click in the move list, or in the graph
    of an annotated game's values, goes there. `board` is the position shown. The other arguments
    are as for `Board.svg`.
    """

    _esm = script("replay.js")
    # The title, move list and values, which are sent to the browser only once.
    _about: Any = traitlets.Dict().tag(sync=True)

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
        game = copy.copy(game)
        self._list = MoveList(game)
        super().__init__(size, flipped, style)
        players = [str(tagging.Seat.of(game.tags, side)) for side in Color]
        title = " \u2014 ".join(f"{str(side).title()}: {players[side] or '?'}" for side in Color)
        self._about = {
            "title": printable(title) if any(players) else "",
            "entries": self._list.entries,
            "values": [None, *(note.value for note in game.annotations)],
            "marks": ["", *(shown_mark(note.mark) for note in game.annotations)],
        }
        # The line that the slider moves along.
        self._line, self._game = 0, game
        # The slider's stop: a ply, and how many of its steps have been taken.
        self._stop = (0, 0)
        self._set_unit(by_step)
        self._refresh()

    @property
    def board(self) -> Board:
        """A copy of the position shown."""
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

    def _receive(self, message: dict[str, Any]) -> None:
        lines = self._list.lines
        match message:
            case {"do": "show", "index": int(index)} if 0 <= index < len(self._stops):
                self._stop = self._stops[index]
            case {"do": "go", "line": int(line), "ply": int(ply)} if 0 <= line < len(lines):
                game = lines[line][0]
                if 0 <= ply <= len(game.moves):
                    self._line, self._game = line, game
                    self._stop = ply, 0
                    self._set_unit(self._by_step)
            case {"do": "unit", "by_step": bool(by_step)}:
                self._set_unit(by_step)
            case {"do": "flip"}:
                self._flipped = not self._flipped
        self._refresh(message.get("serial", 0))

    def _refresh(self, serial: int = 0) -> None:
        ply, steps = self._stop
        game, board = self._game, self.board
        # The ply of the move that the caption describes, or -1 at the start.
        shown = ply if steps else ply - 1
        caption = record_of(game).text(shown, shown + 1).strip() if shown >= 0 else "Start"
        line = self._list.owner(self._line, shown + 1)
        owner, outcome = self._list.lines[line][0], None
        comment = owner.comment if shown < 0 else ""
        if steps:
            caption = f"{caption.split()[0]} {board.steps_so_far} \u2026"
        elif shown >= 0:
            note = owner.annotations[shown]
            comment = note.comment
            caption = f"{caption} {shown_mark(note.mark)}".strip()
            caption += "" if note.value is None else f" ({note.value:+.2f} for gold)"
        if not steps and ply == len(game.moves) and (outcome := game.outcome):
            caption += f" \u2014 {outcome}"
        self._show(
            self._picture(board, outcome=outcome),
            [*game.moves[:ply], board.steps_so_far],
            comment=shown_comment(comment),
            line=line,
            ply=shown + 1,
            caption=caption,
            index=self._stops.index(self._stop),
            last=len(self._stops) - 1,
            by_step=self._by_step,
            serial=serial,
        )

    def _static_svg(self) -> str:
        """The final position, which says more in a still picture than the empty board does."""
        game = self._list.lines[0][0]
        return self._picture(game.board(), outcome=game.outcome)
