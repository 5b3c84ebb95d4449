"""Why a move is worse than another, from the exact facts of the lines that follow the two."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arimaa import _core
from arimaa._base.types import Animal, Color
from arimaa._core import Move
from arimaa._reviews.lookahead import Capture, Lookahead, Motif
from arimaa._reviews.pv import Search

# Roughly what a piece is worth, in rabbits. It only orders reasons, and tells a trade from a loss.
_WORTH = dict(zip(Animal, (1.0, 1.5, 2.0, 3.5, 6.0, 12.0), strict=True))
# The lines are compared after so many plies, and at the next horizon unless a reason is this great.
_HORIZONS = 4, 6
_CONVINCING = 0.7
_MAX_REASONS = 2
# A line is shown for so many plies at least.
MIN_PLIES = 3


class Reason(NamedTuple):
    # In rabbits.
    weight: float
    sentence: str
    # The square of the piece or trap that it is about, before the move.
    subject: str
    # The line that it arises in.
    line: Lookahead
    # How many plies of that line show it.
    plies: int


class _Wording(NamedTuple):
    """A motif's weight, and a sentence for each way in which a move can go wrong with it."""

    # For a motif that holds a piece, as a share of that piece's worth.
    weight: float
    allowed: str
    not_undone: str
    missed: str
    given_up: str


_LASTING = {
    "hostage": _Wording(
        0.35,
        "Lets {enemy} take {piece} hostage.",
        "Misses the chance to free the hostage {animal} on {square}.",
        "Misses the chance to take {piece} hostage.",
        "Lets the hostage {animal} on {square} go free.",
    ),
    "frame": _Wording(
        0.45,
        "Lets {enemy} frame {piece}.",
        "Misses the chance to break the frame of {piece}.",
        "Misses the chance to frame {piece}.",
        "Gives up the frame of {piece}.",
    ),
    "blockade": _Wording(
        0.2,
        "Lets {enemy} blockade {piece}.",
        "Misses the chance to break the blockade of {piece}.",
        "Misses the chance to blockade {piece}.",
        "Gives up the blockade of {piece}.",
    ),
    "lost trap": _Wording(
        0.9,
        "Lets {enemy} take over the {square} trap.",
        "Misses the chance to win back the {square} trap.",
        "Misses the chance to take over the {square} trap.",
        "Gives up control of the {square} trap.",
    ),
    "contested trap": _Wording(
        0.4,
        "Lets {enemy} contest the {square} trap.",
        "Misses the chance to secure the {square} trap.",
        "Misses the chance to contest the {square} trap.",
        "Lets {enemy} secure the {square} trap.",
    ),
}


def _worth(captures: Iterable[Capture]) -> float:
    return sum(_WORTH[capture.piece.animal] for capture in captures)


def _losses(line: Lookahead, side: Color) -> list[Capture]:
    """The pieces that a side loses, the strongest first."""
    lost = (capture for capture in line.captures if capture.piece.color == side)
    return sorted(lost, key=lambda capture: -capture.piece.animal)


def _beyond(captures: Sequence[Capture], others: Sequence[Capture]) -> list[Capture]:
    """The captures that are left once each of the others has cancelled one of its animal."""
    left = list(captures)
    for other in others:
        if equals := [each for each in left if each.piece.animal == other.piece.animal]:
            left.remove(max(equals, key=lambda each: (each.origin == other.origin, each.ply)))
    return left


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _counted(captures: Sequence[Capture]) -> str:
    """The captured pieces in words, such as "a horse and 2 rabbits"."""
    counts = Counter(str(capture.piece.animal) for capture in captures).items()
    return _listed([f"{n} {x}s" if n > 1 else f"a{'n' * (x[0] == 'e')} {x}" for x, n in counts])


def net_loss(line: Lookahead, side: Color) -> str:
    """A side's loss in words, such as "a horse for a rabbit", or "" if it takes as much."""
    lost, won = _losses(line, side), _losses(line, side.opponent)
    lost, won = _beyond(lost, won), _beyond(won, lost)
    if _worth(lost) <= _worth(won):
        return ""
    return _counted(lost) + (f" for {_counted(won)}" if won else "")


