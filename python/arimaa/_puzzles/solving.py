"""A tactical test for any player."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from arimaa import _core
from arimaa._base.errors import ForfeitError
from arimaa._base.pickles import Versioned, public
from arimaa._base.progress import progress_bar
from arimaa._base.types import Seed
from arimaa._core import Move
from arimaa._drawing import tables
from arimaa._players.asking import name_of, whole_move
from arimaa._players.players import Player
from arimaa._puzzles.puzzle import TASKS, Puzzle, as_list


@public
@dataclass(frozen=True, repr=False)
class PuzzleScore(Versioned):
    """The result of `solve`. `moves` and `solved` have an entry for each of `puzzles`.

    A move is None where the player forfeited.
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
    """Let a player make one move in each puzzle. It is not told the task, and is not closed."""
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
