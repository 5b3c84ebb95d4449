"""A game's tags: how they are written, and what they say of its players, result and date.

Their names are matched in any letter case.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from arimaa._base.types import Color, Outcome, Termination

_NAME = r"[^\W\d][\w ./-]{0,63}"
_PLAIN_TAG = re.compile(rf"({_NAME}):(.*)")
PGN_TAG = re.compile(rf'\[\s*({_NAME})\s*"(.*)"\s*\](?:\s*;.*)?')
# In arimaa.com's plain form, a value of several lines stands between two of these.
FENCE = "-=+=-"
# A reader looks only so far for the first line that shows a file to be one of games.
HEAD_LINES = 1000
_ADDRESS = re.compile(r"\w+://")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
# Since this date a side that loses its rabbits loses the game, and a third repetition is illegal.
TODAYS_RULES_SINCE = datetime(2008, 7, 1, tzinfo=UTC).timestamp()

_WINNERS = {
    **dict.fromkeys(["w", "g", "1-0", "white", "gold"], Color.GOLD),
    **dict.fromkeys(["b", "s", "0-1", "black", "silver"], Color.SILVER),
}
_DRAWS = ("d", "draw", "1/2-1/2")
# The archive's letter for each way that a game can end.
CODES = dict(zip(Termination, "gemstrifapnu", strict=True))
_ENDINGS = {text: ending for ending, code in CODES.items() for text in (code, ending.value)}
_ENDINGS |= dict.fromkeys(["time forfeit", "timeout", "time out"], Termination.TIME)
_ENDINGS |= dict.fromkeys(["resign", "resigns", "resigned"], Termination.RESIGNATION)
_ENDINGS |= dict.fromkeys(["illegal move", "rules infraction"], Termination.ILLEGAL_MOVE)
OUTCOME_NAMES = ("result", "termination", "resultcode")
# The tag for how many of the first moves came with the starting board, and were not chosen.
GIVEN_MOVES = "GivenMoves"
# The tag for the first side that would have resigned, in a game that was played out instead.
WOULD_RESIGN = "WouldResign"
# The tag for the move that lost a game by breaking a rule.
ILLEGAL_MOVE = "IllegalMove"
# The tag for the settings of the `arimaa analyse` run that annotated a game.
JOB_TAG = "AnalysisJob"

# For gold and for silver, the names that programs give to each fact about a player.
_SIDES = ("gold", "white", "w", "g"), ("silver", "black", "b", "s")
_PLAYER_FACTS = {"name": ("", "username", "player"), "rating": ("rating", "elo"), "kind": ("type",)}
_KINDS = {"h": "human", "b": "bot", "p": "bot", "c": "bot"}


def read_tag(line: str) -> tuple[str, str] | None:
    """The name and the value, if the line is a tag."""
    if line[:1].isdigit() or _ADDRESS.match(line):
        return None
    if line.startswith("["):
        match = PGN_TAG.fullmatch(re.sub(r"^[^\"]*", lambda name: " ".join(name[0].split()), line))
        if match:
            return match[1].strip(), re.sub(r'\\[\\"nr]', lambda m: _UNESCAPES[m[0]], match[2])
    elif match := _PLAIN_TAG.fullmatch(line):
        return match[1].strip(), match[2].strip()
    return None


def written_name(key: object, *, pgn: bool) -> str:
    """A tag's name, changed where needed so that it can be read back."""
    name = re.sub(r"[^\w ./-]", "_", str(key)).strip()[:63].rstrip()
    name = "_".join(name.split()) if pgn else " ".join(name.split())
    return name if re.fullmatch(_NAME, name) else f"_{name}"


def tag_lines(tags: Sequence[tuple[object, object]], *, pgn: bool) -> str:
    """Tags as lines that read back the same, and a blank line after them."""
    lines = []
    # Only a tag in brackets marks a file as one of games, so too many plain ones would hide it.
    in_brackets = pgn or len(tags) > HEAD_LINES // 2
    for key, value in tags:
        name, text = written_name(key, pgn=pgn), str(value)
        if in_brackets or text != text.strip() or not text.isprintable() or text.startswith(FENCE):
            lines.append(f'[{name} "{text.translate(str.maketrans(_ESCAPES))}"]\n')
        else:
            lines.append(f"{name}: {text}".rstrip() + "\n")
    return "".join(lines) + "\n" if lines else ""


def find(tags: Mapping[str, str], *names: str) -> str:
    """The first of these tags that has a value, or an empty string. `names` are in lower case."""
    for name in names:
        if value := tags.get(name) or next((tags[key] for key in tags if key.lower() == name), ""):
            return str(value).strip()
    return ""


