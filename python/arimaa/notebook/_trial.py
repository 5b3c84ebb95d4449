"""A person's own turns in a replay, which the engine judges and the move list gains."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

from arimaa._core import Board, Move
from arimaa._drawing.tables import printable
from arimaa._engine.analysis import Analysis, verdict
from arimaa._engine.engine import Engine
from arimaa._formats.plies import after, labelled
from arimaa._games.game import Game, annotation_at, moves_from, new_variation
from arimaa._games.move_list import MoveList
from arimaa.notebook._base import Button
from arimaa.notebook._turn_entry import TurnEntry


class Place(NamedTuple):
    """The position after so many moves of a line."""

    line: int
    ply: int


class TriedLines(MoveList):
    """A line keeps its number as others are added."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._recorded = len(self.lines)

    def game(self, line: int) -> Game:
        return cast(Game, self.lines[line].game)

    def has(self, place: Place) -> bool:
        line, ply = place
        return 0 <= line < len(self.lines) and 0 <= ply <= len(self.game(line).moves)

    def _row(self, place: Place) -> int | None:
        """The index among the entries of the move that leads to this place."""
        places = ((entry.get("line"), entry.get("ply")) for entry in self._entries)
        return next((row for row, each in enumerate(places) if each == place), None)

    def mistake_before(self, place: Place) -> str:
        """The move that leads to this place, if its mark begins with a question mark."""
        if (row := self._row(place)) is None or not self._entries[row]["mark"].startswith("?"):
            return ""
        return str(self._entries[row]["move"])

    def add(self, place: Place, moves: Sequence[Move], comment: str) -> Place:
        """Lists moves that were tried here, and returns the place after the first of them.

        They lengthen a line that was tried before, if they begin at its end.
        """
        line, ply = place
        game = self.game(line)
        texts = list(labelled(game.board(ply), moves))
        for number, other in enumerate(self.lines[self._recorded :], self._recorded):
            is_here = (other.parent, other.first) == place
            if is_here and moves_from(self.game(number), ply)[: len(texts)] == texts:
                return Place(number, ply + 1)
        tried = new_variation(game, ply, texts)
        annotation_at(tried, ply).comment = comment

        row = self._row(Place(line, min(ply + 1, len(game.moves))))
        depth = 0 if row is None else self._entries[row]["depth"]
        entries = list(self._walk(tried, ply, line, depth + 1))
        if line >= self._recorded and ply == len(game.moves):
            own = self.lines[line]
            self.lines[line] = own._replace(game=tried, notes=own.notes + self.lines.pop().notes)
            entries = [each | {"depth": depth, "line": line, "opens": False} for each in entries]
        # New entries go after the move that they replace or follow, and its other variations.
        start = len(self._entries) if row is None else row + 1
        deeper = itertools.takewhile(lambda entry: entry["depth"] > depth, self._entries[start:])
        end = start + len(list(deeper))
        self._entries = [*self._entries[:end], *entries, *self._entries[end:]]
        return Place(entries[0]["line"], ply + 1)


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
