"""Play, study and learn the board game Arimaa.

>>> import arimaa
>>> board = arimaa.Board.standard()
>>> board.play("Ee2n Ee3n")
Move.parse('Ee2n Ee3n')
>>> board.to_numpy().shape
(24, 8, 8)
"""

import importlib
from typing import TYPE_CHECKING

from arimaa import _core
from arimaa._core import Board, LegalMoves, Move, VecEnv, to_numpy
from arimaa._errors import DatasetError, ForfeitError, IllegalMoveError, ParseError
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

if TYPE_CHECKING:
    from arimaa._aei_engine import serve_aei
    from arimaa._aei_player import AEIPlayer
    from arimaa._dataset import Dataset
    from arimaa._driving import PUCT
    from arimaa._game import Game
    from arimaa._match import Match, play_match
    from arimaa._pictures import planes_svg
    from arimaa._players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
    from arimaa._reading import GameReader, read_games
    from arimaa._rows import rows_to_batch, rows_to_boards
    from arimaa._search import SearchResult, search
    from arimaa._self_play import self_play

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

# These load on first use, which keeps `import arimaa` nearly as quick as `import numpy`.
_LAZY = {
    "_aei_engine": ["serve_aei"],
    "_aei_player": ["AEIPlayer"],
    "_dataset": ["Dataset"],
    "_driving": ["PUCT"],
    "_game": ["Game"],
    "_match": ["Match", "play_match"],
    "_pictures": ["planes_svg"],
    "_players": ["GreedyPlayer", "Player", "RandomPlayer", "SearchPlayer"],
    "_reading": ["GameReader", "read_games"],
    "_rows": ["rows_to_batch", "rows_to_boards"],
    "_search": ["SearchResult", "search"],
    "_self_play": ["self_play"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"arimaa.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'arimaa' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
