"""Recorded games."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self

from arimaa._base.errors import ParseError
from arimaa._base.public import public
from arimaa._base.types import Color, Outcome
from arimaa._core import Board, Move, Record
from arimaa._records import branches, comments, replaying, tagging
from arimaa._records.annotation import Annotation
from arimaa._records.game_text import START_TAG, GameText
from arimaa._records.splitting import split_games
from arimaa._records.tag_syntax import tag_lines, written_name

_FIRST_TAGS = ("event", "date", "reason")


def whole_turns(board: Board) -> Board:
    """A copy without the turn in progress."""
    board = board.copy()
    if board.steps_so_far is not None:
        board.undo()
    return board


def stored_record(start: str | None, moves: str) -> Record:
    """From a record's own `start` and `text`, which may follow the old rules."""
    return Record.parse(moves, Board.parse(start) if start else None, True)[0]


class _Fork(NamedTuple):
    """Where a variation leaves the record `trunk`, and its labelled moves from that ply on."""

    trunk: Record
    ply: int
    moves: list[str]


@public
class Game:
    """A recorded game: its tags, moves and outcome, and the board at any ply.

    Get one from `Game.parse`, `Game.from_board`, `read_games` or `Dataset.games`. `str(game)` is
    its move list. `tags` is a dict of strings that may be edited. `game_id` is its id in the
    dataset that it came from, or None. `comment` is about the whole game, and `annotations` about
    its moves.
    """

    comment: str = ""
    # It lets a variation be written and copied without going through the moves that it shares.
    _fork: _Fork | None = None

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
        games = split_games(enumerate(re.split(r"\r\n?|\n", text.removesuffix("\n")), 1))
        first = next(games, None)
        if first is None and text.strip():
            raise ParseError("found no moves; each begins with a label such as 1g")
        if second := next(games, None):
            raise ParseError("a second game follows; use read_games", line=second.line)
        return Game._replay(first or GameText())

    @staticmethod
    def _replay(text: GameText) -> Game:
        game = Game._of(replaying.replay(text))
        game.tags = text.tags
        return game

    @staticmethod
    def _of(line: replaying.Line) -> Game:
        return Game(line.record, {})._take_notes(line)

    def _take_notes(self, line: replaying.Line) -> Game:
        self.comment = line.comment
        for ply, comment, mark, variations in line.notes:
            note = self._notes[ply]
            note.comment, note.mark, note.variations = comment, mark, [*map(Game._of, variations)]
            for other in note.variations:
                other._fork = _Fork(self._record, ply, other._moves_from(ply))
        return self

    def _variation(self, ply: int, moves: list[str]) -> Game:
        """A game with this one's first `ply` moves, and then these, labelled, legal and in full."""
        other = Game.__new__(Game)
        other._fork, other.tags, other.game_id = _Fork(self._record, ply, moves), {}, None
        return other

    @cached_property
    def _record(self) -> Record:
        """Every game is made with its record, except by `_variation`, which puts off the replay."""
        assert self._fork
        trunk, ply, moves = self._fork
        return stored_record(trunk.start(), trunk.text(0, ply) + "\n".join(moves))

    def _moves_from(self, ply: int) -> list[str]:
        """The labelled moves from this ply to the end."""
        if self._fork and ply >= self._fork.ply:
            return self._fork.moves[ply - self._fork.ply :]
        return self._record.text(ply, len(self._record)).splitlines()

    def _shares_moves(self, record: Record, ply: int) -> bool:
        """Whether it has that record's start and first `ply` moves."""
        if self._fork and self._fork.trunk is record and ply <= self._fork.ply:
            return True
        mine = self._record
        return (mine.start(), mine.text(0, ply)) == (record.start(), record.text(0, ply))

    def _read_notes(self, moves: str) -> None:
        """From what `_move_text` once gave."""
        tags = {START_TAG: start} if (start := self._record.start()) else {}
        whole = tag_lines([*tags.items()], pgn=True) + moves
        text = next(split_games(enumerate(whole.split("\n"), 1)), GameText())
        line = replaying.replay(text, old_rules=True)
        if line.record.moves() != self._record.moves():
            raise ValueError("a game's annotations are not of its moves")
        self._take_notes(line)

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
    def actions(self) -> tuple[int, ...]:
        """Every action in the order played, one for each row that the game gives a dataset."""
        return tuple(self._record.actions())

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """The moves, set-ups included, with takebacks applied and captures written out."""
        return tuple(self._record.moves())

    @cached_property
    def _notes(self) -> defaultdict[int, Annotation]:
        """By ply. A variation of a long game has few, so they are made when needed."""
        return defaultdict(Annotation)

    @cached_property
    def annotations(self) -> tuple[Annotation, ...]:
        """An Annotation for each of `moves`, to read and edit. Most are empty, and so false."""
        return tuple(self._notes[ply] for ply in range(len(self._record)))

    @property
    def _is_annotated(self) -> bool:
        return bool(self.comment or any(self._notes.values()))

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

    def _branches(self, ply: int, depth: int) -> Iterator[tuple[Game, int]]:
        """The variations of a move, checked, each with the ply at which its own text begins."""
        for other in self._notes[ply].variations:
            where = f"a variation at ply {ply}"
            if not isinstance(other, Game):
                raise TypeError(f"{where} must be a Game, not {type(other).__name__}")
            if depth >= branches.MAX_NESTING:
                raise ValueError(f"variations may be nested {branches.MAX_NESTING} deep at most")
            theirs = other._moves_from(ply)
            if not theirs or not other._shares_moves(self._record, ply):
                raise ValueError(f"{where} must have the game's first {ply} moves, and then more")
            is_last = len(self._record) == ply + 1
            goes_on = is_last and len(theirs) > 1 and theirs[:1] == self._moves_from(ply)
            yield other, ply + (goes_on and not other._notes.get(ply))

    def _lines(self, counts: list[int], first: int = 0, depth: int = 0) -> Iterator[str]:
        """`counts` are the moves written and the variations' plies, which readers limit."""
        moves = self._moves_from(first)
        counts[0] += len(moves)
        counts[1] += (first + len(moves)) * (depth > 0)
        if counts[0] > branches.MAX_WRITTEN_MOVES or counts[1] > branches.MAX_PLIES:
            raise ValueError("the game and its variations have too many moves to be read again")
        if not isinstance(self.comment, str):
            raise TypeError(f"comment must be a str, not {type(self.comment).__name__}")
        yield from filter(None, [comments.written(self.comment)])
        for ply, move in enumerate(moves, first):
            note = self._notes[ply]
            yield " ".join(filter(None, [move, note.mark, comments.written(note.comment)]))
            for other, begins in self._branches(ply, depth):
                yield from ("(", *other._lines(counts, begins, depth + 1), ")")

    def _move_text(self) -> str:
        """With the annotations. Where there is no move, a comment gets a bare label after it."""
        if not self._is_annotated:
            return self._record.text(0, len(self._record))
        return "".join(f"{line}\n" for line in self._lines([0, 0])) + self._bare_label()

    def _bare_label(self) -> str:
        if len(self._record):
            return ""
        board = self.board()
        return f"{board.move_number}{'gs'[board.to_move]}\n"

    def _text(self, tags: dict[str, str], *, pgn: bool) -> str:
        start, pairs = self._record.start(), [*tags.items()]
        # A user's own tag of that name then follows the real one.
        own = [pair for pair in pairs if written_name(pair[0], pgn=pgn) == START_TAG]
        if start or any("[" in str(value) for _, value in own):
            others = (pair for pair in pairs if pair not in own)
            pairs = [*others, (START_TAG, start or f"1g [{'.' * 64}]"), *own]
        # Plain tags alone would be taken for prose.
        moves = self._move_text() or ("" if pgn or start or not tags else self._bare_label())
        return tag_lines(pairs, pgn=pgn) + moves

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

        seats = [(str(side).title(), str(tagging.Seat.of(self.tags, side))) for side in Color]
        shown = {
            n for side in Color for f in ("name", "rating") for n in tagging.player_tags(side, f)
        }
        others = (tag for tag in self.tags.items() if str(tag[0]).lower() not in shown)
        tags = [*seats, *sorted(others, key=lambda tag: str(tag[0]).lower() not in _FIRST_TAGS)]
        rows, plies = [tag for tag in tags if tag[1]][:7], len(self._record)
        last = self._record.text(max(plies - 4, 0), plies).splitlines()
        rows += [(label, move) for label, _, move in (line.partition(" ") for line in last)]
        summary = tables.table(f"Game of {plies} moves: {self.outcome or 'unfinished'}", rows)
        picture = board_svg(self.board(), 300, outcome=self.outcome)
        return tables.beside(picture.as_image("The final position"), summary)

    def __repr__(self) -> str:
        return f"<Game: {len(self._record)} moves, {self.outcome or 'unfinished'}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return self.tags == other.tags and self._text({}, pgn=False) == other._text({}, pgn=False)

    def _copy(self, first: int) -> Self:
        """With the annotations from this ply on. Records never change, so they are shared."""
        other = type(self).__new__(type(self))
        vars(other).update((k, v) for k, v in vars(self).items() if k in ("_record", "_fork"))
        other.tags, other.game_id, other.comment = {}, None, self.comment
        for ply, note in self._notes.items():
            if note and ply >= first:
                variations = [variation._copy(ply) for variation in note.variations]
                other._notes[ply] = Annotation(note.comment, note.mark, variations)
        return other

    def __copy__(self) -> Self:
        self._move_text()  # raises if a variation does not fit the game, or contains itself
        other = self._copy(0)
        other.tags, other.game_id = dict(self.tags), self.game_id
        return other

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> tuple[Any, ...]:
        moves = self._record.text(0, len(self._record))
        plain = self._record.start(), moves, dict(self.tags), self.game_id
        return (2, *plain, self._move_text()) if self._is_annotated else (1, *plain)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        match state:
            case (1, None | str() as start, str(moves), dict(tags), None | int() as game_id):
                self._record = stored_record(start, moves)
                self.tags, self.game_id = tags, game_id
            case (2, *plain, str(annotated)):
                Game.__setstate__(self, (1, *plain))
                self._read_notes(annotated)
            case _:
                raise ValueError("this pickled Game is damaged, or needs a newer release of arimaa")
