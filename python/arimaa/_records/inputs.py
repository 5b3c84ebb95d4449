"""A command's input, which may hold games or positions, and may be a pipe."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import IO

from arimaa._base.errors import ParseError
from arimaa._core import Board
from arimaa._records.formats import NO_GAMES
from arimaa._records.game import Game
from arimaa._records.positions import NO_POSITION, read_positions
from arimaa._records.reading import STDIN, read_games, standard_input
from arimaa._records.sources import buffered


def read_games_or_positions(path: str) -> list[Game] | list[Board]:
    """The games in a file or folder, or else the positions in a file. Raises ParseError."""
    path = os.path.expanduser(path)
    if path != STDIN and os.path.isdir(path):
        if not (games := list(read_games(path, errors="raise"))):
            raise ParseError("found no games in this folder", path)
        return games
    with nullcontext(standard_input()) if path == STDIN else open(path, "rb") as file:
        return _read(file if file.seekable() else buffered(file, file.name))


def _read(file: IO[bytes]) -> list[Game] | list[Board]:
    """Reads a seekable file as games, and if that gives none, again as positions."""
    start = file.tell()
    games: list[Game] = []
    games_error = None
    try:
        games = list(read_games(file, errors="raise"))
    except ParseError as error:
        games_error = error
    # A diagram's header reads as a game too, with no move or with part of a set-up.
    if any(ply > 0 or not move.is_setup for game in games for ply, move in enumerate(game.moves)):
        return games
    file.seek(start)
    try:
        return read_positions(file)
    except ParseError as error:
        if error.message != NO_POSITION:
            raise
        if any(game.moves for game in games):
            return games
        if games_error and games_error.message != NO_GAMES:
            raise games_error from None
        raise ParseError(f"{NO_POSITION}, and no games", error.file, error.line) from None
