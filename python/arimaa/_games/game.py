"""Recorded games."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from arimaa._base import checks, pickles
from arimaa._base.errors import ParseError
from arimaa._base.pickles import public
from arimaa._base.types import Color, Outcome
from arimaa._core import Board, BoardBatch, Move, Record
from arimaa._formats import branches, comments, replaying, tagging
from arimaa._formats.game_text import START_TAG, GameText
from arimaa._formats.plies import ByPly, Ply, index_of, next_label, played_line
from arimaa._formats.splitting import split_games
from arimaa._formats.tagging import tag_lines, written_name
from arimaa._games.annotation import Annotation

_FIRST_TAGS = ("event", "date", "reason", "annotator")
_PICKLE_FORMAT = 2


def whole_turns(board: Board) -> Board:
    """A copy of a board without the turn in progress."""
    board = board.copy()
    if board.steps_so_far is not None:
        board.undo()
    return board


def stored_record(start: str | None, moves: str) -> Record:
    """Rebuilds a record from its `start()` and `text()`. The moves may follow the old rules."""
    return Record.parse(moves, Board.parse(start) if start else None, True)[0]


def _continued(record: Record, ply: int, moves: list[str]) -> Record:
    """A record's first `ply` moves, and then these, which are labelled and legal."""
    return stored_record(record.start(), record.text(0, ply) + "\n".join(moves))


class _Fork(NamedTuple):
    """Where a variation leaves the record `trunk`, and its labelled moves from that ply on."""

    trunk: Record
    ply: int
    moves: list[str]


@dataclass
class _WrittenSize:
    """How much of a game has been written so far, in the two measures that readers limit."""

    moves: int = 0
    # Each variation counts from the game's first move.
    variation_plies: int = 0


