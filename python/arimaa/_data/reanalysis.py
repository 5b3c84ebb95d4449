"""Searching a dataset's rows again."""

from __future__ import annotations

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.settings import Settings, difference
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._data import jobs, schema, storage
from arimaa._data.dataset import Dataset, collecting
from arimaa._data.row_groups import Part
from arimaa._data.shard import blaming
from arimaa._data.shard_writer import ShardWriter
from arimaa._records.game import stored_record
from arimaa._searchers.evaluators import AnyEvaluator, native, rounds
from arimaa._searchers.fingerprints import search_fingerprint
from arimaa._searchers.options import Options, checked_temperature

# Whole games are searched together, and kept, about this many rows at a time.
_LEAST_ROWS = 2048


def _ids(part: Part) -> list[int]:
    return list(part.by_game()[0]["game_id"].to_pylist())


def _lock_key(data: Dataset) -> str:
    """The same for the same games, so that jobs over different games can share a folder."""
    parts = [(storage.shard_name(p.shard.name), p.group, p.rows, p.kept) for p in data._parts]
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def _reanalysed(data: Dataset, writer: ShardWriter, settings: Settings) -> Counter[int]:
    """The ids of the games that this job has in its folder. Raises ValueError for another job."""
    stored, resumable = Dataset._written_by(writer)._parts, set[str | bytes]()
    sources = dict.fromkeys(part.shard.name for part in stored)
    if any(part.shard.source in sources for part in data._parts):
        raise ValueError(
            f"{writer.folder} holds these games, and would have them twice; choose another folder"
        )
    for source, about in jobs.read_footers(list(sources)).items():
        match about.job:
            case {"kind": "reanalysis", "settings": dict(earlier)}:
                if named := difference(earlier, settings):
                    raise ValueError(
                        f"{writer.folder} holds a reanalysis with {named}; choose another folder"
                    )
                resumable.add(source)
    held, others = Counter[int](), set[int]()
    for part in stored:
        (held if part.shard.source in resumable else others).update(_ids(part))
    if others and any(others.intersection(_ids(part)) for part in data._parts):
        raise ValueError(
            f"{writer.folder} holds some of these games with other targets: the originals, or a "
            "reanalysis by a release before 0.2, which stored no settings; choose another folder"
        )
    return held


def _pieces(part: Part, size: int) -> Iterator[Any]:
    """Tables of its whole games."""
    with blaming(part.shard.source):
        table = part.read_all()
        firsts = schema.first_rows(schema.column(table, "game_id"))
    cuts = [*firsts[np.unique(firsts // size, return_index=True)[1]].tolist(), len(table)]
    return (table.slice(first, end - first) for first, end in itertools.pairwise(cuts))


def _unheld(table: Any, held: Counter[int]) -> Any:
    """The games that are not held. Each that is, is counted off, as a mixture may have it twice."""
    ids = schema.column(table, "game_id")
    found = [game for game in np.unique(ids).tolist() if held[game]]
    held.subtract(found)
    return table.filter(~np.isin(ids, found)) if found else table


def reanalyse(
    data: Dataset,
    evaluate: AnyEvaluator,
    out: Path | None,
    temperature: float,
    seed: Seed,
    progress: bool | None,
    arguments: dict[str, Any],
) -> Dataset:
    if unknown := arguments.keys() - {field.name for field in fields(Options)}:
        raise TypeError(f"reanalyse() got an unexpected keyword argument {min(unknown)!r}")
    options, weights = Options(**arguments), native(evaluate)
    typed, temperature = options.typed(callable(evaluate)), checked_temperature(temperature)
    seed, writer = checks.plain_seed(seed), ShardWriter(out)
    settings: Settings = {}
    if writer.folder is not None:
        with collecting(writer):
            settings = search_fingerprint(evaluate, options) | {"temperature": str(temperature)}
        if temperature:
            settings["seed"] = str(seed)
        writer.describe_job = lambda _: {"kind": "reanalysis", "settings": settings}

    def search(part: Part, table: Any, key: int) -> None:
        with blaming(part.shard.source):
            games, old = schema.game_entries(table), schema.training_rows(table)
            firsts = schema.first_rows(schema.column(table, "game_id"))
            starts = [
                stored_record(game.start, game.moves_before).first_board(state)
                for game, state in zip(games, table["state"].take(firsts).to_pylist(), strict=True)
            ]
            own = {c.name: c.read(table) for c in part.shard.own if not table[c.name].null_count}
            driver = _core.Reanalysis(typed, weights, old, starts, temperature, key)
        for _ in rounds(driver, options, evaluate):
            pass
        with uninterrupted():
            writer.add(driver.rows(), games, own, {c.name: c.mirror for c in part.shard.own})
        writer.commit_if_due()

    with jobs.exclusive(writer.folder, _lock_key(data), "a reanalysis of these games"):
        held = _reanalysed(data, writer, settings)
        size, rows_before = max(_LEAST_ROWS, 8 * options.batch_size), 0
        with collecting(writer), progress_bar(progress, len(data), "reanalyse", "rows") as bar:
            for part in data._parts:
                for piece in _pieces(part, size):
                    if len(table := _unheld(piece, held)):
                        search(part, table, _core.seed_key((seed, rows_before)))
                    rows_before += len(piece)
                    bar.update(len(piece))
    return Dataset._written_by(writer)
