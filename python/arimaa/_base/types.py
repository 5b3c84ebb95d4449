"""Constants and small value types."""

from __future__ import annotations

import enum
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple, Self, SupportsIndex, TypeAlias

import numpy as np

from arimaa._base.errors import ParseError
from arimaa._base.pickles import public

NUM_ACTIONS: Final = 273
END_TURN: Final = 272
OBSERVATION_SHAPE: Final = (24, 8, 8)

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Evaluator: TypeAlias = Callable[[Array], tuple[Any, Any]]
Seed: TypeAlias = "SupportsIndex | Sequence[Seed] | None"
Path: TypeAlias = str | os.PathLike[str]


@public
class Color(enum.IntEnum):
    """A side. Arrays use the same numbers."""

    GOLD = 0
    SILVER = 1

    @property
    def opponent(self) -> Color:
        """The other side."""
        return Color(1 - self)

    def __str__(self) -> str:
        return self.name.lower()


@public
class Animal(enum.IntEnum):
    """A kind of piece. A stronger one compares greater; the number is its observation plane."""

    RABBIT = 0
    CAT = 1
    DOG = 2
    HORSE = 3
    CAMEL = 4
    ELEPHANT = 5

    def __str__(self) -> str:
        return self.name.lower()


def refuse_mistaken(name: str, value: object, wanted: type[Color | Animal]) -> None:
    """Refuses a bool and a member of the other enum, which would pass for numbers."""
    if isinstance(value, bool | np.bool_ | Color | Animal) and not isinstance(value, wanted):
        raise TypeError(f"{name} must be an arimaa.{wanted.__name__}, not {value!r}")


_LETTERS = "RCDHMErcdhme"


@public
@dataclass(frozen=True, repr=False)
class Piece:
    """An animal of one side. `str(piece)` is its letter, upper case for gold.

    Attributes:
        color: Its side.
        animal: Its kind.
    """

    color: Color
    animal: Animal

    def __post_init__(self) -> None:
        refuse_mistaken("color", self.color, Color)
        refuse_mistaken("animal", self.animal, Animal)

    @staticmethod
    def parse(letter: str) -> Piece:
        """The piece that a letter stands for.

        Args:
            letter: One of EMHDCR for gold, or of emhdcr for silver.

        Raises:
            ParseError: The text is none of those letters.
        """
        if len(letter) != 1 or letter not in _LETTERS:
            raise ParseError(f"{letter!r} is not one of the piece letters EMHDCR and emhdcr")
        return _PIECES[_LETTERS.index(letter)]

    def __str__(self) -> str:
        return _LETTERS[6 * self.color + self.animal]

    def __repr__(self) -> str:
        return f"Piece.parse('{self}')"


_PIECES = [Piece(color, animal) for color in Color for animal in Animal]


@public
@dataclass(frozen=True)
class Step:
    """One step of a `Move`, or one placement of a set-up, as gold sees the board.

    What the move's text left out is `None`.

    Attributes:
        piece: The piece that steps, or is placed.
        origin: The square that it leaves, such as "e2". A placement has none.
        target: The square that it arrives on.
        direction: "n", "e", "s" or "w". A placement has none.
        captured: The piece that the step captures, if any.
        trap: The square of that capture, if any.
    """

    piece: Piece | None
    origin: str | None
    target: str | None
    direction: str | None = None
    captured: Piece | None = None
    trap: str | None = None

    def __str__(self) -> str:
        if self.origin is None:
            return f"{self.piece}{self.target}"
        capture = f" {self.captured}{self.trap}x" if self.captured else ""
        return f"{self.piece or ''}{self.origin}{self.direction}{capture}"


@public
class Termination(enum.StrEnum):
    """Why a game ended. A board decides the first three; the others come from records."""

    GOAL = "goal"
    ELIMINATION = "elimination"
    IMMOBILIZATION = "immobilization"
    SCORE = "score"
    TIME = "time"
    RESIGNATION = "resignation"
    ILLEGAL_MOVE = "illegal_move"
    FORFEIT = "forfeit"
    ABANDONED = "abandoned"
    REPETITION = "repetition"
    NO_RABBITS = "no_rabbits"
    UNKNOWN = "unknown"


@public
@dataclass(frozen=True)
class Outcome:
    """How a game ended.

    Attributes:
        winner: The side that won. It is `None` only in a recorded game that was drawn or names no
            winner.
        termination: Why the game ended.
    """

    winner: Color | None
    termination: Termination

    def __post_init__(self) -> None:
        refuse_mistaken("winner", self.winner, Color)

    def __str__(self) -> str:
        who = "no winner" if self.winner is None else f"{self.winner} wins"
        return f"{who} ({self.termination.replace('_', ' ')})"


