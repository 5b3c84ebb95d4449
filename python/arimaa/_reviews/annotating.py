"""Writing a review into a game's annotations."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence

from arimaa._core import Move
from arimaa._records import authorship
from arimaa._records.branches import labelled
from arimaa._records.game import Game, annotation_at, new_variation
from arimaa._reviews.pv import Search, boards_along
from arimaa._reviews.summary import summaries
from arimaa._reviews.verdicts import Verdict, for_gold, review, reviewed_plies


def _is_new(game: Game, verdict: Verdict, moves: Sequence[Move]) -> bool:
    """Whether none of a person's variations on this move begins like these moves."""
    end, board = verdict.ply + len(moves), boards_along(verdict.board, moves)[-1]
    others = annotation_at(game, verdict.ply).variations
    return not any(len(other.moves) >= end and other.board(end) == board for other in others)


def _variations(game: Game, verdict: Verdict) -> Iterator[tuple[Game, str]]:
    """The better line and the refutation, each with the words on its first move."""
    ply, board = verdict.ply, verdict.board
    if verdict.better and _is_new(game, verdict, verdict.better[:1]):
        line = new_variation(game, ply, [*labelled(board, verdict.better)])
        annotation_at(line, ply).value = for_gold(verdict.before, verdict.side)
        yield line, "Better."
    is_played = tuple(verdict.refutation) == game.moves[ply : ply + len(verdict.refutation)]
    if not is_played and _is_new(game, verdict, verdict.refutation[:2]):
        yield new_variation(game, ply, [*labelled(board, verdict.refutation)]), "The refutation."


def annotate(game: Game, search: Search, annotator: str, progress: bool | None) -> Game:
    """An annotated copy of the game, in which an engine's earlier notes are replaced."""
    if not isinstance(game, Game):
        raise TypeError(f"game must be a Game, not {type(game).__name__}")
    game, plies = copy.copy(game), reviewed_plies(game)
    authorship.remove_engine_notes(game, range(max(plies.start - 1, 0), plies.stop))
    if not (verdicts := review(game, search, progress)):
        return game
    if plies.start:
        value = for_gold(verdicts[0].before, verdicts[0].side)
        authorship.add_engine_notes(game, plies.start - 1, value)
    for verdict in verdicts:
        value, lines = for_gold(verdict.after, verdict.side), [*_variations(game, verdict)]
        authorship.add_engine_notes(game, verdict.ply, value, verdict.mark, verdict.text, lines)
    authorship.add_summary(game, "\n".join(map(str, summaries(verdicts))), annotator)
    return game
