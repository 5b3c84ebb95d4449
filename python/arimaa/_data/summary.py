"""Counting a dataset's games."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from arimaa._data import schema
from arimaa._data.row_groups import Part
from arimaa._data.shard import blaming
from arimaa._records.tagging import WOULD_RESIGN


def count_games(parts: Sequence[Part]) -> int:
    """A whole shard's footer tells, so only the others are read."""
    whole = Counter((part.shard, part.origin) for part in parts if part.kept is None)
    known = {key for key, groups in whole.items() if groups == len(key[0].group_rows)}
    others = (part for part in parts if (part.shard, part.origin) not in known)
    return sum(shard.games for shard, _ in known) + sum(
        len(part.kept or part.by_game()[1]) for part in others
    )


def describe(parts: Sequence[Part]) -> dict[str, Any]:
    winners, endings, lengths = Counter[str](), Counter[str](), Counter[int]()
    won_after_all: list[bool] = []
    for part in parts:
        games = part.by_game("winner", "termination", "tags")[0].to_pydict()
        winners.update(winner or "none" for winner in games["winner"])
        endings.update(ending or "unfinished" for ending in games["termination"])
        lengths.update(games["plies"])
        with blaming(part.shard.source):
            for tags, winner in zip(games["tags"], games["winner"], strict=True):
                if WOULD_RESIGN in tags and (side := schema.plain_tags(tags).get(WOULD_RESIGN)):
                    won_after_all.append(side == winner)
    plies = np.repeat(list(lengths), list(lengths.values())) if lengths else np.zeros(1, int)
    about = {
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
        false = sum(won_after_all)
        about["resignations"] = {
            "played_out": played_out,
            "false": false,
            "false_rate": false / played_out,
        }
    return about
