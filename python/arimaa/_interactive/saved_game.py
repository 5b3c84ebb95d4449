"""A person's game against a level of the engine, kept in a PGN file from which it can go on."""

from __future__ import annotations

import datetime
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from arimaa._base.files import check_ending, write_whole
from arimaa._base.types import Color, Outcome, Termination
from arimaa._core import Board
from arimaa._engine.engine import Engine
from arimaa._formats import tagging
from arimaa._games.game import Game
from arimaa._interactive.session import DEFAULT_LEVEL, PlaySession

_EVENT = "arimaa play"
_DEFAULT_NAME = "arimaa-game.pgn"
# No file that we write is longer.
_MAX_BYTES = 2**22


class Terms(NamedTuple):
    """What is fixed for a whole game. None leaves it to the saved game, or else to the default."""

    color: Color | None = None
    handicap: str | None = None
    seed: int | None = None


def _shown(term: object) -> str:
    return "none" if term in (None, "") else str(term)


def _names(path: str) -> Iterator[str]:
    """A file's name and its numbered variants, such as game.pgn, game-2.pgn and game-3.pgn."""
    stem, ending = os.path.splitext(path)
    return itertools.chain([path], (f"{stem}-{number}{ending}" for number in itertools.count(2)))


def _free_name(path: str) -> str:
    return next(name for name in _names(path) if not os.path.lexists(name))


def _content(path: str) -> bytes:
    """The start of a file, which is empty if there is none."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read(_MAX_BYTES)
    return b""


class SavedGame:
    """A session with its file. It replaces the file only while that holds what it last wrote."""

    def __init__(self, path: str, terms: Terms) -> None:
        self.path = path
        color, handicap = terms.color or Color.GOLD, terms.handicap or ""
        self.terms = Terms(color, handicap, terms.seed)
        self.level = DEFAULT_LEVEL
        self.session = PlaySession(Engine(level=self.level), Board(), color, terms.seed, handicap)
        self.has_resigned = False
        self._date = f"{datetime.date.today():%Y.%m.%d}"
        self._written = b""

    @staticmethod
    def _read(path: str) -> SavedGame | None:
        """The game in a file, if we would write just that, so that replacing it loses nothing."""
        with suppress(ValueError, KeyError, IsADirectoryError):
            content = _content(path)
            text = content.decode("utf-8-sig")
            game = Game.parse(text)
            tags = game.tags
            color = Color.GOLD if tags["WhiteType"] == "human" else Color.SILVER
            seed = int(tags["Seed"]) if "Seed" in tags else None
            saved = SavedGame(path, Terms(color, tags.get("Handicap"), seed))
            saved.set_level(int(tags["Level"]))
            saved.session.replay(game)
            saved.has_resigned = bool(game.outcome and not saved.session.board.outcome())
            saved._date, saved._written = tags["Date"], content
            if saved.game().pgn().split() == text.split():
                return saved
        return None

    def _difference(self, terms: Terms) -> str:
        """How this game's terms differ from those asked for; empty if they agree."""
        return ", and ".join(
            f"{name} {_shown(mine)}, not {_shown(asked)}"
            for name, mine, asked in zip(Terms._fields, self.terms, terms, strict=True)
            if asked is not None and asked != mine
        )

    @staticmethod
    def at(path: str, terms: Terms) -> SavedGame:
        """The unfinished game in this file, or a new one if the file is absent or empty."""
        check_ending(path, "PGN", ".pgn")
        if not _content(path):
            return SavedGame(path, terms)
        if not (saved := SavedGame._read(path)):
            problem = "holds something other than a game as `arimaa play` saved it"
        elif outcome := saved.game().outcome:
            problem = f"holds a finished game, in which {outcome}"
        elif difference := saved._difference(terms):
            problem = f"holds a game with {difference}"
        else:
            return saved
        raise FileExistsError(f"{path} {problem}; choose another file, such as {_free_name(path)}")

    @staticmethod
    def latest(terms: Terms) -> SavedGame:
        """The last game on these terms under a default name if it is unfinished, or a new one."""
        for path in reversed([*itertools.takewhile(os.path.lexists, _names(_DEFAULT_NAME))]):
            if (saved := SavedGame._read(path)) and not saved._difference(terms):
                if not saved.game().outcome:
                    return saved
                break
        return SavedGame(_free_name(_DEFAULT_NAME), terms)

    def set_level(self, level: int) -> None:
        self.session.opponent, self.level = Engine(level=level), level

    def game(self) -> Game:
        game, (color, handicap, seed) = self.session.game(), self.terms
        kinds = ("human", "bot") if color == Color.GOLD else ("bot", "human")
        settings = {"Level": self.level, "Handicap": handicap or None, "Seed": seed}
        game.tags = (
            {"Event": _EVENT, "Date": self._date}
            | game.tags
            | dict(zip(("WhiteType", "BlackType"), kinds, strict=True))
            | {name: str(value) for name, value in settings.items() if value is not None}
        )
        if self.has_resigned:
            winner = self.session.color.opponent
            game.tags |= tagging.for_outcome(Outcome(winner, Termination.RESIGNATION))
        return game

    def save(self) -> None:
        """Writes the game once it has a move. If the file has changed, `path` becomes a new one."""
        game = self.game()
        text, found = game.pgn().encode(), _content(self.path)
        if text == found == self._written or not (game.moves or self._written):
            return
        if found and found != self._written:
            self.path = _free_name(self.path)
        write_whole(self.path, text)
        self._written = text
