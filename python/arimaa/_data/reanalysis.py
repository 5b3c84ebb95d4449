"""Searching a dataset's rows again."""

from __future__ import annotations

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.settings import Settings, difference
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Seed
from arimaa._data import jobs, schema, storage
from arimaa._data.row_groups import Part, first_boards
from arimaa._data.selection import Selection, WriterSelection
from arimaa._data.shard import naming_shard
from arimaa._data.shard_writer import ShardWriter
from arimaa._searchers.engine import Engine
from arimaa._searchers.evaluators import AnyEvaluator, core_model, rounds
from arimaa._searchers.fingerprints import search_fingerprint
from arimaa._searchers.options import DEFAULT, Options, checked_temperature
from arimaa._searchers.teaching import unpack_teacher

# Whole games are searched together, and then written, at least about this many rows at a time.
_LEAST_ROWS = 2048


def _game_ids(part: Part) -> list[int]:
    games, _ = part.by_game()
    return list(games["game_id"].to_pylist())


def _pieces(part: Part, size: int) -> Iterator[Any]:
    """A part's rows as tables of whole games, each of about `size` rows."""
    with naming_shard(part.shard.source):
        table = part.read_all()
        firsts = schema.first_rows(schema.column(table, "game_id"))
    cuts = [*firsts[np.unique(firsts // size, return_index=True)[1]].tolist(), len(table)]
    return (table.slice(first, end - first) for first, end in itertools.pairwise(cuts))


def _without_finished(table: Any, finished: Counter[int]) -> Any:
    """Drops the games that `finished` counts, and counts them off: a mixture may have one twice."""
    ids = schema.column(table, "game_id")
    found = [game for game in np.unique(ids).tolist() if finished[game]]
    finished.subtract(found)
    return table.filter(~np.isin(ids, found)) if found else table


class Reanalysis:
    """One call of `Dataset.reanalyse`. Making it checks the arguments."""

    def __init__(
        self,
        selection: Selection,
        teacher: AnyEvaluator | Engine,
        temperature: float,
        seed: Seed,
        options: dict[str, Any],
    ) -> None:
        if unknown := options.keys() - {field.name for field in fields(Options)}:
            raise TypeError(f"reanalyse() got an unexpected keyword argument {min(unknown)!r}")
        self._selection = selection
        evaluate, self._options = unpack_teacher(teacher, Options(**options), DEFAULT)
        self._evaluate = evaluate
        self._model = core_model(evaluate)
        self._core_options = self._options.typed(callable(evaluate))
        self._temperature = checked_temperature(temperature)
        self._seed = checks.plain_seed(seed)
        self._settings: Settings = {}

    def record_settings(self, writer: ShardWriter) -> None:
        """Makes the writer store the job's settings in each shard. This calls the evaluator."""
        settings = search_fingerprint(self._evaluate, self._options)
        settings = settings | {"temperature": str(self._temperature)}
        if self._temperature:
            settings["seed"] = str(self._seed)
        self._settings = settings
        writer.describe_job = lambda _: {"kind": "reanalysis", "settings": settings}

    @contextmanager
    def resuming(self, writer: ShardWriter) -> Iterator[Counter[int]]:
        """Locks the job in its folder, and counts the ids of the games that it finished earlier."""
        with jobs.exclusive(writer.folder, self._lock_key(), "a reanalysis of these games"):
            yield self._finished_games(writer)

    def _lock_key(self) -> str:
        """A hash of which games are searched, so that jobs over others can share the folder."""
        parts = [
            (storage.shard_name(part.shard.name), part.group, part.rows, part.kept)
            for part in self._selection.parts
        ]
        return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()

    def _finished_games(self, writer: ShardWriter) -> Counter[int]:
        """Raises ValueError if the folder holds another reanalysis, or the original games."""
        stored = WriterSelection(writer).parts
        sources = dict.fromkeys(part.shard.name for part in stored)
        if any(part.shard.source in sources for part in self._selection.parts):
            raise ValueError(
                f"{writer.folder} holds these games, and would have them twice; "
                "choose another folder"
            )
        resumable = set[str | bytes]()
        for source, footer in jobs.read_footers(list(sources)).items():
            match footer.job:
                case {"kind": "reanalysis", "settings": dict(earlier)}:
                    if named := difference(earlier, self._settings):
                        raise ValueError(
                            f"{writer.folder} holds a reanalysis with {named}; "
                            "choose another folder"
                        )
                    resumable.add(source)
        finished = Counter[int]()
        others = set[int]()
        for part in stored:
            if part.shard.source in resumable:
                finished.update(_game_ids(part))
            else:
                others.update(_game_ids(part))
        if others and any(others.intersection(_game_ids(part)) for part in self._selection.parts):
            raise ValueError(
                f"{writer.folder} holds some of these games with other targets: the originals, or "
                "a reanalysis by a release before 0.2, which stored no settings; choose another "
                "folder"
            )
        return finished

    def run(self, writer: ShardWriter, finished: Counter[int], progress: bool | None) -> None:
        """Searches every game that is not among the `finished`, and adds it to the writer."""
        piece_rows = max(_LEAST_ROWS, 8 * self._options.batch_size)
        rows_before = 0
        with progress_bar(progress, self._selection.rows, "reanalyse", "rows") as bar:
            for part in self._selection.parts:
                for piece in _pieces(part, piece_rows):
                    table = _without_finished(piece, finished)
                    if len(table):
                        self._search(part, table, _core.seed_key((self._seed, rows_before)), writer)
                    rows_before += len(piece)
                    bar.update(len(piece))

    def _search(self, part: Part, table: Any, seed: int, writer: ShardWriter) -> None:
        """Searches each row of a table of whole games from `part`, and adds them to the writer."""
        with naming_shard(part.shard.source):
            games = schema.game_entries(table)
            rows = schema.training_rows(table)
            starts = first_boards(table)
            own = {c.name: c.read(table) for c in part.shard.own if not table[c.name].null_count}
            driver = _core.Reanalysis(
                self._core_options, self._model, rows, starts, self._temperature, seed
            )
        for _ in rounds(driver, self._options, self._evaluate):
            pass
        with uninterrupted():
            writer.add(driver.rows(), games, own, {c.name: c.mirror for c in part.shard.own})
        writer.commit_if_due()