class _Comparison:
    """The line of the move played, beside that of a better one."""

    def __init__(self, played: Lookahead, better: Lookahead) -> None:
        self.played, self.better = played, better
        self.board = played.boards[0]
        self.side = self.board.to_move

    def _animal(self, origin: str) -> Animal:
        piece = self.board[origin]
        assert piece
        return piece.animal

    def _piece(self, origin: str) -> str:
        """A piece, with the square that it stands on after the move played."""
        return f"the {self._animal(origin)} on {self.played.square_of(origin, 1)}"

    def _loss(self, lost: Sequence[Capture], won: Sequence[Capture]) -> str:
        line, gain = self.played, f" for {_counted(won)}" if won else ""
        dropped = [f"the {x.piece.animal} in the {x.trap} trap" for x in lost if x.ply == 0]
        if not (later := [each for each in lost if each.ply > 0]):
            return f"Gives up {_listed(dropped)}{gain}."
        loses = f"Gives up {_listed(dropped)}, and loses" if dropped else "Loses"
        loses += f" {_listed([self._piece(each.origin) for each in later])}{gain}"
        if all(each.ply == 1 for each in later):
            return f"{loses}{',' * bool(gain)} to {line.moves[1]}."
        if min(each.ply for each in later) == 3 and _core.must_lose_piece(line.boards[2]):
            return f"{loses}: after {line.moves[1]} no move prevents a capture."
        return f"{loses} in the engine's line."

    def _missed_capture(self, missed: Sequence[Capture], cost: Sequence[Capture]) -> str:
        line = self.better
        pieces = _listed([self._piece(each.origin) for each in missed])
        pieces += f" for {_counted(cost)}" if cost else ""
        if all(each.ply == 0 for each in missed):
            return f"Misses the capture of {pieces}."
        if any(each.ply == 2 for each in missed) and _core.must_lose_piece(line.boards[1]):
            return f"Misses a line that wins {pieces}, by a threat to capture that cannot be met."
        return f"Misses a line that wins {pieces}."

    def material(self) -> Iterator[Reason]:
        """What the move played loses or fails to win on balance, beyond what both lines do."""
        sides = self.side, self.side.opponent
        lost, won = (_losses(self.played, side) for side in sides)
        cost, prize = (_losses(self.better, side) for side in sides)
        if _worth(prize) - _worth(cost) <= _worth(won) - _worth(lost):
            return
        lost, cost = _beyond(lost, cost), _beyond(cost, lost)
        won, prize = _beyond(won, prize), _beyond(prize, won)
        if _worth(lost) > _worth(won):
            weight, plies = _worth(lost) - _worth(won), 1 + max(each.ply for each in lost + won)
            yield Reason(weight, self._loss(lost, won), lost[0].origin, self.played, plies)
        if _worth(prize) > _worth(cost):
            sentence = self._missed_capture(prize, cost)
            weight, plies = _worth(prize) - _worth(cost), 1 + max(each.ply for each in prize + cost)
            yield Reason(weight, sentence, prize[0].origin, self.better, plies)

    def _lasting_motifs(self) -> Iterator[Reason]:
        """The motifs on the last two boards of one line, and on neither of the other's."""
        at_first, lines = self.played.motifs(0), (self.played, self.better)
        # A piece that is captured has not gone free.
        gone = {capture.origin for line in lines for capture in line.captures}
        played, better = (
            [line.motifs(len(line.moves) - back) for back in (0, 1)] for line in lines
        )
        harms = set.intersection(*played) - set.union(*better)
        chances = set.intersection(*better) - set.union(*played)
        for motif in sorted(harms | chances):
            is_harm, wording = motif in harms, _LASTING.get(motif.name)
            if wording is None or is_harm != (motif.against == self.side):
                continue
            if motif in at_first:
                template = wording.not_undone if is_harm else wording.given_up
            else:
                template = wording.allowed if is_harm else wording.missed
            words, weight = {"square": motif.origin}, wording.weight
            if not motif.name.endswith("trap"):
                if motif.origin in gone:
                    continue
                animal, square = self._animal(motif.origin), self.played.square_of(motif.origin, 1)
                words = {
                    "piece": self._piece(motif.origin),
                    "animal": str(animal),
                    "square": square,
                }
                weight *= _WORTH[animal]
            sentence = template.format(enemy=self.side.opponent, **words)
            # What was there at first is seen to go in the line that ends without it.
            line = self.played if is_harm != (motif in at_first) else self.better
            yield Reason(weight, sentence, motif.origin, line, len(line.moves))

    def _threat(self, motif: Motif) -> tuple[float, str]:
        if motif.name == "goal threat":
            return 0.6, f"goal with {self._piece(motif.origin)}"
        return 0.2 + 0.04 * _WORTH[self._animal(motif.origin)], self._piece(motif.origin)

    def _threats(self) -> Iterator[Reason]:
        """What the reply threatens in the one line, and the better move in the other."""
        enemy = self.side.opponent
        for ply, line, other in (2, self.played, self.better), (1, self.better, self.played):
            # A threat to a piece is no reason if the other line even captures it.
            gone = {capture.origin for capture in other.captures}
            for motif in sorted(line.motifs(ply) - other.motifs(ply)):
                if motif.name.endswith("threat") and motif.origin not in gone:
                    weight, what = self._threat(motif)
                    lead = f"Lets {enemy}" if line is self.played else "Misses the chance to"
                    yield Reason(weight, f"{lead} threaten {what}.", motif.origin, line, ply)

    def _ending(self) -> Iterator[Reason]:
        played, better = (line.boards[-1].outcome() for line in (self.played, self.better))
        if played and played.winner != self.side and played != better:
            sentence = f"Loses by {played.termination} in the engine's line."
            yield Reason(math.inf, sentence, "", self.played, len(self.played.moves))
        elif better and better.winner == self.side and not played:
            sentence = f"Misses a line that wins by {better.termination}."
            yield Reason(math.inf, sentence, "", self.better, len(self.better.moves))

    def reasons(self) -> list[Reason]:
        """The greatest first, and only the greatest about each piece or trap."""
        found = *self._ending(), *self.material(), *self._lasting_motifs(), *self._threats()
        by_subject: dict[str, Reason] = {}
        for reason in sorted(found, key=lambda reason: -reason.weight):
            by_subject.setdefault(reason.subject, reason)
        return list(by_subject.values())


