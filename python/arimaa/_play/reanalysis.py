"""Searching a dataset's rows again."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._data import schema, storage
from arimaa._data.dataset import Dataset, collecting
from arimaa._data.row_groups import Part
from arimaa._data.shard import blaming
from arimaa._data.shard_writer import ShardWriter
from arimaa._play.evaluators import AnyEvaluator, native, rounds
from arimaa._play.options import Options, checked_temperature
from arimaa._records.game import stored_record

# Whole games are searched together, and kept, about this many rows at a time.
_LEAST_ROWS = 2048


def _ids(part: Part) -> list[int]:
    return list(part.by_game()[0]["game_id"].to_pylist())


def _pieces(part: Part, held: set[int], size: int) -> Iterator[Any]:
    """Tables of its whole games, but for those that are held."""
    with blaming(part.shard.source):
        table = part.read_all()
        ids = schema.column(table, "game_id")
    wanted = ~np.isin(ids, list(held.intersection(np.unique(ids).tolist())))
    table, firsts = table.filter(wanted), schema.first_rows(ids[wanted])
    cuts = [*firsts[np.unique(firsts // size, return_index=True)[1]].tolist(), len(table)]
    return (table.slice(first, end - first) for first, end in itertools.pairwise(cuts))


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
    if writer.folder and {p.shard.source for p in data._parts} & {
        *storage.list_shards(writer.folder)
    }:
        raise ValueError(
            f"{out} holds these games, and would have them twice; choose another folder"
        )
    held = {game for part in Dataset._written_by(writer)._parts for game in _ids(part)}
    if held and (again := sum(len(held.intersection(_ids(part))) for part in data._parts)):
        warnings.warn(
            f"{out} already holds {again:,} of these games, which stay as they are", stacklevel=4
        )
    size = max(_LEAST_ROWS, 8 * options.batch_size)
    with collecting(writer), progress_bar(progress, len(data), "reanalyse", "rows") as bar:
        for part in data._parts:
            for table in _pieces(part, held, size):
                with blaming(part.shard.source):
                    games, old = schema.game_entries(table), schema.training_rows(table)
                    firsts = schema.first_rows(schema.column(table, "game_id"))
                    starts = [
                        stored_record(game.start, game.moves_before).first_board(state)
                        for game, state in zip(
                            games, table["state"].take(firsts).to_pylist(), strict=True
                        )
                    ]
                    own = {
                        c.name: c.read(table)
                        for c in part.shard.own
                        if not table[c.name].null_count
                    }
                    key = _core.seed_key((seed, writer.total_rows))
                    driver = _core.Reanalysis(typed, weights, old, starts, temperature, key)
                for _ in rounds(driver, options, evaluate):
                    pass
                with uninterrupted():
                    writer.add(driver.rows(), games, own)
                writer.commit_if_due()
                bar.update(len(table))
    return Dataset._written_by(writer)