@public
class Game:
    """A recorded game: its tags, moves and outcome, and the board at any ply.

    Get one from `Game.parse`, `Game.from_board`, `read_games` or `Dataset.games`, and not from the
    constructor. `str(game)` is its move list. A label such as "12g" serves wherever a ply does: it
    names that move, and the board from which it is played.

    Attributes:
        tags: A dict of strings, such as the players' names, which may be edited.
        game_id: Its id in the dataset that it came from, or `None`.
        comment: The comment on the whole game. Those on its moves are in `annotations`.
    """

    comment: str = ""
    # Set in a variation, so that it is written and copied without replaying the moves it shares.
    _fork: _Fork | None = None
    # Set in a game from `unreplayed_game`.
    _replay: Callable[[], Record]

    def __init__(self, record: Record, tags: dict[str, str], game_id: int | None = None) -> None:
        if not isinstance(record, Record):
            raise TypeError("make a Game with Game.parse(text) or Game.from_board(board)")
        self._record = record
        self.tags = tags
        self.game_id = game_id

    @staticmethod
    def parse(text: str) -> Game:
        """Read and check one game.

        Args:
            text: A move list or PGN.

        Raises:
            ParseError: The text is not exactly one game, or a move is illegal.
        """
        checks.instance("text", text, str)
        games = split_games(enumerate(re.split(r"\r\n?|\n", text.removesuffix("\n")), 1))
        first = next(games, None)
        if first is None and text.strip():
            raise ParseError("found no moves; each begins with a label such as 1g")
        if second := next(games, None):
            raise ParseError("a second game follows; use read_games", line=second.line)
        return game_of_text(first or GameText())

    def _take_notes(self, line: replaying.ReplayedLine) -> Game:
        """Gives this game the comments, marks and variations of a line with the same moves."""
        self.comment = line.comment
        for ply, comment, mark, variations in line.notes:
            note = self._notes[ply]
            note.comment = comment
            note.mark = mark
            note.variations = [
                Game(other.record, tagging.for_result(other.result))._take_notes(other)
                for other in variations
            ]
            for other in note.variations:
                other._fork = _Fork(self._record, ply, moves_from(other, ply))
                other.comment, tags = comments.split_tags(other.comment)
                other.tags = tagging.without_outcome(tags) | other.tags
        return self

    @cached_property
    def _record(self) -> Record:
        """The record of a game from `unreplayed_game`, made on first use. Others set theirs."""
        return self._replay()

    def _shares_moves(self, record: Record, ply: int) -> bool:
        """Whether this game has the start and the first `ply` moves of `record`."""
        if self._fork and self._fork.trunk is record and ply <= self._fork.ply:
            return True
        mine = self._record
        return (mine.start(), mine.text(0, ply)) == (record.start(), record.text(0, ply))

    @staticmethod
    def from_board(
        board: Board, tags: Mapping[str, str] | None = None, outcome: Outcome | None = None
    ) -> Game:
        """The game that has been played on a board so far.

        Args:
            board: A board between two turns.
            tags: The game's tags, such as `{"White": "Ann"}`.
            outcome: An ending that the board does not show, such as a resignation.

        Raises:
            ValueError: A turn is in progress.
        """
        record = Record.of(board)
        if board.steps_so_far is not None:
            raise ValueError("a Game holds whole turns; finish or undo the one in progress")
        game = Game(record, {str(name): str(value) for name, value in (tags or {}).items()})
        if outcome is not None and outcome != game.outcome:
            game.tags = tagging.without_outcome(game.tags) | tagging.for_outcome(outcome)
        return game

    @cached_property
    def actions(self) -> tuple[int, ...]:
        """Every action in the order played, one for each row that the game gives a dataset."""
        return tuple(self._record.actions())

    @cached_property
    def moves(self) -> ByPly[Move]:
        """The moves, set-ups included, with takebacks applied and captures written out."""
        return ByPly(self._record, self._record.moves())

    @cached_property
    def _notes(self) -> defaultdict[int, Annotation]:
        """The annotations by ply, made on demand, as a variation of a long game needs few."""
        return defaultdict(Annotation)

    @cached_property
    def annotations(self) -> ByPly[Annotation]:
        """An Annotation for each of `moves`, to read and edit. Most are empty, and so false."""
        return ByPly(self._record, [self._notes[ply] for ply in range(len(self._record))])

    @property
    def text(self) -> str:
        """`comment` as a person reads it, without commands."""
        return comments.prose(self.comment)

    @property
    def gold(self) -> str:
        """The name of gold's player, under whichever tag; empty if the tags give none."""
        return tagging.Participant.of(self.tags, Color.GOLD).name

    @property
    def silver(self) -> str:
        """The name of silver's player, under whichever tag; empty if the tags give none."""
        return tagging.Participant.of(self.tags, Color.SILVER).name

    @property
    def outcome(self) -> Outcome | None:
        """The recorded result, or else what the rules say; None for an unfinished game."""
        return tagging.outcome(self.tags, self._record.outcome())

    def board(self, ply: Ply = -1) -> Board:
        """A new `Board`, with its history, after so many moves or before the move with this label.

        Past today's ending of an old game, a board shows the position and counts as finished.

        Args:
            ply: A number of moves, or a label such as "12g". A negative number counts back, so -1
                is the last board.

        Raises:
            IndexError: The game has no such position.
        """
        return self._record.board(ply_of(self, ply))

    def boards(self) -> BoardBatch:
        """`board(ply)` for the start of each move and for the last board, as one batch."""
        return self._record.boards()

    def extend(self, *moves: Move | str | Iterable[Move | str]) -> None:
        """Add moves at the end, and keep all notes and variations. After an error nothing changes.

        Args:
            *moves: `Move`s or their texts, or a list of them.

        Raises:
            IllegalMoveError: A move breaks a rule.
            ValueError: The game has a result.
        """
        end = len(self._record)
        line = played_line(self.board(), moves)
        if not line:
            return
        if self.outcome:
            raise ValueError(
                f"the game is over: {self.outcome}; go on with add_variation(-1, ...), "
                "or remove the result from its tags"
            )
        # Variations that went on from the last move now branch off at the move after it.
        last = variations_at(self, end - 1, 0) if end else ()
        onward = [other for other, begins in last if begins == end]
        self._set_record(_continued(self._record, end, line))
        for other in onward:
            self.remove_variation(other)
            self._add_variation(end, other)

    def add_variation(
        self, ply: Ply, *moves: Move | str | Iterable[Move | str], comment: str = ""
    ) -> Game:
        """Add a line of moves that begins at `board(ply)`.

        Args:
            ply: The number of moves that the line shares with the game, or the label of the move
                that it replaces, such as "12g".
            *moves: `Move`s or their texts, or a list of them.
            comment: The comment on the whole line.

        Returns:
            The line as a `Game`. Edit that to give it notes, more moves, or variations of its own.

        Raises:
            IllegalMoveError: A move breaks a rule.
        """
        checks.instance("comment", comment, str)
        begins = ply_of(self, ply)
        if self._fork and begins < self._fork.ply:
            raise ValueError(f"this variation shares move {ply} with its game; add the line there")
        if not len(self._record):
            raise ValueError("a game without moves has no variations; use extend")
        if not (line := played_line(self.board(begins), moves)):
            raise ValueError("a variation needs a move")
        # A line from the last board belongs to the last move, which it repeats.
        at = min(begins, len(self._record) - 1)
        variation = new_variation(self, at, self._record.text(at, begins).splitlines() + line)
        variation.comment = comment
        self._notes[at].variations.append(variation)
        return variation

    def remove_variation(self, variation: Game) -> None:
        """Remove one of this game's own variations, with all its notes.

        Args:
            variation: What `add_variation` returned, or one of an annotation's `variations`.
        """
        ply, index = self._place_of(variation)
        del self._notes[ply].variations[index]

    def promote_variation(self, variation: Game) -> Game | None:
        """Make one of this game's variations its main line, with that line's notes and result.

        Args:
            variation: What `add_variation` returned, or one of an annotation's `variations`.

        Returns:
            The old line, which takes the variation's place with its own notes and result. It is
                `None` if the variation merely went on from the end of an unfinished game.
        """
        ply, index = self._place_of(variation)
        others = [*variations_at(self, ply, 0)]
        new, begins = variation.__copy__(), others[index][1]
        old = Game(self._record, tagging.ending_tags(self.tags))
        self._notes[ply].variations = []
        for later in range(begins, len(self._record)):
            old._notes[later] = self._notes.pop(later, Annotation())
        self._notes.update((at, note) for at, note in new._notes.items() if at >= begins)
        about = comments.with_tags(new.comment, tagging.without_outcome(new.tags))
        self._notes[begins].comment = f"{about} {self._notes[begins].comment}".strip()
        self._set_record(new._record)
        for name in old.tags:
            del self.tags[name]
        self.tags.update(tagging.ending_tags(new.tags))
        is_kept = begins == ply or old.outcome is not None
        others[index : index + 1] = [(old, ply)] * is_kept
        for other, its_start in others:
            self._add_variation(min(its_start, begins), other)
        return old if is_kept else None

    def _add_variation(self, ply: int, variation: Game) -> None:
        """Attaches a game that has this one's first `ply` moves."""
        moves = moves_from(variation, ply)
        variation._fork = _Fork(self._record, ply, moves)
        self._notes[ply].variations.append(variation)

    def _place_of(self, variation: Game) -> tuple[int, int]:
        """The ply that holds a variation, and its index there."""
        for ply, note in self._notes.items():
            for index, other in enumerate(note.variations):
                if other is variation:
                    return ply, index
        raise ValueError("that is none of this game's variations; ask the line that it leaves")

    def _set_record(self, record: Record) -> None:
        self._record = record
        for cached in ("actions", "moves", "annotations"):
            vars(self).pop(cached, None)
        if fork := self._fork:
            self._fork = fork._replace(moves=record.text(fork.ply, len(record)).splitlines())

    def _annotated_moves(
        self, first: int, depth: int
    ) -> Iterator[tuple[int, str, Annotation, Iterator[tuple[Game, int]]]]:
        """Each move from ply `first` on: its ply, labelled text, annotation and variations."""
        for ply, move in enumerate(moves_from(self, first), first):
            yield ply, move, self._notes[ply], variations_at(self, ply, depth)

    def _annotated_lines(self, size: _WrittenSize, first: int = 0, depth: int = 0) -> Iterator[str]:
        """The lines of text for the moves from ply `first` on, with their annotations."""
        moves = moves_from(self, first)
        size.moves += len(moves)
        if depth > 0:
            size.variation_plies += first + len(moves)
        if size.moves > branches.MAX_WRITTEN_MOVES or size.variation_plies > branches.MAX_PLIES:
            raise ValueError("the game and its variations have too many moves to be read again")
        checks.instance("comment", self.comment, str)
        tags = tagging.without_outcome(self.tags) if depth > 0 else {}
        if comment := comments.written(comments.with_tags(self.comment, tags)):
            yield comment
        for _, move, note, variations in self._annotated_moves(first, depth):
            yield " ".join(filter(None, [move, note.mark, comments.written(note.comment)]))
            for other, begins in variations:
                yield from ("(", *other._annotated_lines(size, begins, depth + 1), ")")
        if depth > 0 and tagging.outcome(self.tags, None) and (ending := self.outcome):
            yield f"{tagging.result_of(self.tags, ending)} {tagging.CODES[ending.termination]}"

    def _bare_label(self) -> str:
        """For a game without moves, a line with only the first label, which marks it as a game."""
        if len(self._record):
            return ""
        return next_label(self.board()) + "\n"

    def _text(self, tags: dict[str, str], *, pgn: bool) -> str:
        """The game with these tags, as a move list or as PGN without its closing result."""
        start = self._record.start()
        pairs = [*tags.items()]
        # A user's tag that has the start tag's name is written after the real start tag.
        own = [pair for pair in pairs if written_name(pair[0], pgn=pgn) == START_TAG]
        if start or any("[" in str(value) for _, value in own):
            others = (pair for pair in pairs if pair not in own)
            pairs = [*others, (START_TAG, start or f"1g [{'.' * 64}]"), *own]
        # Plain tags alone would be taken for prose.
        moves = move_text(self) or ("" if pgn or start or not tags else self._bare_label())
        return tag_lines(pairs, pgn=pgn) + moves

    def pgn(self) -> str:
        """The game in AEI's PGN."""
        outcome = self.outcome
        tags = tagging.without_outcome(self.tags)
        result = tagging.result_of(self.tags, outcome)
        if outcome:
            tags["ResultCode"] = tagging.CODES[outcome.termination]
        return self._text(tags | {"Result": result}, pgn=True) + result + "\n"

    def html(self, *, flipped: bool = False, style: str = "animals") -> str:
        """A whole web page that replays the game with its notes and variations.

        It needs no kernel and no network. Save it as UTF-8.

        Args:
            flipped: Whether silver is at the bottom.
            style: How the pieces are drawn: "animals" or "chess".
        """
        from arimaa._games.exports import page

        return page(self.__copy__(), flipped, style)

    def gif(
        self,
        *,
        start: Ply = 0,
        end: Ply = -1,
        seconds: float = 1.0,
        size: int = 400,
        flipped: bool = False,
        style: str = "animals",
    ) -> bytes:
        """The bytes of an animated GIF, which a notebook plays. It needs the extra `image`.

        Args:
            start: The ply or the label of the first board shown.
            end: The ply or the label of the last board shown. -1 is the game's last.
            seconds: How long each board is shown. The last is shown three times as long.
            size: The width of the board in pixels.
            flipped: Whether silver is at the bottom.
            style: How the pieces are drawn: "animals" or "chess".
        """
        from arimaa._games.exports import animation

        plies = range(ply_of(self, start), ply_of(self, end) + 1)
        return animation(self, plies, seconds, size, flipped, style)

    def __str__(self) -> str:
        return self._text(self.tags, pgn=False)

    def _repr_html_(self) -> str:
        from arimaa._drawing import tables
        from arimaa._drawing.board import board_svg

        players = [
            (str(side).title(), str(tagging.Participant.of(self.tags, side))) for side in Color
        ]
        shown = {
            n for side in Color for f in ("name", "rating") for n in tagging.player_tags(side, f)
        }
        others = (
            tag
            for tag in tagging.without_outcome(self.tags).items()
            if str(tag[0]).lower() not in shown and tag[0] != tagging.JOB_TAG
        )
        tags = [*players, *sorted(others, key=lambda tag: str(tag[0]).lower() not in _FIRST_TAGS)]
        rows = [tag for tag in tags if tag[1]][:7]
        plies = len(self._record)
        last = self._record.text(max(plies - 4, 0), plies).splitlines()
        rows += [(label, move) for label, _, move in (line.partition(" ") for line in last)]
        title = f"Game of {plies} moves: {self.outcome or 'unfinished'}"
        summary = tables.table(title, rows, self.text)
        picture = board_svg(self.board(), 300, outcome=self.outcome)
        return tables.beside(picture.as_image("The final position"), summary)

    def __repr__(self) -> str:
        return f"<Game: {len(self._record)} moves, {self.outcome or 'unfinished'}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return self.tags == other.tags and self._text({}, pgn=False) == other._text({}, pgn=False)

    def _copy(self, first: int) -> Self:
        """A copy with the annotations from ply `first` on. It shares the record."""
        other = type(self).__new__(type(self))
        shared = ("_record", "_replay", "_fork")
        vars(other).update((name, value) for name, value in vars(self).items() if name in shared)
        other.tags, other.game_id, other.comment = dict(self.tags), self.game_id, self.comment
        for ply, note in self._notes.items():
            if note and ply >= first:
                variations = [variation._copy(ply) for variation in note.variations]
                other._notes[ply] = Annotation(note.comment, note.mark, variations)
        return other

    def __copy__(self) -> Self:
        move_text(self)  # raises if a variation does not fit the game, or contains itself
        other = self._copy(0)
        other._fork = None  # a variation's copy is a game of its own
        return other

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> tuple[Any, ...]:
        moves = self._record.text(0, len(self._record))
        plain = self._record.start(), moves, dict(self.tags), self.game_id
        return (2, *plain, move_text(self)) if has_annotations(self) else (1, *plain)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        pickles.check_format(self, state[0], _PICKLE_FORMAT)
        match state:
            case (1, None | str() as start, str(moves), dict(tags), None | int() as game_id):
                self._record = stored_record(start, moves)
                self.tags, self.game_id = tags, game_id
            case (2, *plain, str(annotated)):
                Game.__setstate__(self, (1, *plain))
                load_annotations(self, annotated)
            case _:
                raise pickles.damaged(self)


