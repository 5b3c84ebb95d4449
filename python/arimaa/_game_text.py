"""The text around a game's moves: tags, results, and where one game ends and the next begins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from arimaa import _tags
from arimaa._errors import ParseError

# The longest games on record have a few hundred moves.
MAX_MOVES = 100_000
# Bounds the text that is held or skipped for one game, before its moves can be counted.
MAX_GAME_LINES = 3 * MAX_MOVES
MAX_GAME_CHARACTERS = 2**24

START_TAG = "Position"

_NAME = r"[^\W\d][\w ./-]{0,63}"
_PLAIN_TAG = re.compile(rf"({_NAME}):(.*)")
_PGN_TAG = re.compile(rf'\[\s*({_NAME})\s*"(.*)"\s*\]')
_LABEL = re.compile(r"\d+[gswb]\.?(\s|\\n|$)", re.IGNORECASE)
_ANY_MOVE = re.compile(r"(?:\b|(?<=\\n))\d{1,10}[gswb]\.?\s+[a-z]", re.IGNORECASE)
_TOKEN = re.compile(
    r"(?<![\w/.-])([EMHDCRemhdcr][a-h][1-8][neswx]?|[a-h][1-8][nesw])(?!\S)"
    r"|^(?i:pass|takeback|resigns?|lost)$"
)
_NOT_A_TAG = re.compile(r"\w+://")
_FIRST_MOVE = re.compile(r"1[gw]\.?\s+[EMHDCR][a-hA-H][1-8](\s|$)", re.IGNORECASE)
_RESULT = re.compile(r"(?:^|\s)(1-0|0-1|1/2-1/2|\*)$")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}


@dataclass
class GameText:
    """One game, not yet replayed. `line` is where its moves begin."""

    tags: dict[str, str] = field(default_factory=dict)
    moves: str = ""
    line: int = 1
    problem: str | None = None


class TooLongError(ParseError):
    """Past a limit, which stops a reader where other faults skip a game."""


def too_long(line: int | None) -> ParseError:
    return TooLongError(
        f"a game may have {MAX_MOVES:,} moves at most, in {MAX_GAME_LINES:,} lines and "
        f"{MAX_GAME_CHARACTERS:,} characters",
        line=line,
    )


def check_length(text: GameText) -> None:
    # No move takes fewer than four characters, so ordinary games need no counting.
    if len(text.moves) > 4 * MAX_MOVES and len(_ANY_MOVE.findall(text.moves)) > MAX_MOVES:
        raise too_long(text.line)


def _tag(line: str) -> tuple[str, str] | None:
    if line.startswith("["):
        match = _PGN_TAG.fullmatch(re.sub(r"^[^\"]*", lambda name: " ".join(name[0].split()), line))
        if match:
            return match[1].strip(), re.sub(r'\\[\\"nr]', lambda m: _UNESCAPES[m[0]], match[2])
    elif match := _PLAIN_TAG.fullmatch(line):
        return match[1].strip(), match[2].strip()
    return None


def begins_game(line: str) -> bool:
    """Whether a line marks its file as one of games. `Tag: value` does not, being common prose."""
    line = line.strip().strip("\ufeff\u200b")
    return bool(_LABEL.match(line) or _PGN_TAG.fullmatch(line) or line.startswith(f"{START_TAG}:"))


class _Draft:
    """A game whose lines are still coming."""

    def __init__(self) -> None:
        self.text, self.lines = GameText(), list[str]()
        # Prose after the latest move: a title if a new game follows, and otherwise a mistake.
        self.prose: list[str] = []
        self.last_move, self.closed = "", False
        self._line_count = self._size = 0

    def count(self, number: int, line: str) -> None:
        self._line_count, self._size = self._line_count + 1, self._size + len(line)
        if self._line_count > MAX_GAME_LINES or self._size > MAX_GAME_CHARACTERS:
            raise too_long(number)

    def refuse(self, number: int, problem: str) -> None:
        if not self.text.problem:
            self.text.problem, self.text.line = problem, number

    def add_tag(self, name: str, value: str) -> None:
        tags = self.text.tags
        tags[name] = f"{tags[name]}\n{value}" if name in tags else value

    def add_moves(self, number: int, line: str) -> None:
        if not self.lines and not self.text.problem:
            self.text.line = number
        self.lines += [*self.prose, line]
        self.prose, self.last_move = [], line

    def close(self, number: int, result: str) -> None:
        self.closed, tagged = True, _tags.find(self.text.tags, "result")
        if not tagged and result != "*":
            self.text.tags["Result"] = result
        elif result != "*" and not _tags.agree(tagged, result):
            self.refuse(number, f"the Result tag says {tagged}, but the moves end with {result}")

    def finished(self) -> Iterator[GameText]:
        self.text.moves = "\n".join(self.lines)
        if self.text.tags or self.lines or self.text.problem:
            yield self.text


def split_games(lines: Iterable[tuple[int, str]]) -> Iterator[GameText]:
    """The games in a move list or PGN. Prose between games, such as a title, is passed over."""
    # A game that tags follow is held until it is clear that they begin another.
    held, draft = _Draft(), _Draft()
    after_blank = held_touches = False
    for number, raw in lines:
        line = raw.strip().strip("\ufeff\u200b")
        tag = None if line[:1].isdigit() or _NOT_A_TAG.match(line) else _tag(line)
        words = "" if tag else line.partition("#")[0].rstrip()
        result = _RESULT.search(words[-9:])
        words = words.removesuffix(result[1]).rstrip() if result else words
        bad_tag = words.startswith("[")
        moves = not bad_tag and bool(_LABEL.match(words) or _TOKEN.search(words))
        first = moves and bool(_FIRST_MOVE.match(words))

        if draft.lines:
            ends = tag or bad_tag or (first and not draft.last_move.lower().endswith("takeback"))
        else:
            ends = bool(tag and tag[0] in draft.text.tags and after_blank)
        if ends or (draft.closed and line):
            yield from held.finished()
            held, draft, held_touches = draft, _Draft(), not after_blank
        if moves and not draft.lines:
            if held.lines and not held.closed and draft.text.tags:
                _check_boundary(held, draft, number, first=first, touches=held_touches)
            yield from held.finished()
            held = _Draft()

        draft.count(number, raw)
        if tag:
            draft.add_tag(*tag)
        elif moves:
            draft.add_moves(number, words)
        elif bad_tag:
            draft.refuse(number, 'a PGN tag is written [Name "value"], with straight quotes')
        elif draft.lines:
            draft.prose.append(words)
        if result and (draft.lines or draft.text.tags):
            draft.close(number, result[1])
        after_blank = not line
    if held.lines and not (draft.lines or draft.closed or draft.text.problem):
        if draft.text.tags.keys() & held.text.tags.keys():
            draft.refuse(number, "the file ends with tags that have no moves")
        else:
            held.text.tags, draft = held.text.tags | draft.text.tags, _Draft()
    yield from held.finished()
    yield from draft.finished()


def _check_boundary(
    held: _Draft, draft: _Draft, number: int, *, first: bool, touches: bool
) -> None:
    """Refuses both games if the tags between them may belong to the earlier one."""
    if (not first and START_TAG not in draft.text.tags) or (touches and not held.text.tags):
        name = next(iter(draft.text.tags))
        for game in (held, draft):
            game.refuse(
                number,
                f"the tag {name} before this line may belong to either game; "
                "put tags before their moves, and a blank line between games",
            )


def tag_lines(tags: Mapping[str, object], *, pgn: bool) -> str:
    """Tags as lines that read back the same, and a blank line after them."""
    lines = []
    for key, value in tags.items():
        name, text = re.sub(r"[^\w ./-]", "_", str(key)).strip()[:63].rstrip(), str(value)
        name = "_".join(name.split()) if pgn else " ".join(name.split())
        name = name if re.fullmatch(_NAME, name) else f"_{name}"
        if pgn or text != text.strip() or not text.isprintable():
            lines.append(f'[{name} "{text.translate(str.maketrans(_ESCAPES))}"]\n')
        else:
            lines.append(f"{name}: {text}".rstrip() + "\n")
    return "".join(lines) + "\n" * bool(lines)
