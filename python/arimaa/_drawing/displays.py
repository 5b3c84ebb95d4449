"""Short HTML summaries for notebooks. They are static, and users' text in them stays text."""

from __future__ import annotations

import html
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from arimaa._drawing.board import board_svg

if TYPE_CHECKING:
    from arimaa import Dataset, Game, LegalMoves, Match

_FIRST_TAGS = (
    "white",
    "wusername",
    "wrating",
    "black",
    "busername",
    "brating",
    "event",
    "date",
    "reason",
)
# Counting results reads every shard, which is too slow for a display beyond this many rows.
_MOST_ROWS_TO_COUNT = 5_000_000


def _text(value: object, most: int = 90) -> str:
    """In a code element, where notebooks look for no formulas between dollar signs."""
    text = str(value).encode(errors="replace").decode()
    text = text if len(text) <= most else text[: most - 1] + "\u2026"
    return f'<code style="background:none;font:inherit;padding:0">{html.escape(text)}</code>'


def _table(title: str, rows: Iterable[tuple[object, object]]) -> str:
    cell = 'style="text-align:left;padding:2px 8px"'
    body = "".join(
        f"<tr><th {cell}>{_text(a, 30)}</th><td {cell}>{_text(b)}</td></tr>" for a, b in rows
    )
    return f'<div><b>{_text(title, 200)}</b><table style="margin:4px 0">{body}</table></div>'


def _shares(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count / sum(counts.values()):.0%}" for name, count in counts.items())


def game(game: Game) -> str:
    tags = sorted(game.tags.items(), key=lambda tag: str(tag[0]).lower() not in _FIRST_TAGS)
    rows = [tag for tag in tags if tag[1]][:7]
    plies = len(game.moves)
    last = game._record.text(max(plies - 4, 0), plies).splitlines()
    rows += [(label, move) for label, _, move in (line.partition(" ") for line in last)]
    table = _table(f"Game of {plies} moves: {game.outcome or 'unfinished'}", rows)
    image = board_svg(game.board(), 300).as_image("The final position")
    picture = f'<div style="margin-right:16px">{image}</div>'
    return f'<div style="display:flex;flex-wrap:wrap">{picture}{table}</div>'


def dataset(data: Dataset) -> str:
    rows = []
    if 0 < len(data) <= _MOST_ROWS_TO_COUNT:
        info = data.info()
        lengths = "{min} to {max} moves, median {median:g}".format(**info["plies"])
        rows = [
            ("Winners", _shares(info["winners"])),
            ("Endings", _shares(info["endings"])),
            ("Lengths", lengths),
        ]
    return _table(f"Dataset of {data.num_games:,} games, {len(data):,} rows", rows)


def match(match: Match) -> str:
    endings = Counter(str(game.outcome.termination) for game in match.games if game.outcome)
    low, high = match.elo_interval
    rows = [
        ("Result", f"{match.wins} won, {match.losses} lost: {match.score:.1%}"),
        (
            "Elo",
            f"{match.elo:+.0f} (95% interval {low:+.0f} to {high:+.0f})".replace("inf", "\u221e"),
        ),
        ("Endings", _shares(dict(endings.most_common()))),
    ]
    return _table(" against ".join(match.players), rows)


def legal_moves(moves: LegalMoves) -> str:
    count = len(moves)
    shown = range(count) if count <= 8 else [(count - 1) * i // 7 for i in range(8)]
    title = f"{count:,} legal move{'s' * (count != 1)}{', among them' * (count > 8)}"
    return _table(title, ((f"[{index}]", moves[index]) for index in shown))