def player_tags(side: int, fact: str) -> list[str]:
    """The tags that may give one fact about a side's player: its name, rating or kind."""
    names = (prefix + suffix for suffix in _PLAYER_FACTS[fact] for prefix in _SIDES[side])
    return [name for name in names if len(name) > 1]


class Participant(NamedTuple):
    """The player of one colour. `kind` is human or bot; what the tags do not say is empty."""

    name: str
    rating: float | None
    kind: str

    @staticmethod
    def of(tags: Mapping[str, str], side: int) -> Participant:
        name, rating, kind = (find(tags, *player_tags(side, fact)) for fact in _PLAYER_FACTS)
        return Participant(name, number(rating), _KINDS.get(kind[:1].lower(), ""))

    def __str__(self) -> str:
        rating = "" if self.rating is None else f" ({self.rating:.0f})"
        return f"{self.name[:60] or '?'}{rating}" if self.name or rating else ""


def is_draw(tags: Mapping[str, str]) -> bool:
    return find(tags, "result").lower() in _DRAWS


def agree(result: str, other: str) -> bool:
    """Whether two results can both be true. One that is unknown agrees with any."""
    known = {**_WINNERS, **dict.fromkeys(_DRAWS, "draw")}
    return len({known[text] for text in (result.lower(), other.lower()) if text in known}) < 2


def outcome(tags: Mapping[str, str], by_rules: Outcome | None) -> Outcome | None:
    """The recorded outcome. The rules fill in what the tags leave out, if they agree with them."""
    winner = _WINNERS.get(find(tags, "result").lower())
    ending = _ENDINGS.get(find(tags, "termination").lower()) or _ENDINGS.get(
        find(tags, "resultcode").lower()
    )
    if not is_draw(tags):
        has_same_winner = by_rules and winner in (None, by_rules.winner)
        if by_rules and has_same_winner and ending in (None, by_rules.termination):
            return by_rules
        if winner is None and ending is None:
            return None
    return Outcome(winner, ending or Termination.UNKNOWN)


def for_outcome(outcome: Outcome) -> dict[str, str]:
    """The archive's two tags for an outcome."""
    result = "u" if outcome.winner is None else "wb"[outcome.winner]
    return {"result": result, "termination": CODES[outcome.termination]}


def for_result(text: str) -> dict[str, str]:
    """PGN's tags for a result and perhaps its letter, such as `0-1 t`."""
    tags = zip(("Result", "ResultCode"), text.split(), strict=False)
    return {name: value for name, value in tags if value != "*"}


def result_of(tags: Mapping[str, str], ending: Outcome | None) -> str:
    """The result as PGN writes it."""
    if ending and ending.winner is not None:
        return ("1-0", "0-1")[ending.winner]
    return "1/2-1/2" if is_draw(tags) else "*"


def without_outcome(tags: Mapping[str, str]) -> dict[str, str]:
    """A copy of the tags without those that record the result."""
    return {name: value for name, value in tags.items() if name.lower() not in OUTCOME_NAMES}


def ending_tags(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags that belong to the game's ending."""
    names = (*OUTCOME_NAMES, ILLEGAL_MOVE.lower())
    return {name: value for name, value in tags.items() if name.lower() in names}


def for_start(plies: int) -> dict[str, str]:
    """The tag that records how many moves came with the starting board, if any did."""
    return {GIVEN_MOVES: str(plies)} if plies else {}


def given_moves(tags: Mapping[str, str]) -> int:
    """How many moves came with the starting board, as `for_start` records it."""
    return int(min(max(number(find(tags, GIVEN_MOVES.lower())) or 0, 0), 2**31))


def number(text: str) -> float | None:
    """A whole number, also as a spreadsheet shows it: 1,516 or 1.77E+09."""
    if re.fullmatch(r"\d{1,3}([,.'\s]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    if re.fullmatch(r"-?\d{1,15}([.,]\d+)?([eE]\+?0?\d)?", text):
        return float(text.replace(",", "."))
    return None


def timestamp(tags: Mapping[str, str]) -> float | None:
    """When the game ended, or else began, in seconds since 1970."""
    for name in ("endts", "startts"):
        if (seconds := number(find(tags, name))) and 0 < seconds < 2**36:
            return seconds
    if date := re.match(r"(\d{4})[-./](\d\d?|\?\?)[-./](\d\d?|\?\?)", find(tags, "date")):
        year, month, day = (1 if part == "??" else int(part) for part in date.groups())
        try:
            return datetime(year, month, day, tzinfo=UTC).timestamp()
        except ValueError:
            return None
    return None
