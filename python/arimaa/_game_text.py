"""The text around a game's moves: tags, results, and where one game ends and the next begins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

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
_TOKEN = re.compile(r"[emhdcr]?[a-h][1-8][nesw]?(\s|$)", re.IGNORECASE)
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


def split_games(lines: Iterable[tuple[int, str]]) -> Iterator[GameText]:
    """The games in a move list or PGN. Text between games, such as a title, is passed over."""
    game, moves = GameText(), list[str]()
    last, line_count, size = "", 0, 0

    def finish() -> Iterator[GameText]:
        nonlocal game, moves, line_count, size
        game.moves = "\n".join(moves)
        finished, game, moves, line_count, size = game, GameText(), [], 0, 0
        if finished.tags or finished.moves:
            yield finished

    for number, raw in lines:
        line = raw.strip().strip("\ufeff\u200b")
        tag = None if line[:1].isdigit() else _tag(line)
        if moves:
            ends = tag or (_FIRST_MOVE.match(line) and not last.lower().endswith("takeback"))
        else:
            ends = tag and tag[0] in game.tags and not last
        if ends:
            yield from finish()
        line_count, size = line_count + 1, size + len(raw)
        if line_count > MAX_GAME_LINES or size > MAX_GAME_CHARACTERS:
            raise too_long(number)
        uncommented = line.partition("#")[0].rstrip()
        result = None if tag else _RESULT.search(uncommented[-9:])
        if result:
            uncommented = uncommented.removesuffix(result[1])
        if tag:
            name, value = tag
            game.tags[name] = f"{game.tags[name]}\n{value}" if name in game.tags else value
        elif moves or _LABEL.match(uncommented) or _TOKEN.match(uncommented):
            game.line = game.line if moves else number
            moves.append(uncommented)
        if uncommented or not moves:
            last = uncommented
        if result and (moves or game.tags):
            _note_result(game, result[1])
            yield from finish()
    yield from finish()


def _note_result(game: GameText, result: str) -> None:
    tagged = next((value for name, value in game.tags.items() if name.lower() == "result"), None)
    if tagged is None and result != "*":
        game.tags["Result"] = result
    elif {tagged, result} == {"1-0", "0-1"}:
        game.problem = f"the Result tag says {tagged}, but the moves end with {result}"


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
