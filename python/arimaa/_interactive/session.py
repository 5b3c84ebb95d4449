"""The state of a person's game against a player, apart from how it is shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from arimaa import _core
from arimaa._base.types import END_TURN, Color, Seed, Step
from arimaa._core import Board, Move, Record
from arimaa._engine.engine import Engine
from arimaa._formats.plies import labelled
from arimaa._games.game import Game, stored_record, whole_turns
from arimaa._interactive import advice
from arimaa._players.asking import name_of, whole_move
from arimaa._players.players import Player

DEFAULT_LEVEL = 3
_HINT_NODES = 30_000
_HANDICAP_AT_MOST = Counter("EMHHDDCC" + "R" * 7)


def checked_handicap(letters: str) -> str:
    """The letters of the pieces to leave out, as capitals from the strongest down."""
    pieces = Counter("".join(letters.upper().replace(",", " ").split()))
    if not pieces <= _HANDICAP_AT_MOST:
        raise ValueError(
            f"a handicap is some of the pieces EMHHDDCC and up to seven R, not {letters!r}"
        )
    return "".join(letter * pieces[letter] for letter in _HANDICAP_AT_MOST)


def _without(set_up: Move, letters: str) -> Move:
    """A set-up without these pieces. Of equal ones, those nearest to the edge are left out."""
    steps = list(set_up.steps)
    for letter in letters:
        equals = [step for step in steps if str(step.piece).upper() == letter]
        steps.remove(max(equals, key=lambda step: abs(ord(str(step.target)[0]) - ord("d") - 0.5)))
    return Move.parse(" ".join(map(str, steps)))


def _record_of(moves: Iterable[Move]) -> Record:
    """The record of a game from the empty board, whose set-ups may lack pieces."""
    return stored_record(None, "\n".join(labelled(Board(), moves)))


class _Snapshot(NamedTuple):
    board: Board
    set_ups: tuple[Move, ...]
    arrangement: dict[str, str]
    opponents: tuple[str, ...]


class PlaySession:
    """A game with undo. A move that is not allowed changes nothing, and returns the reason.

    `handicap` is the pieces that the opponent leaves out of its set-up, in a game from the start.
    """

    def __init__(
        self, opponent: Player, start: Board, color: Color, seed: Seed, handicap: str = ""
    ) -> None:
        name_of(opponent)  # raises for anything but a player
        self.opponent, self.color = opponent, color
        self._start, self._seed = start.copy(), _core.seed_key(seed)
        self.board = start.copy()
        self._handicap = checked_handicap(handicap)
        # In a handicap game, the first moves, which a board's history cannot hold.
        self._set_ups: tuple[Move, ...] = ()
        # The set-up that the person is arranging: a piece's letter for each square.
        self._arrangement: dict[str, str] = {}
        # The names of the opponents that have moved in this game.
        self._opponents: tuple[str, ...] = ()
        # The state before each of the person's decisions.
        self._undo_stack: list[_Snapshot] = []

    def _remember(self) -> None:
        self._undo_stack.append(
            _Snapshot(self.board.copy(), self._set_ups, dict(self._arrangement), self._opponents)
        )

    def restart(self) -> str:
        self._remember()
        self.board, self._arrangement, self._opponents = self._start.copy(), {}, ()
        self._set_ups = ()
        return "New game; Undo brings back the last."

    def undo(self) -> None:
        if self._undo_stack:
            self.board, self._set_ups, self._arrangement, self._opponents = self._undo_stack.pop()

    def game(self) -> Game:
        names = ["Human", " and ".join(self._opponents) or name_of(self.opponent)]
        players = {"White": names[self.color], "Black": names[1 - self.color]}
        if self._set_ups:
            return Game(_record_of([*self._set_ups, *self.board.moves]), players)
        return Game.from_board(whole_turns(self.board), players)

    def replay(self, game: Game) -> None:
        """Plays the moves of what `game()` once gave, so that each can be undone."""
        for move in game.moves:
            if self.is_my_turn:
                self.play(move)
            else:
                self._play_reply(move)
                self._opponents = tuple((game.silver, game.gold)[self.color].split(" and "))

    @property
    def is_my_turn(self) -> bool:
        return self.board.to_move == self.color and not self.board.outcome()

    @property
    def awaits_reply(self) -> bool:
        return self.board.to_move != self.color and not self.board.outcome()

    @property
    def is_arranging(self) -> bool:
        return self.is_my_turn and self.board.in_setup

    @property
    def can_end(self) -> bool:
        return self.is_my_turn and (self.board.in_setup or advice.can_end(self.board))

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    def _arranged(self) -> dict[str, str]:
        """The set-up being arranged, which starts as the standard one if that is legal."""
        if not self._arrangement:
            common, moves = Board.standard().moves[self.color], self.board.legal_moves()
            steps = (common if common in moves else moves[0]).steps
            self._arrangement = {str(step.target): str(step.piece) for step in steps}
        return self._arrangement

    def _set_up(self) -> Move:
        return Move.parse(" ".join(piece + square for square, piece in self._arranged().items()))

    def move(self, origin: str, target: str) -> str:
        """Takes a step, or in set-up swaps two pieces."""
        if not self.is_my_turn:
            return ""
        if self.is_arranging:
            squares = self._arranged()
            if not {origin, target} <= squares.keys():
                return "In set-up, a piece can only swap with another of yours."
            if squares[origin] != squares[target]:
                self._remember()
                squares[origin], squares[target] = squares[target], squares[origin]
        elif not (reason := advice.why_step_is_illegal(self.board, origin, target)):
            self._remember()
            self.board.step(advice.STEPS[self.color][origin, target])
        else:
            return reason
        return ""

    def play(self, move: Move | str) -> None:
        """Plays the rest of the person's turn. Unlike `move`, it raises as `Board.play` does."""
        self.board.move_to_actions(move)
        self._remember()
        self.board.play(move)

    def why_stuck(self, square: str) -> str:
        is_playing = self.is_my_turn and not self.is_arranging
        return advice.why_piece_is_stuck(self.board, square) if is_playing else ""

    def end_turn(self) -> str:
        if not self.is_my_turn:
            return ""
        if not self.board.in_setup and (reason := advice.why_illegal(self.board, END_TURN)):
            return reason
        self._remember()
        self.board.play(self._set_up() if self.board.in_setup else "pass")
        return ""

    def reply(self) -> None:
        """Plays the opponent's turn, or none of it if that raises."""
        self._seed = _core.seed_key((self._seed, 1))
        move = whole_move(self.opponent, self.board, self._seed)
        self._play_reply(_without(move, self._handicap) if move.is_setup else move)
        self._opponents = tuple(dict.fromkeys([*self._opponents, name_of(self.opponent)]))

    def _play_reply(self, move: Move) -> None:
        if self._handicap and move.is_setup:
            self._set_ups = (*self.board.moves, move)
            self.board = _record_of(self._set_ups).board(-1)
        else:
            self.board.play(move)

    def hint(self) -> Move:
        """The engine's move for the rest of the person's turn."""
        return Engine(nodes=_HINT_NODES).analyse(self.board).move

    def describe(self) -> str:
        return advice.describe(self.board, self.color, self.own_last_steps())

    def preview(self) -> Board:
        """The board to draw, which includes a set-up that is still being arranged."""
        board = self.board.copy()
        if self.is_arranging:
            board.play(self._set_up())
        return board

    def own_last_steps(self) -> tuple[Step, ...]:
        """The steps of the person's last turn, if the opponent has just replied to it."""
        is_answered = self.board.to_move == self.color and self.board.steps_so_far is None
        return self.board.moves[-2].steps if is_answered and self.board.ply > 1 else ()

    def targets(self) -> dict[str, dict[str, str]]:
        """For each piece that can move, its squares and the kind of step to each."""
        if self.is_arranging:
            squares = self._arranged()
            return {a: {b: "swap" for b in squares if squares[b] != squares[a]} for a in squares}
        return advice.targets(self.board) if self.is_my_turn else {}
