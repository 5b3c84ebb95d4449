"""A replay's move list, with the moves that a person has tried as further variations."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple, cast

from arimaa._core import Move
from arimaa._records.branches import labelled
from arimaa._records.game import Game, annotation_at, moves_from, new_variation
from arimaa._records.move_list import MoveList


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
        # They go after the move that they replace or follow, and after its other variations.
        start = len(self._entries) if row is None else row + 1
        deeper = itertools.takewhile(lambda entry: entry["depth"] > depth, self._entries[start:])
        end = start + len(list(deeper))
        self._entries = [*self._entries[:end], *entries, *self._entries[end:]]
        return Place(entries[0]["line"], ply + 1)
