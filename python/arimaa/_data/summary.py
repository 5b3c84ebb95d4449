"""Counting a dataset's games."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from arimaa._data.selection import Selection
from arimaa._drawing import tables
from arimaa._formats.tagging import WOULD_RESIGN
from arimaa._shards import schema
from arimaa._shards.row_groups import Part
from arimaa._shards.shard import naming_shard

# Counting results reads every shard, which is too slow for a display beyond this many rows.
_MOST_ROWS_TO_COUNT = 5_000_000


def count_games(parts: Sequence[Part]) -> int:
    """The number of games. A whole shard's footer has it, so only other shards are read."""
    groups = Counter((part.shard, part.component) for part in parts if part.kept is None)
    whole = {
        (shard, component) for (shard, component), n in groups.items() if n == len(shard.group_rows)
    }
    count = sum(shard.games for shard, _ in whole)
    for part in parts:
        if (part.shard, part.component) not in whole:
            count += len(part.kept or part.by_game()[1])
    return count


def describe_games(games: Iterable[Any]) -> dict[str, Any]:
    """The count, winners, endings and lengths of the games in Arrow tables with a row for each."""
    winners, endings, lengths = Counter[str](), Counter[str](), Counter[int]()
    for table in games:
        winners.update(winner or "none" for winner in table["winner"].to_pylist())
        endings.update(ending or "unfinished" for ending in table["termination"].to_pylist())
        lengths.update(table["plies"].to_pylist())
    plies = np.repeat(list(lengths), list(lengths.values())) if lengths else np.zeros(1, int)
    measures: dict[str, Any] = {"min": np.min, "median": np.median, "mean": np.mean, "max": np.max}
    return {
        "games": lengths.total(),
        "winners": dict(winners.most_common()),
        "endings": dict(endings.most_common()),
        "plies": {name: measure(plies).item() for name, measure in measures.items()},
    }


def describe(parts: Sequence[Part]) -> dict[str, Any]:
    """What `Dataset.info` returns."""
    won_after_all: list[bool] = []

    def games_of(part: Part) -> Any:
        games, _ = part.by_game("winner", "termination", "tags")
        with naming_shard(part.shard.source):
            columns = games["tags"].to_pylist(), games["winner"].to_pylist()
            for tags, winner in zip(*columns, strict=True):
                if WOULD_RESIGN in tags and (side := schema.plain_tags(tags).get(WOULD_RESIGN)):
                    won_after_all.append(side == winner)
        return games

    rows, shards = sum(part.rows for part in parts), len({part.shard.source for part in parts})
    info: dict[str, Any] = {"games": 0, "rows": rows, "shards": shards}
    info |= describe_games(map(games_of, parts))
    if played_out := len(won_after_all):
        mistaken = sum(won_after_all)
        info["resignations"] = {
            "played_out": played_out,
            "false": mistaken,
            "false_rate": mistaken / played_out,
        }
    return info


def html(title: str, selection: Selection) -> str:
    """A notebook's table of the games' winners, endings and lengths."""
    if selection.rows > _MOST_ROWS_TO_COUNT:
        return tables.table(title, [], "Call info() for its winners, endings and lengths.")
    rows = []
    if selection.rows:
        info = describe(selection.parts)
        rows = [
            ("Winners", tables.shares(info["winners"])),
            ("Endings", tables.shares(info["endings"])),
            ("Lengths", "{min} to {max} plies, median {median:g}".format(**info["plies"])),
        ]
    return tables.table(title, rows, "A row is one action, and a ply is one side's move.")
