"""Searching a dataset's rows again."""

from __future__ import annotations

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.resuming import Fingerprint
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Seed
from arimaa._data.selection import Selection, WriterSelection
from arimaa._engine.engine import Engine
from arimaa._engine.teaching import unpack_teacher
from arimaa._evaluators.evaluators import AnyEvaluator, core_model
from arimaa._mcts.fingerprints import search_fingerprint
from arimaa._mcts.options import DEFAULT, Options, checked_temperature
from arimaa._mcts.search import drive
from arimaa._shards import jobs, schema, storage
from arimaa._shards.row_groups import Part, first_boards
from arimaa._shards.shard import naming_shard
from arimaa._shards.shard_writer import ShardWriter

# Whole games are searched together, and then written, at least about this many rows at a time.
_LEAST_ROWS = 2048


def _game_ids(part: Part) -> list[int]:
    games, _ = part.by_game()
    return list(games["game_id"].to_pylist())


def _pieces(part: Part, size: int) -> Iterator[Any]:
    """A part's rows as tables of whole games, each of about `size` rows."""
    with naming_shard(part.shard.source):
        table, firsts = part.read_all()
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
        options: Options,
    ) -> None:
        if any(part.added for part in selection.parts):
            raise ValueError(
                "reanalyse would lose what with_columns or weighted added, which is never stored; "
                "reanalyse first, and call them on the result"
            )
        self._selection = selection
        evaluate, self._options = unpack_teacher(teacher, options, DEFAULT)
        self._evaluate = evaluate
        self._model = core_model(evaluate)
        self._core_options = self._options.for_core(callable(evaluate))
        self._temperature = checked_temperature(temperature)
        self._seed = checks.plain_seed(seed)

    def fingerprint(self) -> Fingerprint:
        """What decides the new targets. Finding it calls the evaluator."""
        found = search_fingerprint(self._evaluate, self._options)
        found["temperature"] = str(self._temperature)
        return found | {"seed": str(self._seed)} if self._temperature else found

    @contextmanager
    def resuming(
        self, writer: ShardWriter, fingerprint: Fingerprint, *, resume: bool
    ) -> Iterator[Counter[int]]:
        """Locks the job in its folder, and counts the ids of the games that it finished earlier."""
        job = jobs.ShardJob(writer, "reanalysis", "a reanalysis", "folder", resume=resume)
        with job.locked(self._lock_key()):
            finished = self._finished_games(job)
            job.sign(fingerprint, lambda _: {})
            yield finished

    def _lock_key(self) -> str:
        """A hash of which games are searched, so that jobs over others can share the folder."""
        parts = [
            (storage.shard_name(part.shard.name), part.group, part.rows, part.kept)
            for part in self._selection.parts
        ]
        return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()

    def _finished_games(self, job: jobs.ShardJob) -> Counter[int]:
        """Counts the ids of the games in the output folder, which must not hold the originals."""
        stored = WriterSelection(job.writer).parts
        sources = dict.fromkeys(part.shard.name for part in stored)
        if any(part.shard.source in sources for part in self._selection.parts):
            raise job.resumption.refusal("these games, and would have them twice")
        own = {name for name, about in jobs.read_footers(list(sources)).items() if job.adopt(about)}
        finished, others = Counter[int](), Counter[int]()
        for part in stored:
            (finished if part.shard.source in own else others).update(_game_ids(part))
        if others and any(others.keys() & _game_ids(part) for part in self._selection.parts):
            raise job.resumption.refusal("some of these games with other targets")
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
            driver = _core.Reanalysis(
                self._core_options, self._model, rows, starts, self._temperature, seed
            )
        for _ in drive(driver, self._options, self._evaluate):
            pass
        others = table.drop_columns(schema.schema(part.shard.version).names)
        own = {name: others[name].combine_chunks() for name in others.column_names}
        with uninterrupted():
            writer.add(driver.rows(), games, own, {c.name: c.mirror for c in part.shard.own})
        writer.commit_if_due()
