"""A position with a task and every move that does it, and a player's score on many of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import ForfeitError
from arimaa._base.pickles import Versioned, public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Seed
from arimaa._core import Board, Move
from arimaa._drawing import tables
from arimaa._drawing.board import board_svg
from arimaa._players.asking import name_of, whole_move
from arimaa._players.players import Player

# Each kind, with what it asks of the mover.
TASKS = {
    "goal": "win in this turn",
    "win in two": "force a win in two turns",
    "defence": "stop the threat to win",
    "capture": "capture a piece, and allow no win in one",
}
# The most work for a puzzle's solutions: a few seconds. Where one side is nearly immobile, all the
# wins in two can take hours.
MAX_BOARDS = 100_000_000


@public
@dataclass(frozen=True, init=False, repr=False)
class Puzzle(Versioned):
    """A position at the start of a turn, and a task that the rules alone can judge.

    Args:
        board: The position. Its history is dropped, so repetition plays no part.
        kind: The task: "goal", "win in two", "defence" or "capture". A move that wins at once
            solves any.
        source: Where the puzzle is from, as free text, which is kept as one line.
    """

    _position: str
    kind: str
    source: str

    def __init__(self, board: Board, kind: str, source: str = "") -> None:
        checks.instance("board", board, Board)
        checks.instance("source", source, str)
        checks.choice("kind", kind, *TASKS)
        if board.in_setup or board.steps_so_far is not None or board.outcome():
            raise ValueError("a puzzle begins at the start of a turn, in a game that is not over")
        position = f"{board.move_number}{board.short()}"
        vars(self).update(_position=position, kind=kind, source=" ".join(source.split()))

    @property
    def board(self) -> Board:
        """The position, as a new board that you may play on."""
        return Board.parse(self._position)

    @cached_property
    def solutions(self) -> tuple[Move, ...]:
        """Every move that solves it, one for each board, those with the fewest steps first.

        Raises ValueError if finding them takes more than a few seconds.
        """
        return tuple(_core.solutions(self.board, self.kind, boards=MAX_BOARDS))

    @property
    def task(self) -> str:
        """What is asked, as a sentence."""
        return f"{str(self.board.to_move).title()} to move: {TASKS[self.kind]}."

    def accepts(self, move: Move | str) -> bool:
        """Whether a move solves the puzzle.

        Args:
            move: A `Move` or its text, in any order of steps.

        Raises:
            IllegalMoveError: The move breaks a rule.
        """
        return _core.solves(self.board, self.kind, self.board.play(move))

    def __str__(self) -> str:
        return f"{self.board}\n{self.task}"

    def __repr__(self) -> str:
        return f"<Puzzle: {self.kind} for {self.board.to_move}, {self.source or 'no source'}>"

    def _repr_html_(self) -> str:
        picture = board_svg(self.board, 340, flipped=bool(self.board.to_move))
        rows = [("Source", self.source)] if self.source else []
        return tables.beside(picture.as_image("The puzzle"), tables.table(self.task, rows))


def as_list(puzzles: Puzzle | Iterable[Puzzle]) -> list[Puzzle]:
    """One puzzle or several, as a checked list."""
    listed = [puzzles] if isinstance(puzzles, Puzzle) else list(puzzles)
    for puzzle in listed:
        checks.instance("puzzles", puzzle, Puzzle, "Puzzles")
    return listed


@public
@dataclass(frozen=True, repr=False)
class PuzzleScore(Versioned):
    """The result of `solve`.

    Attributes:
        player: The player's name.
        puzzles: The puzzles that it was given.
        moves: Its move in each puzzle, or `None` where it forfeited.
        solved: For each puzzle, whether that move solves it.
    """

    player: str
    puzzles: tuple[Puzzle, ...]
    moves: tuple[Move | None, ...]
    solved: tuple[bool, ...]

    @property
    def score(self) -> float:
        """The share of the puzzles that were solved; NaN if there were none."""
        return sum(self.solved) / len(self.solved) if self.solved else math.nan

    @property
    def missed(self) -> list[Puzzle]:
        """The puzzles that were not solved."""
        return [each for each, done in zip(self.puzzles, self.solved, strict=True) if not done]

    def _title(self) -> str:
        share = f", {self.score:.1%}" if self.solved else ""
        return f"{self.player} solved {sum(self.solved):,} of {len(self.solved):,} puzzles{share}"

    def _by_kind(self) -> list[tuple[str, str]]:
        results: dict[str, list[bool]] = {kind: [] for kind in TASKS}
        for puzzle, done in zip(self.puzzles, self.solved, strict=True):
            results[puzzle.kind].append(done)
        return [(kind, f"{sum(own):,} of {len(own):,}") for kind, own in results.items() if own]

    def __repr__(self) -> str:
        return "\n".join([self._title(), *(f"{kind:>12}: {n}" for kind, n in self._by_kind())])

    def _repr_html_(self) -> str:
        return tables.table(self._title(), self._by_kind())


@public
def solve(
    player: Player, puzzles: Iterable[Puzzle], *, seed: Seed = 0, progress: bool | None = None
) -> PuzzleScore:
    """Let a player make one move in each puzzle, and count those that it solves.

    Args:
        player: Any player. It is not told the task, and is not closed.
        puzzles: The puzzles to give it.
        seed: An integer, or a tuple of integers, that decides all that is random. `None` draws one.
        progress: Whether to show a progress bar. `None` shows one in a terminal or a notebook.
    """
    name, listed, key = name_of(player), as_list(puzzles), _core.seed_key(seed)
    moves: list[Move | None] = []
    with progress_bar(progress, len(listed), "solve", "puzzles") as bar:
        for index, puzzle in enumerate(listed):
            board = puzzle.board
            try:
                board.play(whole_move(player, board, (key, index)))
                moves.append(board.moves[-1])
            except ForfeitError:
                moves.append(None)
            bar.update()
    pairs = zip(listed, moves, strict=True)
    solved = tuple(move is not None and puzzle.accepts(move) for puzzle, move in pairs)
    return PuzzleScore(name, tuple(listed), tuple(moves), solved)