@public
class TimeStep(NamedTuple):
    """What a `VecEnv` reports, with a row for each game.

    The first three fields describe the game as it now stands, which is a new one if the last has
    just ended. The others describe the action just taken.

    Attributes:
        observation: (N, 24, 8, 8), in the frame of the side to move.
        action_mask: (N, 273) bool, true for the legal actions.
        to_move: int8, 0 for gold and 1 for silver.
        reward: float32, 1 or -1 for the side that acted if that ended the game, else 0.
        discount: float32, 1 if the side that acted acts again, -1 if the other does, and 0 at the
            end of a game.
        terminated: bool, whether the rules ended the game.
        truncated: bool, whether the game was cut off at `max_turns`.
        winner: int8, the winner of a terminated game, else -1.
    """

    observation: Array
    action_mask: Array
    to_move: Array
    reward: Array
    discount: Array
    terminated: Array
    truncated: Array
    winner: Array


@public
class Batch(NamedTuple):
    """Training rows, one for each decision. Values are for the side to move.

    Attributes:
        observation: (N, 24, 8, 8), in the frame of the side to move.
        action_mask: (N, 273) bool, true for the legal actions.
        action: int64, the action played.
        policy: (N, 273) float32, the policy to learn. Each row sums to 1.
        value: float32, the game's result: 1, -1, or 0 without a winner.
        policy_weight: float32, 0 for a forced action or a cheap search, else 1.
        value_weight: float32, 0 where the result says nothing about the position, else 1.
        search_value: float32, the value that the search found. In an imported game it is the
            result.
        to_move: int8, 0 for gold and 1 for silver.
        ply: int32, the move that the decision belongs to, as `Game.board` counts.
        game_id: int64, the id of the row's game.
    """

    observation: Array
    action_mask: Array
    action: Array
    policy: Array
    value: Array
    policy_weight: Array
    value_weight: Array
    search_value: Array
    to_move: Array
    ply: Array
    game_id: Array


@public
class Losses(NamedTuple):
    """Mean losses, each measured on a row just before the network learnt from it.

    Attributes:
        policy: The cross-entropy with the rows' policies, in nats.
        value: The squared error of the value.
    """

    policy: float
    value: float


@public
class Metrics(NamedTuple):
    """How well an evaluator predicts a dataset. Each is a weighted mean, or NaN with no weight.

    Attributes:
        policy_loss: The cross-entropy with the rows' policies, in nats.
        policy_accuracy: The share of rows in which the evaluator's likeliest action is one of the
            row's likeliest.
        value_error: The squared error of the evaluator's value against the game's result.
    """

    policy_loss: float
    policy_accuracy: float
    value_error: float


@public
class ValidatedLosses(NamedTuple):
    """An epoch's `Losses`, and the `Metrics` on the held-out data at its end.

    Attributes:
        policy: The mean cross-entropy with the training rows' policies, in nats.
        value: The mean squared error of the value on the training rows.
        validation: The metrics on the held-out data.
    """

    policy: float
    value: float
    validation: Metrics


@public
@dataclass(frozen=True, init=False, eq=False)
class SearchResult:
    """What `search` found, with a row for each board, in the frame of its side to move.

    Attributes:
        action: int64, the action to play.
        policy: (N, 273) float32, the improved policy, which is the target for training.
        value: float32, from -1 to 1. It is exactly one of those if the search proved it.
        visits: (N, 273) int32, the simulations spent on each action.
        q: (N, 273) float32, each action's value for the mover, and NaN where none is known. It is
            `None` in a result that release 0.1 pickled.
        evaluations: int32, how many positions were evaluated or found in the cache. It is `None` in
            a result that release 0.1 pickled.
    """

    action: Array
    policy: Array
    value: Array
    visits: Array
    q: Array | None
    evaluations: Array | None

    # Stored pickles pass the first four fields to `__new__`, and never call `__init__`.
    def __new__(
        cls,
        action: Array,
        policy: Array,
        value: Array,
        visits: Array,
        q: Array | None = None,
        evaluations: Array | None = None,
    ) -> Self:
        result = super().__new__(cls)
        vars(result).update(
            action=action, policy=policy, value=value, visits=visits, q=q, evaluations=evaluations
        )
        return result

    def __getnewargs__(self) -> tuple[Array, ...]:
        return self.action, self.policy, self.value, self.visits
