"""A game as one HTML file, which replays it with no kernel and no network."""

from __future__ import annotations

import functools
import html
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from arimaa._drawing import web
from arimaa._drawing.board import board_svg
from arimaa._drawing.missing import missing_pieces, missing_svg
from arimaa._records.move_list import MoveList, Recorded

_SIZE = 480
# Each position is drawn, so this bounds the time and the size of the file.
_MAX_POSITIONS = 5000
# A whole definition, up to the next one, or else one tag.
_FRAGMENT = re.compile(r"<g id=(?:[^<]++|<(?!\w+ id=|/defs>))*+|<[^<]*")
_TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body class="arimaa-page">
<noscript>This page needs JavaScript to replay the game.</noscript>
<script type="application/json" id="game">{data}</script>
<script>{script}</script>
</body>
</html>
"""


class _Fragments:
    """Pictures as lists of numbers, one for each SVG element, since they have most in common."""

    def __init__(self) -> None:
        self.numbers = defaultdict[str, int](itertools.count().__next__)

    def of(self, svg: str) -> list[int]:
        return list(map(self.numbers.__getitem__, _FRAGMENT.findall(svg)))


def page(game: Recorded, flipped: bool, style: str) -> str:
    moves, fragments = MoveList(game), _Fragments()
    if (count := sum(len(line.notes) for line in moves.lines)) > _MAX_POSITIONS:
        raise ValueError(
            f"a page holds {_MAX_POSITIONS:,} moves at most, and this game with its variations "
            f"has {count:,}"
        )

    strip = functools.cache(lambda pieces: fragments.of(missing_svg(pieces, _SIZE, style)))

    def views(line: int) -> Iterator[dict[str, Any]]:
        """The view at each ply of a line, from one walk through it."""
        own, first, _, notes = moves.lines[line]
        board, move = own.board(first), None
        playable = range(*own._record.playable())
        for ply in range(first, first + len(notes) + 1):
            if ply > first:
                move = own.moves[ply - 1]
                if ply - 1 in playable:
                    board.play(move)
                else:
                    board = own.board(ply)
            outcome = moves.outcome_at(line, ply)
            pictures = (
                board_svg(board, _SIZE, side, style, outcome=outcome, played=move)
                for side in (False, True)
            )
            yield moves.words(line, ply) | {
                "pictures": [fragments.of(picture) for picture in pictures],
                "captured": strip(missing_pieces(board)),
            }

    lines = [
        {"first": first, "parent": parent, "views": list(views(number))}
        for number, (_, first, parent, _) in enumerate(moves.lines)
    ]
    about = moves.about()
    data = {"about": about, "lines": lines, "size": _SIZE, "flipped": bool(flipped)}
    text = json.dumps(data | {"fragments": list(fragments.numbers)}, separators=(",", ":"))
    return _TEMPLATE.format(
        title=html.escape(about["title"] or "A game of Arimaa"),
        style=web.read("widgets.css"),
        # Without a "<", nothing in the data can end its element.
        data=text.replace("<", "\\u003c"),
        script=web.read("common.js", "graph.js", "replay.js", "page.js"),
    )
