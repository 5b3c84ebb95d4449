"""A person's own turn from a position of a replay, which the engine judges and answers."""

from __future__ import annotations

from typing import Any

from arimaa._core import Board, Move
from arimaa._drawing.tables import printable
from arimaa._searchers.analysis import Analysis, verdict
from arimaa._searchers.engine import Engine
from arimaa._searchers.lines import after
from arimaa.notebook._base import Button
from arimaa.notebook._tried_lines import Place
from arimaa.notebook._turn_entry import TurnEntry


def _judgement(own: Analysis, best: Analysis) -> str:
    """The person's move with its reply, and then the engine's own move, on a line of its own."""
    text = f"After your move: {verdict(own)}."
    if len(own.line) > 1:
        text += f" {str(own.board.to_move.opponent).title()} answers it with {own.line[1]}."
    if after(best.board, best.move) == after(own.board, own.move):
        return f"{text}\nYour move is the engine's too."
    return f"{text}\nIn its place the engine would play {best.move}: {verdict(best)}."


class Trial:
    def __init__(self, place: Place, board: Board, came_from: Place, replaced: str = "") -> None:
        """`came_from` is where "Back to the game" leads. `replaced` is a mistake to improve on."""
        self.place, self.came_from, self.entry = place, came_from, TurnEntry(board)
        self._prompt = (
            f"Find a better move for {board.to_move} than {replaced}."
            if replaced
            else f"Try a move for {board.to_move}."
        )

    def judged(self, engine: Engine) -> tuple[tuple[Move, ...], str]:
        """The finished turn with the engine's reply, and what the engine says of that turn."""
        start, move = self.entry.start, self.entry.move
        assert move is not None
        try:
            own, best = engine.analyse(start, moves=[move]), engine.analyse(start)
        except (Exception, KeyboardInterrupt) as error:
            return (move,), printable(f"The engine failed: {error!r}")
        return (move, *own.line[1:2]), _judgement(own, best)

    def view(self, has_reply: bool) -> dict[str, Any]:
        """What takes the place of the replay's buttons, and until the turn ends, of its caption."""
        entry = self.entry
        buttons = [
            *entry.buttons(),
            Button("on", "Go on", "Play the engine's answer, and try your next move", has_reply),
            Button("back", "Back to the game", "Finished turns stay in the move list"),
        ]
        if entry.move is not None:
            return {"buttons": buttons}
        return entry.view(self._prompt) | {"comment": "", "buttons": buttons}
