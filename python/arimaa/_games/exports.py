"""A game as an animated GIF, or as one HTML file that needs no kernel and no network."""

from __future__ import annotations

import functools
import html
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from arimaa._base import checks
from arimaa._drawing import raster, web
from arimaa._drawing.board import board_svg, missing_pieces, missing_svg
from arimaa._games.move_list import MoveList, Recorded

# The most frames times the square of their width, as all frames are held in memory.
MAX_PIXELS = 400_000_000
# The last board is shown so many times as long as the others.
_LAST_FRAME = 3
_SIZE = 480
# Each position is drawn, so this bounds the time and the size of the file.
_MAX_POSITIONS = 5000
# A whole definition, up to the next one, or else one tag.
_FRAGMENT = re.compile(r"<g id=(?:[^<]++|<(?!\w+ id=|/defs>))*+|<[^<]*")


def animation(
    game: Recorded, plies: range, seconds: float, size: int, flipped: bool, style: str
) -> raster.Gif:
    """The boards at these plies, each with the move that led to it."""
    seconds, size = checks.real("seconds", seconds, 0.02, 60), checks.count("size", size, 1, 2000)
    if not plies:
        raise ValueError("start must not be after end")
    if len(plies) * size**2 > MAX_PIXELS:
        raise ValueError(
            f"a GIF of size {size} holds {MAX_PIXELS // size**2:,} boards at most, not "
            f"{len(plies):,}; give a smaller size, or start and end"
        )
    pictures = []
    for ply in plies:
        outcome = game.outcome if ply == len(game.moves) else None
        board, played = game.board(ply), game.moves[ply - 1] if ply else None
        pictures.append(board_svg(board, size, flipped, style, outcome=outcome, played=played))
    return raster.gif(pictures, [seconds] * (len(plies) - 1) + [seconds * _LAST_FRAME])


def page(game: Recorded, flipped: bool, style: str) -> str:
    moves = MoveList(game)
    if (count := sum(len(line.notes) for line in moves.lines)) > _MAX_POSITIONS:
        raise ValueError(
            f"a page holds {_MAX_POSITIONS:,} moves at most, and this game with its variations "
            f"has {count:,}"
        )

    numbers = defaultdict[str, int](itertools.count().__next__)

    def numbered(svg: str) -> list[int]:
        """A picture as a number for each of its elements, since pictures have most in common."""
        return list(map(numbers.__getitem__, _FRAGMENT.findall(svg)))

    strip = functools.cache(lambda pieces: numbered(missing_svg(pieces, _SIZE, style)))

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
                "pictures": [numbered(picture) for picture in pictures],
                "captured": strip(missing_pieces(board)),
            }

    lines = [
        {"first": first, "parent": parent, "views": list(views(number))}
        for number, (_, first, parent, _) in enumerate(moves.lines)
    ]
    about = moves.about()
    data = {"about": about, "lines": lines, "size": _SIZE, "flipped": bool(flipped)}
    text = json.dumps(data | {"fragments": list(numbers)}, separators=(",", ":"))
    return web.read("page.html").format(
        title=html.escape(about["title"] or "A game of Arimaa"),
        style=web.read("widgets.css"),
        # Without a "<", nothing in the data can end its element.
        data=text.replace("<", "\\u003c"),
        script=web.read("common.js", "graph.js", "replay.js", "page.js"),
    )
