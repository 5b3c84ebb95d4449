"""A board as SVG, with its overlays, and the strip of captured pieces that goes under it."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from arimaa._base import checks
from arimaa._base.types import END_TURN, NUM_ACTIONS, Color, Outcome, Piece, Step
from arimaa._drawing import artwork, marks
from arimaa._drawing.canvas import ON_FRAME, Svg, document, numbers
from arimaa._drawing.lettering import Lettering
from arimaa._drawing.protocols import Board, Move

SQUARE, LEFT, TOP = 100, 46, 70
WIDTH, HEIGHT = LEFT + 8 * SQUARE + 16, TOP + 8 * SQUARE + 50
FILES = "abcdefgh"
TRAPS = ("c3", "f3", "c6", "f6")
MAX_ARROWS = 24
_MOVE, _POLICY, _CAPTURE, _ICE = "#15803d", "#7c3aed", "#dc2626", "#0ea5e9"
_HIGHLIGHT = "#f97316"
# The colours that the arrows of several moves get, in turn.
_ARROW_COLORS = _POLICY, "#1d4ed8", "#be185d"
_HOT, _COLD = "#e11d48", "#2563eb"
_GRID = "".join(f"M{LEFT} {TOP + i}h800M{LEFT + i} {TOP}v800" for i in range(100, 800, 100))
_ARMIES = Counter(map(Piece.parse, "EMHHDDCCRRRRRRRRemhhddccrrrrrrrr"))


def _arrow(
    start: tuple[int, int], end: tuple[int, int], width: float, color: str, reach: int
) -> str:
    """An arrow across the edge between two squares, which extends `reach` to either side of it."""
    angle = math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))
    half, head = width / 2, 7 + width * 0.7
    neck = reach - 1.2 * head
    return (
        f'<path transform="translate({(start[0] + end[0]) // 2} {(start[1] + end[1]) // 2}) '
        f'rotate({angle:.0f})" d="M{-reach} {-half:.3g}H{neck:.3g}V{-head:.3g}L{reach} 0 '
        f'{neck:.3g} {head:.3g}V{half:.3g}H{-reach}Z" fill="{color}" '
        'stroke="#fff" stroke-width="2"/>'
    )


@functools.cache
def _centre(square: str, flipped: bool) -> tuple[int, int]:
    column, row = FILES.index(square[0]), 8 - int(square[1])
    if flipped:
        column, row = 7 - column, 7 - row
    return LEFT + SQUARE * column + SQUARE // 2, TOP + SQUARE * row + SQUARE // 2


class _Picture:
    """One picture of a board. Most methods yield the SVG elements of one layer."""

    def __init__(
        self, board: Board, flipped: bool, style: str, heading_of: Board, outcome: Outcome | None
    ) -> None:
        self.board = board
        self.flipped = flipped
        self.style = style
        self.heading_of = heading_of
        self.outcome = outcome or heading_of.outcome()
        self.letters = Lettering()
        # The pieces used so far, which `defs` must define.
        self.drawn = set[Piece]()
        # The overlays' captions, shown below the board.
        self.legend: list[str] = []

    def centre(self, square: str) -> tuple[int, int]:
        return _centre(square, bool(self.flipped))

    def tile(self, square: str, paint: str) -> str:
        x, y = self.centre(square)
        return f'<path d="M{x - 50} {y - 50}h100v100h-100z" {paint}/>'

    def background(self, heatmap: Any) -> Iterator[str]:
        """The squares, any heatmap, the traps and the coordinates."""
        yield f'<path d="M{LEFT} {TOP}h800v800h-800z" fill="#efe6d2"/>'
        if heatmap is not None:
            yield from self.heat(heatmap)
        for trap in TRAPS:
            x, y = self.centre(trap)
            if heatmap is not None:
                # Under a heatmap a trap is only outlined, as a fill could be mistaken for heat.
                ring = 'fill="none" stroke="#2b2118" stroke-width="4" stroke-dasharray="2 9"'
                yield f'<circle cx="{x}" cy="{y}" r="30" {ring}/>'
                continue
            yield self.tile(trap, 'fill="#b59a7a"')
            pit = 'r="24" fill="#7d6347" stroke="#9a7f60" stroke-width="18"'
            yield f'<circle cx="{x}" cy="{y}" {pit}/>'
        for file, rank in zip(FILES, "12345678", strict=True):
            x, y = self.centre(file + rank)
            yield self.letters.text(file, x, TOP + 834, 22, ON_FRAME, 0.5)
            yield self.letters.text(rank, LEFT / 2, y + 11, 22, ON_FRAME, 0.5)

    def status(self) -> str:
        """Whose move it is, or how the game ended."""
        board = self.heading_of
        doing = "to set up" if board.in_setup else "to move"
        if outcome := self.outcome:
            how = {"time": " on time", "abandoned": " by abandonment", "unknown": ""}.get(
                outcome.termination, f" by {outcome.termination.replace('_', ' ')}"
            )
            if outcome.winner is None:
                return "game over with no winner"
            return f"{outcome.winner} wins{how}"
        return f"{board.move_number}{'gs'[board.to_move]}  {board.to_move} {doing}"

    def heading(self) -> Iterator[str]:
        board, outcome = self.heading_of, self.outcome
        side = board.to_move if outcome is None or outcome.winner is None else outcome.winner
        disc = f'fill="{artwork.COLORS[side][0]}" stroke="{ON_FRAME}" stroke-width="3"'
        yield f'<circle cx="{LEFT + 17}" cy="35" r="16" {disc}/>'
        yield self.letters.text(self.status(), LEFT + 48, 47, 24, ON_FRAME)
        if outcome is None and not board.in_setup:
            words = f"{board.steps_left} {'steps' if board.steps_left > 1 else 'step'} left"
            yield self.letters.text(words, LEFT + 800, 47, 24, ON_FRAME, 1)

    def piece(self, piece: Piece, x: float, y: float) -> str:
        self.drawn.add(piece)
        return artwork.place(piece, self.style, x, y)

    def pieces(self) -> Iterator[str]:
        for square, piece in self.board.pieces().items():
            x, y = self.centre(square)
            yield self.piece(piece, x, y)
            if self.board.is_frozen(square):
                yield f'<use href="#arimaa-frozen" x="{x}" y="{y}"/>'

    def arrows(self, steps: Sequence[Step], color: str) -> Iterator[str]:
        """An arrow for each step, numbered if there are several.

        Arrows that cross the same edge lie side by side.
        """
        edges = [sorted([step.origin or "", step.target or ""]) for step in steps]
        for index, (step, edge) in enumerate(zip(steps, edges, strict=True)):
            start, end = self.centre(step.origin or ""), self.centre(step.target or "")
            count, place = edges.count(edge), edges[:index].count(edge)
            offset = round((place - (count - 1) / 2) * (40 if count == 2 else 28))
            dx, dy = (offset, 0) if start[0] == end[0] else (0, offset)
            start, end = (start[0] + dx, start[1] + dy), (end[0] + dx, end[1] + dy)
            yield _arrow(start, end, 12, color, round(math.dist(start, end) / 2) - 24)
            if len(steps) > 1:
                x, y = (0.64 * a + 0.36 * b for a, b in zip(start, end, strict=True))
                disc = f'r="14" fill="{color}" stroke="#fff" stroke-width="2"'
                yield f'<circle cx="{x:g}" cy="{y:g}" {disc}/>'
                yield self.letters.text(str(index + 1), x, y + 8, 16, "#fff", 0.5)

    def suggestions(self, groups: Iterable[Sequence[Step]]) -> Iterator[str]:
        """Each group of steps as arrows of one colour, and placements as faint pieces."""
        for steps, color in zip(groups, itertools.cycle(_ARROW_COLORS)):
            yield from self.arrows([step for step in steps if step.origin and step.target], color)
            for step in steps:
                if step.piece and step.target and not step.origin:
                    yield f'<g opacity=".6">{self.piece(step.piece, *self.centre(step.target))}</g>'

    def highlights(self, squares: Iterable[str]) -> Iterator[str]:
        for square in squares:
            yield self.tile(
                square,
                f'fill="{_HIGHLIGHT}" fill-opacity=".5" stroke="{_HIGHLIGHT}" stroke-width="6"',
            )

    def last_move(self, move: Move | None, earlier: Sequence[Step]) -> Iterator[str]:
        """The last move's arrows, and the captures of that move and of the `earlier` steps."""
        move = move or self.board.steps_so_far or next(reversed(self.board.moves), None)
        steps = () if move is None or move.is_setup else move.steps
        yield from self.arrows(steps, _MOVE)
        captures = {step.trap: step for step in (*earlier, *steps) if step.captured}
        for step in captures.values():
            if step.captured and step.trap:
                x, y = self.centre(step.trap)
                # The captured piece shrinks into a corner if another now stands on the trap.
                shift, scale = (28, 0.45) if self.board[step.trap] else (0, 0.8)
                yield (
                    f'<g transform="translate({x - shift} {y + shift}) scale({scale})">'
                    f'<g opacity=".75">{self.piece(step.captured, 0, 0)}</g>'
                    f'<path stroke="{_CAPTURE}" d="M-36-36L36 36M36-36L-36 36" '
                    'stroke-width="9"/></g>'
                )

    def heat(self, heatmap: Any) -> Iterator[str]:
        """Tints each square by its value in an (8, 8) array in the mover's frame."""
        values = numbers("heatmap", heatmap, (8, 8)).ravel()
        low, high = values.min(), values.max()
        # Signed values spread from zero in two colours; others from the least to the greatest.
        base = 0 if low <= 0 or low == high else low
        strengths = (values - base) / (np.abs(values - base).max() or 1)
        for index, strength in enumerate(strengths.tolist()):
            if abs(strength) >= 0.01:
                paint = (
                    f'fill="{_HOT if strength > 0 else _COLD}" opacity="{0.85 * abs(strength):.2f}"'
                )
                yield self.tile(self.board._square_name_(index), paint)
        ends = [
            f"{'blue' if low < 0 else 'clear'} {low:.3g}",
            f"{'red' if high > 0 else 'top'} {high:.3g}",
        ]
        self.legend.append(" to ".join(ends))

    def policy(self, policy: Any) -> Iterator[str]:
        """An arrow for each likely step, or a dot for a placement, sized by its weight."""
        policy = getattr(policy, "policy", policy)
        weights = numbers("policy", policy, (NUM_ACTIONS,))
        if (weights < 0).any():
            raise ValueError("policy has negative weights; pass probabilities, not logits")
        shares = weights / (weights.sum() or 1)
        for action in np.argsort(shares, kind="stable")[-MAX_ARROWS:].tolist():
            origin, target = self.board._action_squares_(action)
            weight = shares[action] / (shares.max() or 1)
            if weight >= 0.02 and target:
                x, y = self.centre(target)
                mark = f'<circle cx="{x}" cy="{y}" r="{40 * weight**0.5:.0f}" fill="{_POLICY}"/>'
                if origin:
                    mark = _arrow(self.centre(origin), (x, y), 3 + 23 * weight, _POLICY, 32)
                yield f'<g opacity="{0.5 + 0.45 * weight:.2f}">{mark}</g>'
        if shares[:END_TURN].any():
            kind = "square" if self.board.in_setup else "step"
            self.legend.append(f"likeliest {kind} {shares[:END_TURN].max():.0%}")
        if shares[END_TURN] >= 0.005:
            self.legend.append(f"end turn {shares[END_TURN]:.0%}")

    def defs(self) -> str:
        """The definitions of the pieces, the frozen mark and the glyphs that the layers used."""
        flake = "M0-10V10M-9-5L9 5M-9 5L9-5"
        frozen = (
            f'<g id="arimaa-frozen"><rect x="-47" y="-47" width="94" height="94" rx="10" '
            f'fill="none" stroke="{_ICE}" stroke-width="5"/>'
            f'<g transform="translate(32 -32)"><circle r="16" fill="{_ICE}"/>'
            f'<path d="{flake}" stroke="#fff" stroke-width="3"/></g></g>'
        )
        pieces = (
            artwork.definition(piece, self.style, self.letters)
            for piece in sorted(self.drawn, key=str)
        )
        return "".join(pieces) + frozen + self.letters.defs()


