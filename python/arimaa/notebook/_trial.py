"""A person's own moves from a position of a replay, each judged and answered by the engine."""

from __future__ import annotations

from typing import Any

from arimaa._core import Board, Move
from arimaa._drawing.tables import printable
from arimaa._searchers.analysis import Analysis, verdict
from arimaa._searchers.engine import Engine
from arimaa._searchers.lines import after
from arimaa.notebook._base import Button
from arimaa.notebook._turn_entry import TurnEntry


def _judgement(own: Analysis, best: Analysis) -> str:
    text = f"{own.move}: {verdict(own)}."
    if after(best.board, best.move) == after(own.board, own.move):
        text += " That is the engine's move too."
    else:
        text += f" The engine's choice is {best.move}: {verdict(best)}."
    return f"{text} It answers {own.line[1]}." if len(own.line) > 1 else text


class Trial:
    def __init__(self, board: Board, engine: Engine) -> None:
        self._entry, self._engine = TurnEntry(board), engine
        # What the engine has said of the finished turn, and its reply.
        self._said = ""
        self._reply: Move | None = None

    @property
    def board(self) -> Board:
        return self._entry.board

    @property
    def awaits_answer(self) -> bool:
        return self._entry.move is not None and not self._said

    def receive(self, message: dict[str, Any]) -> None:
        if message.get("do") == "reply" and self._reply is not None:
            self._entry = TurnEntry(after(self.board, self._reply))
        else:
            self._entry.receive(message)
        if self._entry.move is None:
            self._said, self._reply = "", None

    def answer(self) -> None:
        start, move = self._entry.start, self._entry.move
        assert move is not None
        try:
            own, best = self._engine.analyse(start, moves=[move]), self._engine.analyse(start)
        except (Exception, KeyboardInterrupt) as error:
            self._said = printable(f"The engine failed: {error!r}")
        else:
            self._said, self._reply = _judgement(own, best), next(iter(own.line[1:]), None)

    def overlays(self) -> dict[str, Any]:
        return {"next_move": self._reply}

    def view(self) -> dict[str, Any]:
        """What takes the place of the replay's own caption and buttons."""
        entry = self._entry
        if entry.move is not None:
            caption = self._said or "The engine is thinking\u2026"
        elif outcome := self.board.outcome():
            caption = f"{str(outcome).capitalize()}."
        else:
            caption = entry.caption(f"Try a move for {self.board.to_move}.")
        buttons = [
            *entry.buttons(),
            Button("reply", "Go on", "Play the engine's answer", self._reply is not None),
            Button("back", "Back to the game", "Leave your own moves"),
        ]
        return entry.squares() | {"caption": caption, "comment": "", "buttons": buttons}
