"""Storing the games of a user's own search."""

from __future__ import annotations

import atexit
import os
from collections.abc import Mapping
from multiprocessing.util import Finalize
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from arimaa._base import checks
from arimaa._base.pickles import public
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Array, Path
from arimaa._core import Board
from arimaa._data import importing
from arimaa._data.dataset import Dataset, collecting, keep_finished, written_by
from arimaa._games.game import Game, ply_of, record_of
from arimaa._shards import own_columns, schema
from arimaa._shards.own_columns import OwnColumn
from arimaa._shards.shard_writer import ShardWriter, fresh_id


def _span(game: Game, first_ply: int | str | None, arrays: Mapping[str, Any]) -> tuple[int, int]:
    """The first ply that gets rows, and the number of rows.

    Without `first_ply`, the arrays' length decides whether the set-ups get rows.
    """
    first, end = record_of(game).playable()
    counts = record_of(game).action_counts()
    if first == end:
        raise ValueError("the game has no move to learn from")
    if first_ply is not None:
        number = ply_of(game, first_ply) if isinstance(first_ply, str) else first_ply
        plies = [checks.count("first_ply", number, first, end - 1)]
    else:
        set_ups = sum(move.is_setup for move in game.moves[first : first + 2])
        plies = [first, first + set_ups] if 0 < set_ups < end - first else [first]
    spans = [(ply, sum(counts[ply - first :])) for ply in plies]
    for name, array in arrays.items():
        shape = tuple(array.shape) if hasattr(array, "shape") else np.shape(array)
        fitting = [span for span in spans if shape[:1] == (span[1],)]
        if not fitting:
            rows = " or ".join(f"{rows} actions from ply {ply} on" for ply, rows in spans)
            raise ValueError(f"{name} has shape {shape}, but the game has {rows}")
        spans = fitting
    return spans[0]


@public
class Writer:
    """Adds games with targets and columns of your own to a dataset, in crash-safe shards.

    Use it in a `with` block, or call `close`. Games reach `out` within two minutes, with or without
    a further call. An exception that leaves the block gets them as its `dataset` attribute.

    A column of yours follows a row that is read mirrored by one of these rules. Reading one that
    has no rule raises `ValueError`, unless mirroring is off.

    - "actions": it has an entry for each action, along an axis of 273.
    - "squares": it has an entry for each square, along two axes of 8 (ranks, then files) or one of
      64.
    - "action": it holds the numbers of actions. Negative ones stay as they are.
    - "none": nothing changes.

    Args:
        out: A folder or URI to add the games to. `None` keeps them in memory.
        mirror: The rule for each column of `extra`, by the column's name.
    """

    def __init__(self, out: Path | None = None, *, mirror: Mapping[str, str] | None = None) -> None:
        self._rules = {} if mirror is None else own_columns.checked_rules(mirror)
        self._shards = ShardWriter(out)
        self._added = 0
        self._columns: dict[str, OwnColumn] = {}
        self._is_closed = False
        self._attach_to_process()

    def _attach_to_process(self) -> None:
        """Gives this process its own game ids, and has it commit what is left as it exits."""
        self._process = os.getpid()
        self._first_id = fresh_id()
        commit = self._shards.commit if self._shards.folder else lambda: None
        # Unlike `weakref.finalize`, this also runs as a worker of `multiprocessing` ends.
        self._finalizer = Finalize(self, commit, exitpriority=0)
        # Exit handlers run last first, and this must come before pyarrow's, which shuts S3 down.
        atexit.register(self._finalizer)

    def add(
        self,
        game: Game | Board,
        policy: ArrayLike | None = None,
        search_value: ArrayLike | None = None,
        extra: Mapping[str, ArrayLike] | None = None,
        *,
        policy_weight: ArrayLike | None = None,
        first_ply: int | str | None = None,
    ) -> int:
        """Add a game. After a `TypeError` or a `ValueError`, nothing is added.

        Each array has an entry for each action that was played, forced ones included, in the
        mover's frame. They may all leave out the set-ups, which then get no rows.

        Args:
            game: A `Game`, or a `Board` with the game played on it.
            policy: The policy targets, of shape (N, 273). A row sums to 1 over the legal actions,
                or may be all zeros where the action is forced or `policy_weight` is 0. `None` is
                the actions played.
            search_value: The search's values, from -1 to 1. `None` is the game's result.
            extra: Columns of your own by name, of numbers or booleans in any shape. Each keeps the
                type and shape that it has in the first game.
            policy_weight: How much each row's policy counts. `None` is 1. A forced action always
                gets 0.
            first_ply: How many moves come before the arrays, as when the game began from a board
                with a history, or the label of the first move that they cover.

        Returns:
            The game's `game_id`.
        """
        if self._is_closed:
            raise ValueError("this Writer is closed")
        game = Game.from_board(game) if isinstance(game, Board) else game
        checks.instance("game", game, Game, "a Game or a Board")
        if not isinstance(extra, Mapping | None):
            raise TypeError(f"extra must map names to arrays, not be a {type(extra).__name__}")
        extra = extra or {}
        for name in extra:
            schema.check_own_name(name)
        targets = {"policy": policy, "policy_weight": policy_weight, "search_value": search_value}
        given = {name: array for name, array in targets.items() if array is not None}
        ply, count = _span(game, first_ply, given | {f"extra[{n!r}]": a for n, a in extra.items()})
        own = {
            name: own_columns.checked(name, values, count, self._columns.get(name))
            for name, values in extra.items()
        }
        self._check_rules(own)
        if self._process != os.getpid():
            self._attach_to_process()
        game_id = self._first_id + self._added
        number = f"number {self._added + 1}"
        rows, entry = importing.rows_of(game, game_id, number, ply, (count, [*targets.values()]))
        columns = {name: own_columns.to_arrow(values) for name, values in own.items()}
        with uninterrupted():
            self._shards.add(rows, [entry], columns, self._rules)
            self._added += 1
            self._columns |= {n: OwnColumn(n, x.dtype.name, x.shape[1:]) for n, x in own.items()}
        self._shards.commit_if_due()
        return game_id

    def _check_rules(self, own: Mapping[str, Array]) -> None:
        """Checks the mirroring rules against one game's own columns."""
        unused = self._rules.keys() - own.keys() - self._columns.keys()
        unruled = own.keys() - self._rules.keys()
        if unused and unruled:
            # A misspelt name would leave the column that was meant without a rule.
            raise ValueError(
                f"mirror names {unused.pop()!r}, which extra lacks, and not {min(unruled)!r}"
            )
        for name, values in own.items():
            if rule := self._rules.get(name):
                own_columns.check_fit(name, rule, values.dtype.name, values.shape[1:])
                own_columns.check_values(name, rule, values)

    def commit(self) -> None:
        """Write the games added so far, now. After a failure to write, it may be called again."""
        self._shards.commit()

    @property
    def dataset(self) -> Dataset:
        """Commits, and gives all that `out` then holds."""
        self.commit()
        return written_by(self._shards)

    def close(self) -> None:
        """Commit, and take no more games."""
        with collecting(self._shards):
            self._end()

    def _end(self) -> None:
        """Closes the writer, and cancels the commit at exit: unwritten games go to the caller."""
        self._is_closed = True
        self._finalizer.cancel()
        atexit.unregister(self._finalizer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            self._end()
            keep_finished(self._shards, error)

    def __repr__(self) -> str:
        return f"<Writer: {self._added:,} games added to {self._shards.folder or 'memory'}>"