def board_svg(
    board: Board,
    size: int = 400,
    flipped: bool = False,
    style: str = "animals",
    last_move: bool = True,
    policy: Any = None,
    heatmap: Any = None,
    heading_of: Board | None = None,
    outcome: Outcome | None = None,
    earlier: Sequence[Step] = (),
    played: Move | None = None,
    arrows: marks.Arrows = None,
    highlight: marks.Squares = None,
) -> Svg:
    """A picture of a board. The first options and the last two are those of `Board.svg`.

    The heading describes `heading_of`, if given, as when `board` only previews a set-up.
    `outcome` replaces the board's own. The captures of the
    `earlier` steps are shown with those of the last move. Giving that as `played` spares
    listing all of the board's moves.
    """
    checks.choice("style", style, *artwork.FIGURES)
    picture = _Picture(board, flipped, style, heading_of or board, outcome)
    layers = [
        *picture.background(heatmap),
        f'<path d="{_GRID}" stroke="#b9ac92" stroke-width="2"/>',
        *picture.highlights(marks.highlighted(highlight)),
        *picture.heading(),
        *picture.pieces(),
        *(picture.last_move(played, earlier) if last_move else ()),
        *picture.suggestions(marks.arrow_groups(board, arrows)),
        *(() if policy is None else picture.policy(policy)),
    ]
    if picture.legend:
        layers.append(
            picture.letters.text("    ".join(picture.legend), LEFT, HEIGHT + 22, 19, ON_FRAME)
        )
    box = WIDTH, HEIGHT + (40 if picture.legend else 0)
    return document(f"Arimaa: {picture.status()}", box, size, picture.defs(), "".join(layers))