def costs_piece(played: Lookahead, better: Lookahead, search: Search) -> bool:
    """Whether a piece above a rabbit falls or is spared at once, and that is not made up for."""
    side = played.boards[0].to_move
    at_once = (*_losses(played, side), *_losses(better, side.opponent))
    if not any(each.ply < 2 and each.piece.animal > Animal.RABBIT for each in at_once):
        return False
    for plies in _HORIZONS:
        lines = _Comparison(played.until_quiet(plies, search), better.until_quiet(plies, search))
        if not any(lines.material()):
            return False
    return True


def explained(
    played: Lookahead, better: Lookahead, search: Search
) -> tuple[list[str], list[Move], list[Move]]:
    """The greatest reasons, and the two lines as far as it takes to show them."""
    reasons: list[Reason] = []
    for plies in _HORIZONS:
        further = _Comparison(played.until_quiet(plies, search), better.until_quiet(plies, search))
        found = further.reasons()
        is_convincing = bool(found) and found[0].weight >= _CONVINCING
        # A small reason nearby is surer than one further on.
        if is_convincing or not reasons:
            reasons, lines = found, further
        if is_convincing:
            break
    # Beside a great reason, a small one would only distract.
    told = [each for each in reasons[:_MAX_REASONS] if each.weight >= reasons[0].weight / 3]

    def shown(line: Lookahead) -> list[Move]:
        return line.moves[: max([MIN_PLIES, *(each.plies for each in told if each.line is line)])]

    return [reason.sentence for reason in told], shown(lines.played), shown(lines.better)