# The rest is what other packages use of a Game beyond its public members.


def game_of_text(text: GameText) -> Game:
    """Replays and checks one game's text. Raises ParseError."""
    line = replaying.replay(text)
    return Game(line.record, text.tags)._take_notes(line)


def record_of(game: Game) -> Record:
    """The core's record of a game's start and moves."""
    return game._record


def ply_of(game: Game, ply: Ply) -> int:
    """The ply from 0 of a number or a label, as `Game.board` counts. Raises IndexError."""
    return index_of(game._record, ply)


def annotation_at(game: Game, ply: int) -> Annotation:
    """`game.annotations[ply]`, without making the others or replaying a variation."""
    return game._notes[ply]


def has_annotations(game: Game) -> bool:
    return bool(game.comment or any(game._notes.values()) or (game._fork and game.tags))


def moves_from(game: Game, ply: int) -> list[str]:
    """The moves from this ply to the end, each as text after its label."""
    if game._fork and ply >= game._fork.ply:
        return game._fork.moves[ply - game._fork.ply :]
    return game._record.text(ply, len(game._record)).splitlines()


def unreplayed_game(replay: Callable[[], Record], game_id: int | None = None) -> Game:
    """A game without tags, which calls `replay` when it first needs its moves."""
    game = Game.__new__(Game)
    game._replay, game.tags, game.game_id = replay, {}, game_id
    return game


