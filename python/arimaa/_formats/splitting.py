"""Where one game of a move list or PGN ends and the next begins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from arimaa._formats import tagging
from arimaa._formats.game_text import START_TAG, GameText, check_size
from arimaa._formats.line_kinds import TextLine, classify


class _PendingGame:
    """A game whose lines are still coming."""

    def __init__(self, *, after_blank: bool = True) -> None:
        self.text = GameText()
        self.moves: list[str] = []
        # Whether a blank line came before it, and whether a result such as `1-0` has ended it.
        self.after_blank = after_blank
        self.closed = False
        # Prose after the latest move: a title if a new game follows, and otherwise a mistake.
        self._prose: list[str] = []
        # Comments on lines of their own, of which the last may be the next game's.
        self.loose_comments: list[TextLine] = []
        self._line_count = self._size = self._open_variations = 0
        # A repeated tag has only its first line in `text`, until it is finished.
        self._tag_lines: dict[str, list[str]] = {}

    def is_ended_by(self, line: TextLine, *, after_blank: bool) -> bool:
        """Whether this line belongs to the next game."""
        if self.closed:
            return line.kind != "blank"
        if not self.moves:
            return line.kind == "tag" and line.tag in self.text.tags and after_blank
        if not line.is_first_move:
            return line.kind in ("tag", "bad tag")
        return not self.moves[-1].rstrip("{} \n").lower().endswith(("takeback", "(", "["))

    def add(self, line: TextLine) -> None:
        self._line_count += 1
        self._size += line.size
        check_size(self._line_count, self._size, line.number)
        tags = self.text.tags
        if line.kind == "moves" or (line.kind == "signs" and self.moves):
            count = line.text.count
            self._open_variations += count("(") + count("[") - count(")") - count("]")
        if line.result and self._open_variations > 0:
            line = line._replace(kind="moves", text=f"{line.text} {line.result}", result="")
        if line.kind == "tag":
            self._tag_lines.setdefault(line.tag, []).append(line.text)
            tags.setdefault(line.tag, line.text)
        elif line.kind == "signs" and not line.text.strip("{} \n"):
            self.loose_comments.append(line)
        elif line.kind == "moves" or (line.kind == "signs" and self.moves):
            if not self.moves and not self.text.problem:
                self.text.line = line.number
            self._add_moves(line.text, line.comments)
        elif line.kind == "bad":
            self.refuse(line.number, line.text)
        elif line.kind == "bad tag":
            self.refuse(line.number, 'a PGN tag is written [Name "value"], with straight quotes')
        elif self.moves:
            self._prose.append(line.text)
        if line.result and (self.moves or tags):
            self._close(line.number, line.result)

    def _add_moves(self, text: str, comments: Sequence[str]) -> None:
        """Appends a line of moves, after any prose and comments that were waiting before it."""
        earlier = [comment for line in self.loose_comments for comment in line.comments]
        self.text.comments += [*earlier, *comments]
        if self.moves:
            self._prose += ("\n" * line.text.count("\n") for line in self.loose_comments)
        self.moves += [*self._prose, "{} " * len(earlier) + text]
        self._prose, self.loose_comments = [], []

    def refuse(self, number: int, problem: str) -> None:
        """Marks the game as unreadable. Only its first problem is reported."""
        if not self.text.problem:
            self.text.problem, self.text.line = problem, number

    def _close(self, number: int, result: str) -> None:
        """Ends the game at its result, which must agree with its Result tag."""
        self.join_tags()
        self.closed = True
        tags = self.text.tags
        tags |= {
            n: v for n, v in tagging.for_result(result).items() if not tagging.find(tags, n.lower())
        }
        if not tagging.agree(tagged := tagging.find(tags, "result"), result.split()[0]):
            self.refuse(number, f"the Result tag says {tagged}, but the moves end with {result}")

    def join_tags(self) -> None:
        """Gives each repeated tag all its values, one on each line."""
        self.text.tags.update((name, "\n".join(lines)) for name, lines in self._tag_lines.items())
        self._tag_lines = {}

    def finished(self) -> Iterator[GameText]:
        """Yields the game's text, or nothing if no line of a game was added."""
        self.join_tags()
        if self.loose_comments and (self.moves or self.text.tags):
            self._prose = []
            self._add_moves("", ())
        self.text.moves = "\n".join(self.moves)
        if self.text.tags or self.moves or self.text.problem:
            yield self.text


def split_games(lines: Iterable[tuple[int, str]]) -> Iterator[GameText]:
    """The games in a move list or PGN. Prose between games, such as a title, is passed over."""
    # A game that tags follow is kept back until it is clear that the tags begin another game.
    previous, current = _PendingGame(), _PendingGame()
    number, after_blank = 0, False
    for line in classify(lines):
        number = line.number
        if current.is_ended_by(line, after_blank=after_blank):
            yield from previous.finished()
            previous, current = current, _PendingGame(after_blank=after_blank)
            is_adjoining = not (after_blank or previous.closed)
            if previous.loose_comments and line.is_first_move and is_adjoining:
                current.loose_comments.append(previous.loose_comments.pop())
        if line.kind == "tag" and previous.moves and not current.text.tags:
            previous.loose_comments += current.loose_comments
            current.loose_comments = []
        if line.kind == "moves" and not current.moves and line.text[0] in "([":
            line = line._replace(kind="prose")
        if line.kind == "moves" and not current.moves:
            _check_tags_between(previous, current, line)
            yield from previous.finished()
            previous = _PendingGame()
        current.add(line)
        after_blank = line.kind == "blank"
    _settle_last_tags(previous, current, number)
    yield from previous.finished()
    yield from current.finished()


def _check_tags_between(previous: _PendingGame, current: _PendingGame, moves: TextLine) -> None:
    """Refuses both games if the tags before these moves may belong to the earlier one."""
    if not previous.moves or previous.closed or not current.text.tags:
        return
    may_go_on = not moves.is_first_move and START_TAG not in current.text.tags
    if may_go_on or not (current.after_blank or previous.text.tags):
        name = next(iter(current.text.tags))
        for game in (previous, current):
            game.refuse(
                moves.number,
                f"the tag {name} before this line may belong to either game; "
                "put tags before their moves, and a blank line between games",
            )


def _settle_last_tags(previous: _PendingGame, current: _PendingGame, number: int) -> None:
    """Tags that end a file belong to the game before them, unless it has its own of that name."""
    if not previous.moves or current.moves or current.closed or current.text.problem:
        return
    if current.text.tags.keys() & previous.text.tags.keys():
        current.refuse(number, "the file ends with tags that have no moves")
    else:
        current.join_tags()
        previous.loose_comments += current.loose_comments
        previous.text.tags, current.text.tags = previous.text.tags | current.text.tags, {}
