"""Play, study and learn the board game Arimaa.

>>> import arimaa
>>> board = arimaa.Board.standard()
>>> board.play("Ee2n Ee3n")
Move.parse('Ee2n Ee3n')
>>> board.to_numpy().shape
(24, 8, 8)
"""

from arimaa import _core
from arimaa._aei_engine import serve_aei
from arimaa._aei_player import AEIPlayer
from arimaa._core import Board, LegalMoves, Move, VecEnv, to_numpy
from arimaa._dataset import Dataset
from arimaa._driving import PUCT
from arimaa._errors import DatasetError, ForfeitError, IllegalMoveError, ParseError
from arimaa._game import Game
from arimaa._match import Match, play_match
from arimaa._pictures import planes_svg
from arimaa._players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
from arimaa._reading import GameReader, read_games
from arimaa._rows import rows_to_batch, rows_to_boards
from arimaa._search import SearchResult, search
from arimaa._self_play import self_play
from arimaa._types import (
    END_TURN,
    MIRROR_ACTIONS,
    NUM_ACTIONS,
    OBSERVATION_SHAPE,
    Animal,
    Batch,
    Color,
    Evaluator,
    Outcome,
    Piece,
    Step,
    Termination,
    TimeStep,
)

__version__ = _core.VERSION

__all__ = [
    "END_TURN",
    "MIRROR_ACTIONS",
    "NUM_ACTIONS",
    "OBSERVATION_SHAPE",
    "PUCT",
    "AEIPlayer",
    "Animal",
    "Batch",
    "Board",
    "Color",
    "Dataset",
    "DatasetError",
    "Evaluator",
    "ForfeitError",
    "Game",
    "GameReader",
    "GreedyPlayer",
    "IllegalMoveError",
    "LegalMoves",
    "Match",
    "Move",
    "Outcome",
    "ParseError",
    "Piece",
    "Player",
    "RandomPlayer",
    "SearchPlayer",
    "SearchResult",
    "Step",
    "Termination",
    "TimeStep",
    "VecEnv",
    "planes_svg",
    "play_match",
    "read_games",
    "rows_to_batch",
    "rows_to_boards",
    "search",
    "self_play",
    "serve_aei",
    "to_numpy",
]

# Pickles, tracebacks and help() then name classes by their public path, which never changes.
for _name in __all__:
    _public = globals()[_name]
    if getattr(_public, "__module__", "").startswith("arimaa._") and isinstance(_public, type):
        _public.__module__ = __name__
