# The public names. Type checkers read this file, and so does `__init__.py`, which imports each name
# on first use. To export a name, add a line of the form `from module import name as name`.

from typing import Final

from arimaa._aei.player import AEIPlayer as AEIPlayer
from arimaa._aei.server import serve_aei as serve_aei
from arimaa._base.errors import DatasetError as DatasetError
from arimaa._base.errors import ForfeitError as ForfeitError
from arimaa._base.errors import IllegalMoveError as IllegalMoveError
from arimaa._base.errors import ParseError as ParseError
from arimaa._base.types import END_TURN as END_TURN
from arimaa._base.types import NUM_ACTIONS as NUM_ACTIONS
from arimaa._base.types import OBSERVATION_SHAPE as OBSERVATION_SHAPE
from arimaa._base.types import Animal as Animal
from arimaa._base.types import Array
from arimaa._base.types import Batch as Batch
from arimaa._base.types import Color as Color
from arimaa._base.types import Evaluator as Evaluator
from arimaa._base.types import Losses as Losses
from arimaa._base.types import Metrics as Metrics
from arimaa._base.types import Outcome as Outcome
from arimaa._base.types import Piece as Piece
from arimaa._base.types import SearchResult as SearchResult
from arimaa._base.types import Step as Step
from arimaa._base.types import Termination as Termination
from arimaa._base.types import TimeStep as TimeStep
from arimaa._base.types import ValidatedLosses as ValidatedLosses
from arimaa._core import Board as Board
from arimaa._core import BoardBatch as BoardBatch
from arimaa._core import LegalMoves as LegalMoves
from arimaa._core import Move as Move
from arimaa._core import VecEnv as VecEnv
from arimaa._core import to_numpy as to_numpy
from arimaa._data.dataset import Dataset as Dataset
from arimaa._data.foreign_tables import rows_to_batch as rows_to_batch
from arimaa._data.foreign_tables import rows_to_boards as rows_to_boards
from arimaa._data.writer import Writer as Writer
from arimaa._drawing.planes import planes_svg as planes_svg
from arimaa._engine.analysis import Analysis as Analysis
from arimaa._engine.engine import Engine as Engine
from arimaa._engine.reviewing import annotate_games as annotate_games
from arimaa._engine.search_tree import SearchEdge as SearchEdge
from arimaa._engine.search_tree import SearchNode as SearchNode
from arimaa._evaluators.evaluators import move_probabilities as move_probabilities
from arimaa._explorer.explorer import Explorer as Explorer
from arimaa._explorer.findings import Findings as Findings
from arimaa._explorer.findings import PlayedMove as PlayedMove
from arimaa._games.annotation import Annotation as Annotation
from arimaa._games.game import Game as Game
from arimaa._games.reading import GameReader as GameReader
from arimaa._games.reading import read_games as read_games
from arimaa._matches.match import Match as Match
from arimaa._matches.match import play_match as play_match
from arimaa._matches.tournament import Tournament as Tournament
from arimaa._matches.tournament import tournament as tournament
from arimaa._mcts.options import PUCT as PUCT
from arimaa._mcts.options import Gumbel as Gumbel
from arimaa._mcts.search import search as search
from arimaa._network.network import Network as Network
from arimaa._network.validation import MoveMetrics as MoveMetrics
from arimaa._network.validation import validate as validate
from arimaa._players.clock import Clock as Clock
from arimaa._players.players import GreedyPlayer as GreedyPlayer
from arimaa._players.players import Player as Player
from arimaa._players.players import RandomPlayer as RandomPlayer
from arimaa._players.players import SearchPlayer as SearchPlayer
from arimaa._puzzles.files import read_puzzles as read_puzzles
from arimaa._puzzles.files import write_puzzles as write_puzzles
from arimaa._puzzles.finding import find_puzzles as find_puzzles
from arimaa._puzzles.puzzle import Puzzle as Puzzle
from arimaa._puzzles.puzzle import PuzzleScore as PuzzleScore
from arimaa._puzzles.puzzle import solve as solve
from arimaa._selfplay.self_play import self_play as self_play
from arimaa._selfplay.starts import training_starts as training_starts
from arimaa._train.config import TrainConfig as TrainConfig
from arimaa._train.learner import Learner as Learner
from arimaa._train.training import train as train

__version__: str
MIRROR_ACTIONS: Final[Array]
