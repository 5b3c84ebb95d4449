"""Counting a dataset's games."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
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


def describe(parts: Sequence[Part]) -> dict[str, Any]:
    """What `Dataset.info` returns."""
    winners, endings, lengths = Counter[str](), Counter[str](), Counter[int]()
    won_after_all: list[bool] = []
    for part in parts:
        games = part.by_game("winner", "termination", "tags")[0].to_pydict()
        winners.update(winner or "none" for winner in games["winner"])
        endings.update(ending or "unfinished" for ending in games["termination"])
        lengths.update(games["plies"])
        with naming_shard(part.shard.source):
            for tags, winner in zip(games["tags"], games["winner"], strict=True):
                if WOULD_RESIGN in tags and (side := schema.plain_tags(tags).get(WOULD_RESIGN)):
                    won_after_all.append(side == winner)
    plies = np.repeat(list(lengths), list(lengths.values())) if lengths else np.zeros(1, int)
    info = {
        "games": lengths.total(),
        "rows": sum(part.rows for part in parts),
        "shards": len({part.shard.source for part in parts}),
        "winners": dict(winners.most_common()),
        "endings": dict(endings.most_common()),
        "plies": {
            "min": int(plies.min()),
            "median": float(np.median(plies)),
            "mean": float(plies.mean()),
            "max": int(plies.max()),
        },
    }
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