def new_variation(game: Game, ply: int, moves: list[str]) -> Game:
    """A game with the first `ply` moves of `game`, and then `moves`.

    Those must be labelled, legal and written in full, as they are not replayed until needed.
    """
    trunk = game._record
    variation = unreplayed_game(lambda: _continued(trunk, ply, moves))
    variation._fork = _Fork(trunk, ply, moves)
    return variation


def variations_at(game: Game, ply: int, depth: int) -> Iterator[tuple[Game, int]]:
    """The variations of a move, checked, each with the ply at which its own text begins.

    `depth` is how deeply `game` itself is nested.
    """
    for other in game._notes[ply].variations:
        where = f"a variation at ply {ply}"
        checks.instance(where, other, Game)
        if depth >= branches.MAX_NESTING:
            raise ValueError(f"variations may be nested {branches.MAX_NESTING} deep at most")
        moves = moves_from(other, ply)
        if not moves or not other._shares_moves(game._record, ply):
            raise ValueError(f"{where} must have the game's first {ply} moves, and then more")
        for shared, note in other._notes.items():
            if shared < ply and note and note != game._notes.get(shared):
                raise ValueError(
                    f"{where} has a note at ply {shared}, on a move that it shares with the game; "
                    "put that note on the game's own move"
                )
        # A variation that continues past the game's last move need not repeat that move.
        is_last = len(game._record) == ply + 1
        continues = is_last and len(moves) > 1 and moves[:1] == moves_from(game, ply)
        yield other, ply + 1 if continues and not other._notes.get(ply) else ply


def move_text(game: Game) -> str:
    """A game's move list with its annotations, and without tags."""
    if not has_annotations(game):
        return game._record.text(0, len(game._record))
    lines = game._annotated_lines(_WrittenSize())
    return "".join(f"{line}\n" for line in lines) + game._bare_label()


def load_annotations(game: Game, text: str) -> None:
    """Gives a game the annotations in what `move_text` once wrote for the same moves."""
    start = game._record.start()
    whole = tag_lines([(START_TAG, start)] if start else [], pgn=True) + text
    first = next(split_games(enumerate(whole.split("\n"), 1)), GameText())
    line = replaying.replay(first, old_rules=True)
    if line.record.moves() != game._record.moves():
        raise ValueError("a game's annotations are not of its moves")
    game._take_notes(line)