def missing_pieces(board: Board) -> tuple[Piece, ...]:
    """What the board lacks of two full armies, the strongest first. In set-up that is nothing.

    It needs no history, so it is as true of a puzzle or a handicap as of a whole game.
    """
    return () if board.in_setup else tuple((_ARMIES - Counter(board.pieces().values())).elements())


def missing_svg(pieces: tuple[Piece, ...], size: int, style: str) -> Svg:
    """These pieces in a strip as wide as a board: gold's left, silver's right."""
    letters, places = Lettering(), []
    for color, edge, direction in [(Color.GOLD, LEFT + 24, 1), (Color.SILVER, WIDTH - 42, -1)]:
        own = [piece for piece in pieces if piece.color == color]
        gap = direction * min(50, 350 / max(len(own), 1))
        for index, piece in enumerate(own):
            place = f"translate({edge + gap * index:.0f} 32) scale(.5)"
            places.append(f'<g transform="{place}">{artwork.place(piece, style, 0, 0)}</g>')
    defs = "".join(artwork.definition(piece, style, letters) for piece in dict.fromkeys(pieces))
    names = ", ".join(f"{piece.color} {piece.animal}" for piece in pieces) or "nothing"
    if not pieces:
        places.append(letters.text("no captures", WIDTH / 2, 41, 18, "#8b929c", 0.5))
    title = f"Off the board: {names}"
    return document(title, (WIDTH, 64), size, defs + letters.defs(), "".join(places))
