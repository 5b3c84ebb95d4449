"""Recorded games as training rows."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterable

from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Termination
from arimaa._data.schema import GameEntry
from arimaa._data.writer import Writer, fresh_id
from arimaa._records import tagging
from arimaa._records.game import Game

_ON_THE_BOARD = {Termination.GOAL, Termination.ELIMINATION, Termination.IMMOBILIZATION}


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
            name = tagging.find(game.tags, "id") or f"number {added + empty + 1}"
            if first == end:
                empty += 1
                warnings.warn(f"skipped game {name}: it has no move to learn from", stacklevel=3)
                continue
            if contradicted := _is_contradicted(game):
                doubt = (
                    f"game {name}: the moves do not show that {outcome}, so its value weight is 0"
                )
                warnings.warn(doubt, stacklevel=3)
            entry = GameEntry(
                game_id=first_id + added,
                rows=0,
                finished=int(1e6 * (tagging.timestamp(game.tags) or time.time())),
                plies=len(record),
                winner=None if not outcome or outcome.winner is None else str(outcome.winner),
                termination=outcome.termination.value if outcome else None,
                tags=json.dumps({str(name): str(value) for name, value in game.tags.items()}),
                start=record.start(),
                moves_before=record.text(0, first),
                moves_after=record.text(end, len(record)),
            )
            with uninterrupted():
                # Where today's rules end the game, their result is the one to learn.
                result = record.outcome() or outcome
                rows = writer.rows.add_record(entry.game_id, record, result, not contradicted)
                writer.games.append(entry._replace(rows=rows))
            added += 1
            bar.update()
            writer.commit_if_due()
    return added, empty
