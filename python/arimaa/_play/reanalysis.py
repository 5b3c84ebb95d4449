"""Searching a dataset's rows again."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from arimaa import _core
from arimaa._base import checks
from arimaa._base.progress import progress_bar
from arimaa._base.signals import uninterrupted
from arimaa._base.types import Path, Seed
from arimaa._data import schema, storage
from arimaa._data.dataset import Dataset, collecting
from arimaa._data.row_groups import record_before
from arimaa._data.shard import blaming
from arimaa._data.shard_writer import ShardWriter
from arimaa._play.evaluators import AnyEvaluator, native, rounds
from arimaa._play.options import Options, checked_temperature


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
    with collecting(writer), progress_bar(progress, len(data), "reanalyse", "rows") as bar:
        for number, part in enumerate(data._parts):
            with blaming(part.shard.source):
                table = part.read_all()
                if not (games := schema.game_entries(table)):
                    continue
                states = table["state"].take(schema.first_rows(schema.column(table, "game_id")))
                starts = [
                    record_before(game.start, game.moves_before).first_board(state)
                    for game, state in zip(games, states.to_pylist(), strict=True)
                ]
                own = {column.name: column.read(table) for column in part.shard.own}
                old = schema.training_rows(table)
                key = _core.seed_key((seed, number))
                driver = _core.Reanalysis(typed, weights, old, starts, temperature, key)
            for _ in rounds(driver, options, evaluate):
                pass
            with uninterrupted():
                writer.add(driver.rows(), games, own)
            writer.commit_if_due()
            bar.update(part.rows)
    return Dataset._written_by(writer)
