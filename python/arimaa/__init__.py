"""Play, study and learn the board game Arimaa.

>>> import arimaa
>>> board = arimaa.Board.standard()
>>> board.play("Ee2n Ee3n")
Move.parse('Ee2n Ee3n')
>>> board.to_numpy().shape
(24, 8, 8)
"""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from arimaa import _core, _stored_paths
from arimaa._base import hooks as _hooks
from arimaa._base.errors import DatasetError, ForfeitError, IllegalMoveError, ParseError
from arimaa._base.types import (
    END_TURN,
    NUM_ACTIONS,
    OBSERVATION_SHAPE,
    Animal,
    Batch,
    Color,
    Evaluator,
    Losses,
    Outcome,
    Piece,
    SearchResult,
    Step,
    Termination,
    TimeStep,
)
from arimaa._core import Board, LegalMoves, Move, VecEnv, to_numpy
from arimaa._drawing import methods as _methods

if TYPE_CHECKING:
    from arimaa._aei.player import AEIPlayer
    from arimaa._aei.server import serve_aei
    from arimaa._data.dataset import Dataset
    from arimaa._data.foreign_tables import rows_to_batch, rows_to_boards
    from arimaa._data.writer import Writer
    from arimaa._drawing.planes import planes_svg
    from arimaa._matches.match import Match, play_match
    from arimaa._matches.tournament import Tournament, tournament
    from arimaa._play.network import Network
    from arimaa._play.self_play import self_play
    from arimaa._records.annotation import Annotation
    from arimaa._records.game import Game
    from arimaa._records.reading import GameReader, read_games
    from arimaa._searchers.analysis import Analysis
    from arimaa._searchers.engine import Engine
    from arimaa._searchers.options import PUCT, Gumbel
    from arimaa._searchers.players import GreedyPlayer, Player, RandomPlayer, SearchPlayer
    from arimaa._searchers.search import search
    from arimaa._train.loop import train

__version__ = _core.VERSION

MIRROR_ACTIONS: Final = np.array(_core.mirror_actions(), dtype=np.int64)
MIRROR_ACTIONS.flags.writeable = False


def _reanalyse(*arguments: Any) -> Any:
    from arimaa._data.reanalysis import reanalyse

    return reanalyse(*arguments)


Sequence.register(LegalMoves)
_hooks.reanalyse = _reanalyse
_methods.attach()
_stored_paths.register()

__all__ = [
    "END_TURN",
    "MIRROR_ACTIONS",
    "NUM_ACTIONS",
    "OBSERVATION_SHAPE",
    "PUCT",
    "AEIPlayer",
    "Analysis",
    "Animal",
    "Annotation",
    "Batch",
    "Board",
    "Color",
    "Dataset",
    "DatasetError",
    "Engine",
    "Evaluator",
    "ForfeitError",
    "Game",
    "GameReader",
    "GreedyPlayer",
    "Gumbel",
    "IllegalMoveError",
    "LegalMoves",
    "Losses",
    "Match",
    "Move",
    "Network",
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
    "Tournament",
    "VecEnv",
    "Writer",
    "planes_svg",
    "play_match",
    "read_games",
    "rows_to_batch",
    "rows_to_boards",
    "search",
    "self_play",
    "serve_aei",
    "to_numpy",
    "tournament",
    "train",
]

# These load on first use, which keeps `import arimaa` nearly as quick as `import numpy`.
_LAZY = {
    "_aei.server": ["serve_aei"],
    "_aei.player": ["AEIPlayer"],
    "_data.dataset": ["Dataset"],
    "_data.writer": ["Writer"],
    "_searchers.options": ["Gumbel", "PUCT"],
    "_searchers.analysis": ["Analysis"],
    "_searchers.engine": ["Engine"],
    "_records.annotation": ["Annotation"],
    "_records.game": ["Game"],
    "_matches.match": ["Match", "play_match"],
    "_matches.tournament": ["Tournament", "tournament"],
    "_drawing.planes": ["planes_svg"],
    "_searchers.players": ["GreedyPlayer", "Player", "RandomPlayer", "SearchPlayer"],
    "_records.reading": ["GameReader", "read_games"],
    "_data.foreign_tables": ["rows_to_batch", "rows_to_boards"],
    "_searchers.search": ["search"],
    "_play.self_play": ["self_play"],
    "_play.network": ["Network"],
    "_train.loop": ["train"],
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
