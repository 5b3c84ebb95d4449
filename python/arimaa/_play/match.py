"""Matches between two players."""

from __future__ import annotations

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import ForfeitError, IllegalMoveError
from arimaa._base.pickles import Versioned
from arimaa._base.progress import progress_bar
from arimaa._base.public import public
from arimaa._base.types import Color, Outcome, Seed, Termination
from arimaa._core import Board
from arimaa._play.observing import turns_played
from arimaa._play.options import MAX_TURNS
from arimaa._play.players import GreedyPlayer, Player, name_of
from arimaa._play.starts import Starts
from arimaa._records import tagging
from arimaa._records.game import Game, whole_turns


def _elo(score: float) -> float:
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))


@public
@dataclass(frozen=True, repr=False)
class Match(Versioned):
    """The result of `play_match`, for the first player, who has gold in games 0, 2, 4 and so on.

    A forfeited game has the cause in its `Reason` tag.
    """

    players: tuple[str, str]
    games: tuple[Game, ...]
    wins: int

    @property
    def losses(self) -> int:
        """The games that the second player won. There are no draws."""
        return len(self.games) - self.wins

    @property
    def score(self) -> float:
        """The first player's share of the points."""
        return self.wins / len(self.games)

    @property
    def elo(self) -> float:
        """By how many Elo points the first player is stronger; infinite if one side won all."""
        return _elo(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        """The 95% interval of `elo`, from Wilson's interval for the score."""
        n, z = len(self.games), 1.959964
        centre = (self.wins + z * z / 2) / (n + z * z)
        radius = z * math.sqrt(self.wins * self.losses / n + z * z / 4) / (n + z * z)
        return _elo(centre - radius if self.wins else 0), _elo(
            centre + radius if self.losses else 1
        )

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables

        endings = Counter(str(game.outcome.termination) for game in self.games if game.outcome)
        low, high = self.elo_interval
        elo = f"{self.elo:+.0f} (95% interval {low:+.0f} to {high:+.0f})"
        rows = [
            ("Result", f"{self.wins} won, {self.losses} lost: {self.score:.1%}"),
            ("Elo", elo.replace("inf", "\u221e")),
            ("Endings", tables.shares(dict(endings.most_common()))),
        ]
        return tables.table(" against ".join(self.players), rows)

    def __repr__(self) -> str:
        low, high = self.elo_interval
        return (
            f"{self.players[0]} against {self.players[1]}: {self.wins}-{self.losses}, "
            f"{self.score:.1%}, Elo {self.elo:+.0f} (95%: {low:+.0f} to {high:+.0f})"
        )


def _set_ups(count: int, seed: Seed) -> list[Board]:
    """Varied and sensible, as GreedyPlayer draws them."""
    boards = [Board() for _ in range(count)]
    for placement in range(16):
        for board, action in zip(
            boards, GreedyPlayer().choose(boards, seed=(seed, placement)), strict=True
        ):
            board.step(action)
    return boards


class _Table:
    """The games of a match. In game `i`, player `i % 2` has gold."""

    def __init__(self, boards: list[Board], names: tuple[str, str], max_turns: float) -> None:
        self.going = dict(enumerate(boards))
        self.finished: dict[int, Game] = {}
        self._names = names
        self._given = [tagging.for_start(board.ply) for board in boards]
        self._last_turns = [turns_played(board) + max_turns for board in boards]

    def due(self, player: int) -> list[int]:
        return [i for i, board in self.going.items() if (i + board.to_move) % 2 == player]

    def act(self, index: int, action: int) -> None:
        board = self.going[index]
        try:
            board.step(action)
        except IllegalMoveError as error:
            name = self._names[(index + board.to_move) % 2]
            raise IllegalMoveError(f"{name}, in game {index}: {error}") from None
        if board.outcome() or turns_played(board) >= self._last_turns[index]:
            self._finish(index, board.score(), {})

    def forfeit(self, index: int, reason: str) -> None:
        board = self.going[index] = whole_turns(self.going[index])
        self._finish(
            index, Outcome(board.to_move.opponent, Termination.FORFEIT), {"Reason": reason}
        )

    def _finish(self, index: int, outcome: Outcome, tags: Mapping[str, str]) -> None:
        seats = {"White": self._names[index % 2], "Black": self._names[1 - index % 2]}
        self.finished[index] = Game.from_board(
            self.going.pop(index), {**seats, **self._given[index], **tags}, outcome
        )


@public
def play_match(
    first: Player,
    second: Player,
    games: int = 100,
    *,
    seed: Seed = None,
    start: Board | Iterable[Board] | None = None,
    max_turns: int | None = MAX_TURNS,
    progress: bool | None = None,
) -> Match:
    """Play a match. All games run side by side, so each `choose` call gets a batch.

    Each pair of games begins from the same board, with colours swapped: by default a freshly drawn
    set-up, or else the boards of `start` in turn. `start=Board()` lets the players set up. A game
    that reaches `max_turns` is judged by the score rule. A player that raises ForfeitError loses
    that game. After any other exception, its `games` attribute holds the finished games. The
    players are not closed.
    """
    games, key = checks.count("games", games, 1, 2**20), _core.seed_key(seed)
    limit = math.inf if max_turns is None else checks.count("max_turns", max_turns, 1)
    names = name_of(first), name_of(second)
    starts = (
        _set_ups((games + 1) // 2, key) if start is None else Starts(start).settle((games + 1) // 2)
    )
    table = _Table([starts[i // 2 % len(starts)].copy() for i in range(games)], names, limit)
    calls = itertools.count()
    try:
        with progress_bar(progress, games, "match") as bar:
            while table.going:
                # A player finishes all its turns before the other begins, which keeps batches full.
                for number, player in enumerate((first, second)):
                    while due := table.due(number):
                        _ask(player, table, due, (key, number, next(calls)))
                        bar.update(len(table.finished) - bar.n)
    except BaseException as error:
        error.games = [game for _, game in sorted(table.finished.items())]  # type: ignore[attr-defined]
        error.add_note("The finished games are in this exception's `games` attribute.")
        raise
    played = tuple(table.finished[i] for i in range(games))
    distinct = len({(i % 2, game._record.start(), game.moves) for i, game in enumerate(played)})
    if distinct < 0.9 * games:
        message = f"only {distinct} of the {games} games differ, so the Elo interval is too narrow"
        warnings.warn(f"{message}; vary the starting boards or the players' choices", stacklevel=2)
    outcomes = (game.outcome for game in played)
    return Match(
        names,
        played,
        sum(o is not None and o.winner == Color(i % 2) for i, o in enumerate(outcomes)),
    )


def _ask(player: Player, table: _Table, due: list[int], seed: Seed) -> None:
    try:
        actions = np.asarray(player.choose([table.going[index] for index in due], seed=seed))
    except ForfeitError as forfeit:
        table.forfeit(due[forfeit.index], forfeit.reason)
        return
    if actions.shape != (len(due),):
        raise ValueError(
            f"{name_of(player)} chose actions of shape {actions.shape} for {len(due)} boards"
        )
    for index, action in zip(due, actions.tolist(), strict=True):
        table.act(index, action)
