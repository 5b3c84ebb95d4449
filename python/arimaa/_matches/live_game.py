"""One game of a match, while it is played."""

from __future__ import annotations

import logging
import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arimaa._base.errors import ForfeitError, IllegalMoveError, ParseError
from arimaa._base.types import Outcome, Seed, Termination
from arimaa._core import Board, Move, seed_key, turns_played
from arimaa._formats import tagging
from arimaa._games.game import Game, whole_turns
from arimaa._matches.config import MatchConfig
from arimaa._mcts.search import counting_evaluations
from arimaa._players.asking import blaming, choose_actions, is_built_in, played_move
from arimaa._players.clock import GameClock, start_turn
from arimaa._players.players import Player, traits_of

GAME_NUMBER_TAG = "Round"
# The tag for the steps of a turn in progress that the starting board already had.
GIVEN_STEPS_TAG = "GivenSteps"


@dataclass
class Cost:
    """Processor seconds, which are NaN if unknown, and evaluations."""

    seconds: float = 0.0
    evaluations: float = 0


def as_written(name: str) -> str:
    """A player's name as it comes back from a file, which cannot hold lone surrogates."""
    return name.encode(errors="backslashreplace").decode()


def start_tags(board: Board) -> dict[str, str]:
    """The tags that say which of a game's moves and steps came with its starting board."""
    steps = board.steps_so_far
    return tagging.for_start(board.ply) | ({} if steps is None else {GIVEN_STEPS_TAG: str(steps)})


class LiveGame:
    """A game in progress, in which player `index % 2` has gold. `record` is set when it ends."""

    def __init__(self, index: int, names: tuple[str, str], config: MatchConfig) -> None:
        self.index, self.board, self._names = index, config.board(index), names
        self.config = config
        self._last_turn = turns_played(self.board) + config.max_turns
        players = {"White": names[index % 2], "Black": names[1 - index % 2]}
        self._tags = (
            config.tags | {GAME_NUMBER_TAG: str(index + 1)} | players | start_tags(self.board)
        )
        control = config.control
        self.clock = control and GameClock(control, (control.reserve, control.reserve))
        self.record: Game | None = None
        # How many actions the players have taken.
        self.actions = 0
        # What the game has cost gold and silver.
        self.costs = [Cost(), Cost()]

    @property
    def player(self) -> int:
        """Which of the match's players is to move: 0 or 1."""
        return (self.index + self.board.to_move) % 2

    @property
    def mover(self) -> str:
        return self._names[self.player]

    def act(self, answer: int | Move | str, seconds: float = 0) -> None:
        """Plays an action or a move that took so many seconds, and ends the game if it is over."""
        board, side, ply = self.board, self.board.to_move, self.board.ply
        is_setup = board.in_setup
        allowed = self.clock.allowed(side, is_setup=is_setup) if self.clock else math.inf
        if self.clock and self.clock.game_left < min(seconds, allowed):
            # The game's time ran out during this turn, which therefore does not count.
            before = whole_turns(board)
            self.record = Game.from_board(before, self._tags, before.score())
            return
        if self.clock and seconds > allowed:
            taken, allowed = (self.clock.turn_used + each for each in (seconds, allowed))
            self._lose(Termination.TIME, f"a turn took {taken:.3f} s of {allowed:.3f} s")
            return
        try:
            for action in (answer,) if isinstance(answer, int) else board.move_to_actions(answer):
                board.step(action)
                self.actions += 1
        except (IllegalMoveError, ParseError) as error:
            if not self.config.errors_forfeit:
                raise blaming(f"{self.mover}, in game {self.index}", error) from None
            kind = "action" if isinstance(answer, int) else "move"
            self.forfeit(f"{self.mover} chose an illegal {kind}: {error}")
            return
        is_cut_off = turns_played(board) >= self._last_turn
        if self.clock:
            self.clock = self.clock.after(
                side, seconds, ends_turn=board.ply > ply, is_setup=is_setup
            )
            is_cut_off |= board.ply > ply and self.clock.ends_game(board.move_number)
        if board.outcome() or is_cut_off:
            self.record = Game.from_board(board, self._tags, board.score())

    def forfeit(self, reason: str) -> None:
        self._lose(Termination.FORFEIT, reason)

    def _lose(self, termination: Termination, reason: str) -> None:
        outcome = Outcome(self.board.to_move.opponent, termination)
        self.record = Game.from_board(
            whole_turns(self.board), self._tags | {"Reason": reason}, outcome
        )


def _blamed(player: Player, games: Sequence[LiveGame], seed: Seed) -> LiveGame:
    """The game of a batch in which the player also fails by itself, or else the first."""
    for game in games if len(games) > 1 else ():
        try:
            choose_actions(player, [game.board], seed)
        except Exception:
            return game
    return games[0]


def _forfeit_by_error(game: LiveGame, error: Exception) -> None:
    """The error's text may hold a secret, so it goes to the log and not into the game."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    reason = f"{game.mover} raised {type(error).__name__} in {frame.name}, line {frame.lineno}"
    if reason not in game.config.shown_errors:
        game.config.shown_errors.add(reason)
        logging.getLogger("arimaa").error("%s, and forfeits", reason, exc_info=error)
    game.forfeit(reason)


def ask_or_forfeit(
    player: Player,
    games: Sequence[LiveGame],
    seed: Seed,
    processor_time: Callable[[], float],
    *,
    by_play: bool,
) -> Sequence[int | Move | str]:
    """The player's action in each game, or `by_play` its move in the only one.

    A forfeit ends its game, and gives no answers. The games share the call's cost equally.
    """
    answers: Sequence[int | Move | str] = ()
    board, clocks, began = games[0].board, games[0].clock, processor_time()
    clock = clocks and start_turn(clocks, board.to_move, is_setup=board.in_setup)
    with counting_evaluations() as counts:
        try:
            if by_play:
                answers = [played_move(player, board, (seed_key(seed), 0), clock)]
            else:
                answers = choose_actions(player, [game.board for game in games], seed, clock)
        except ForfeitError as forfeit:
            games[0 if by_play else forfeit.index].forfeit(forfeit.reason)
        except Exception as error:
            is_users = not is_built_in(player) or traits_of(player).calls_python
            if not (is_users and games[0].config.errors_forfeit):
                raise
            _forfeit_by_error(_blamed(player, games, seed), error)
    seconds, evaluations = processor_time() - began, sum(counts)
    for place, game in enumerate(games):
        cost = game.costs[game.board.to_move]
        cost.seconds += seconds / len(games)
        cost.evaluations += (evaluations + place) // len(games)
    return answers
