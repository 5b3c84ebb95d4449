"""Recorded games as training rows."""

from __future__ import annotations

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from arimaa import _core
from arimaa._base import checks
from arimaa._base.errors import warn
from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Termination
from arimaa._formats import tagging
from arimaa._games.game import Game, record_of
from arimaa._shards import schema
from arimaa._shards.row_groups import Part
from arimaa._shards.schema import GameEntry
from arimaa._shards.shard import naming_shard
from arimaa._shards.shard_writer import ShardWriter, fresh_id, now

_ON_THE_BOARD = {Termination.GOAL, Termination.ELIMINATION, Termination.IMMOBILIZATION}


def _is_contradicted(game: Game) -> bool:
    """Whether the tags claim a win on the board or by score that the moves do not show."""
    claimed = game.outcome
    record = record_of(game)
    if claimed and claimed.termination == Termination.SCORE and not record.outcome():
        return claimed.winner not in (game.board().score().winner, None)
    goes_past_ending = record.playable()[1] < len(record)
    if not claimed or claimed.termination not in _ON_THE_BOARD or goes_past_ending:
        return False
    shown = record.outcome()
    return not shown or claimed.winner not in (shown.winner, None)


def rows_of(
    game: Game,
    game_id: int,
    name: str,
    first_ply: int,
    targets: tuple[int, list[Any]] = (0, [None] * 3),
) -> tuple[_core.Rows, GameEntry]:
    """A game's training rows from `first_ply` on, and its entry in a shard.

    `name` stands for the game in warnings. `targets` are as for `Rows.of_record`.
    """
    record = record_of(game)
    outcome = game.outcome
    is_contradicted = _is_contradicted(game)
    # Where today's rules end the game, their result is the one to learn.
    result = record.outcome() or outcome, is_contradicted
    plies = first_ply, tagging.given_moves(game.tags)
    rows = _core.Rows.of_record(game_id, record, result, plies, targets)
    if is_contradicted:
        warn(f"game {name}: the moves do not show that {outcome}, so its value weight is 0")
    ended = tagging.timestamp(game.tags)
    return rows, GameEntry(
        game_id=game_id,
        rows=len(rows),
        finished=min(int(1e6 * ended), now()) if ended else now(),
        plies=len(record),
        winner=None if not outcome or outcome.winner is None else str(outcome.winner),
        termination=outcome.termination.value if outcome else None,
        tags=schema.tags_column(game),
        start=record.start(),
        moves_before=record.text(0, first_ply),
        moves_after=record.text(record.playable()[1], len(record)),
    )


def _sorted_tags(tags: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    return tuple(sorted((str(name), str(value)) for name, value in tags.items()))


def _digest(game: Game) -> bytes:
    """A hash of a game's tags, start and moves.

    It uses the moves and not their text, in which release 0.1 stored set-ups in another order.
    """
    text = json.dumps([_sorted_tags(game.tags), record_of(game).start(), [*map(hash, game.moves)]])
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class _StoredGames:
    """The games that a dataset already has, as a multiset.

    Replaying games is slow, so a row group is replayed only once a new game has the same tags as
    one of the group's.
    """

    def __init__(self, parts: Iterable[Part]) -> None:
        self._unread = dict(enumerate(parts))
        self._counts = Counter[bytes]()
        # For a hash of a game's tags, the numbers of the parts that have such a game.
        self._parts_by_tags = defaultdict[int, list[int]](list)
        for number, part in self._unread.items():
            with naming_shard(part.shard.source):
                for text in set(part.by_game("tags")[0]["tags"].to_pylist()):
                    self._parts_by_tags[hash(_sorted_tags(schema.plain_tags(text)))].append(number)

    def take(self, game: Game) -> bool:
        """Whether the game is stored. Each stored copy matches only once."""
        for number in self._parts_by_tags.pop(hash(_sorted_tags(game.tags)), ()):
            if number in self._unread:
                self._counts.update(map(_digest, self._unread.pop(number).games()))
        if not self._counts:
            return False
        digest = _digest(game)
        if not self._counts[digest]:
            return False
        self._counts[digest] -= 1
        return True


class Imported(NamedTuple):
    """How many games were added, had no move to make a row of, and were stored already."""

    added: int
    empty: int
    duplicates: int


def add_games(
    games: Iterable[Game], writer: ShardWriter, stored: Iterable[Part], progress: bool | None
) -> Imported:
    """Adds to the writer those games that are not among the `stored` ones."""
    first_id = fresh_id()
    known = _StoredGames(stored)
    added = empty = duplicates = 0
    with progress_bar(progress, None, "import") as bar:
        for game in games:
            checks.instance("games", game, Game, "Games, as read_games gives")
            if known.take(game):
                duplicates += 1
                continue
            first, end = record_of(game).playable()
            name = tagging.find(game.tags, "id") or f"number {added + empty + duplicates + 1}"
            if first == end:
                empty += 1
                warn(f"skipped game {name}: it has no move to learn from")
                continue
            rows, entry = rows_of(game, first_id + added, name, first)
            with uninterrupted():
                writer.add(rows, [entry])
            added += 1
            bar.update()
            writer.commit_if_due()
    return Imported(added, empty, duplicates)
