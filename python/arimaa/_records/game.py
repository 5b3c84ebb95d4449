"""Recorded games."""

from __future__ import annotations

import io
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from arimaa._base.errors import ParseError
from arimaa._base.public import public
from arimaa._base.types import Outcome, Termination
from arimaa._core import Board, Move, Record
from arimaa._records import game_text, tagging
from arimaa._records.game_text import START_TAG, GameText
from arimaa._records.splitting import split_games
from arimaa._records.tag_syntax import tag_lines

_FIRST_TAGS = {"white", "wusername", "wrating", "black", "busername", "brating"}
_FIRST_TAGS |= {"event", "date", "reason"}


def whole_turns(board: Board) -> Board:
    """A copy without the turn in progress."""
    board = board.copy()
    if board.steps_so_far is not None:
        board.undo()
    return board


@public
class Game:
    """A recorded game: its tags, moves and outcome, and the board at any ply.

    Get one from `Game.parse`, `Game.from_board`, `read_games` or `Dataset.games`. `str(game)` is
    its move list. `tags` is a dict of strings that may be edited. `game_id` is its id in the
    dataset that it came from, or None.
    """

    def __init__(self, record: Record, tags: dict[str, str], game_id: int | None = None) -> None:
        if not isinstance(record, Record):
            raise TypeError("make a Game with Game.parse(text) or Game.from_board(board)")
        self._record = record
        self.tags = tags
        self.game_id = game_id

    @staticmethod
    def parse(text: str) -> Game:
        """Read and check one game, as a move list or PGN. Raises ParseError."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        games = split_games(enumerate(io.StringIO(text, newline=None), 1))
        first = next(games, None)
        if first is None and text.strip():
            raise ParseError("found no moves; each begins with a label such as 1g")
        if second := next(games, None):
            raise ParseError("a second game follows; use read_games", line=second.line)
        return Game._replay(first or GameText())

    @staticmethod
    def _replay(text: GameText) -> Game:
        tags, start = text.tags, None
        game_text.check_length(text)
        if text.problem:
            raise ParseError(text.problem, line=text.line)
        if "[" in tags.get(START_TAG, ""):
            try:
                start = Board.parse(tags.pop(START_TAG))
            except ParseError as error:
                raise ParseError(f"the {START_TAG} tag: {error.message}", line=text.line) from None
        played = tagging.timestamp(tags)
        old_rules = played is None or played < tagging.TODAYS_RULES_SINCE
        try:
            record, resigned = Record.parse(text.moves.replace("\\n", " "), start, old_rules)
        except ParseError as error:
            raise ParseError(error.message, line=text.line + (error.line or 1) - 1) from None
        if (
            resigned
            and not record.outcome()
            and not tagging.find(tags, "termination", "resultcode")
        ):
            tags["termination"] = tagging.CODES[Termination.RESIGNATION]
        return Game(record, tags)

    @staticmethod
    def from_board(
        board: Board, tags: Mapping[str, str] | None = None, outcome: Outcome | None = None
    ) -> Game:
        """The game played on a board so far. `outcome` records an ending such as a resignation."""
        record = Record.of(board)
        if board.steps_so_far is not None:
            raise ValueError("a Game holds whole turns; finish or undo the one in progress")
        game = Game(record, {str(name): str(value) for name, value in (tags or {}).items()})
        if outcome is not None and outcome != game.outcome:
            game.tags = game._other_tags() | tagging.for_outcome(outcome)
        return game

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """The moves, set-ups included, with takebacks applied and captures written out."""
        return tuple(self._record.moves())

    @property
    def outcome(self) -> Outcome | None:
        """The recorded result, or else what the rules say; None for an unfinished game."""
        return tagging.outcome(self.tags, self._record.outcome())

    def board(self, ply: int = -1) -> Board:
        """A new Board after `ply` moves, with its history; by default the last.

        Past today's ending of an old game, a board shows the position and counts as finished.
        """
        return self._record.board(ply)

    def _other_tags(self) -> dict[str, str]:
        return {k: v for k, v in self.tags.items() if k.lower() not in tagging.OUTCOME_NAMES}

    def _text(self, tags: dict[str, str], *, pgn: bool) -> str:
        start = self._record.start()
        heading = tag_lines(tags | ({START_TAG: start} if start else {}), pgn=pgn)
        return heading + self._record.text(0, len(self._record))

    def pgn(self) -> str:
        """The game in AEI's PGN."""
        outcome, tags = self.outcome, self._other_tags()
        result = "1/2-1/2" if tagging.is_draw(self.tags) else "*"
        if outcome:
            tags["ResultCode"] = tagging.CODES[outcome.termination]
            result = result if outcome.winner is None else ("1-0", "0-1")[outcome.winner]
        return self._text(tags | {"Result": result}, pgn=True) + result + "\n"

    def __str__(self) -> str:
        return self._text(self.tags, pgn=False)

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables
        from arimaa._drawing.board import board_svg

        tags = sorted(self.tags.items(), key=lambda tag: str(tag[0]).lower() not in _FIRST_TAGS)
        rows, plies = [tag for tag in tags if tag[1]][:7], len(self._record)
        last = self._record.text(max(plies - 4, 0), plies).splitlines()
        rows += [(label, move) for label, _, move in (line.partition(" ") for line in last)]
        summary = tables.table(f"Game of {plies} moves: {self.outcome or 'unfinished'}", rows)
        return tables.beside(board_svg(self.board(), 300).as_image("The final position"), summary)

    def __repr__(self) -> str:
        return f"<Game: {len(self._record)} moves, {self.outcome or 'unfinished'}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return self.tags == other.tags and self._text({}, pgn=False) == other._text({}, pgn=False)

    def __getstate__(self) -> tuple[Any, ...]:
        moves = self._record.text(0, len(self._record))
        return 1, self._record.start(), moves, dict(self.tags), self.game_id

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        match state:
            case (1, None | str() as start, str(moves), dict(tags), None | int() as game_id):
                self._record, _ = Record.parse(moves, Board.parse(start) if start else None, True)
                self.tags, self.game_id = tags, game_id
            case _:
                raise ValueError("this pickled Game is damaged, or needs a newer release of arimaa")
