"""Recorded games as training rows."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterable

from arimaa import _tags
from arimaa._game import Game
from arimaa._jobs import progress_bar, uninterrupted
from arimaa._schema import GameEntry
from arimaa._types import Color, Termination
from arimaa._writer import Writer, fresh_id

_ON_THE_BOARD = {Termination.GOAL, Termination.ELIMINATION, Termination.IMMOBILIZATION}
# These say nothing about the position.
_BY_ACCIDENT = {
    Termination.TIME,
    Termination.FORFEIT,
    Termination.ABANDONED,
    Termination.ILLEGAL_MOVE,
    Termination.REPETITION,
}


def _is_contradicted(game: Game) -> bool:
    """Whether the tags claim a win on the board that the moves do not show, as if cut short."""
    claimed, record = game.outcome, game._record
    if (
        not claimed
        or claimed.termination not in _ON_THE_BOARD
        or record.playable()[1] < len(record)
    ):
        return False
    shown = record.outcome()
    return not shown or claimed.winner not in (shown.winner, None)


def _result(game: Game) -> tuple[Color | None, bool]:
    """The winner for training, by today's rules if they end the game, and whether to learn it."""
    outcome = game._record.outcome() or game.outcome
    if outcome is None or outcome.winner is None:
        return None, False
    if outcome.termination == Termination.SCORE:
        return outcome.winner, game._record.has_leader()
    return outcome.winner, outcome.termination not in _BY_ACCIDENT


def add_games(games: Iterable[Game], writer: Writer, progress: bool | None) -> tuple[int, int]:
    """Returns how many games were added, and how many had no decision to make a row of."""
    first_id, added, empty = fresh_id(), 0, 0
    with progress_bar(progress, None, "import") as bar:
        for game in games:
            if not isinstance(game, Game):
                raise TypeError(
                    f"games must be Games, as read_games gives, not {type(game).__name__}"
                )
            record, outcome = game._record, game.outcome
            first, end = record.playable()
            name = _tags.find(game.tags, "id") or f"number {added + empty + 1}"
            if first == end:
                empty += 1
                warnings.warn(f"skipped game {name}: it has no move to learn from", stacklevel=3)
                continue
            winner, learn = _result(game)
            if _is_contradicted(game):
                learn = False
                doubt = (
                    f"game {name}: the moves do not show that {outcome}, so its value weight is 0"
                )
                warnings.warn(doubt, stacklevel=3)
            entry = GameEntry(
                game_id=first_id + added,
                rows=0,
                finished=int(1e6 * (_tags.timestamp(game.tags) or time.time())),
                plies=len(record),
                winner=None if not outcome or outcome.winner is None else str(outcome.winner),
                termination=outcome.termination.value if outcome else None,
                tags=json.dumps({str(name): str(value) for name, value in game.tags.items()}),
                start=record.start(),
                moves_before=record.text(0, first),
                moves_after=record.text(end, len(record)),
            )
            with uninterrupted():
                rows = writer.rows.add_record(record, winner, float(learn))
                writer.games.append(entry._replace(rows=rows))
            added += 1
            bar.update()
            writer.commit_if_due()
    return added, empty
