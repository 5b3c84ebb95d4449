"""`arimaa info`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from arimaa._base import checks
from arimaa._cli import common
from arimaa._drawing.tables import one_line
from arimaa._explorer import game_table, sources
from arimaa._explorer.explorer import summary_lines
from arimaa._games.reading import GameReader

NAME = "info"
ABOUT = "describe recorded games or a dataset"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="PATH", help="recorded games, datasets or saved explorers")
    add("--skip-damaged", action="store_true", help="leave out shards that cannot be read")


def _about(args: Namespace) -> dict[str, Any]:
    paths = checks.paths(args.folders)
    if not all(map(sources.is_dataset, paths)):
        opened = [sources.opened(p, "skip" if args.skip_damaged else "raise") for p in paths]
        about = game_table.describe(sources.table_of(opened, None))
        if skipped := sum(each.skipped for each in opened if isinstance(each, GameReader)):
            about["skipped"] = skipped
        # An empty folder may be a dataset that has none yet.
        if about["games"] or skipped or not all(map(os.path.isdir, paths)):
            return about
    return common.open_datasets(args).info()


def run(args: Namespace) -> None:
    about = _about(args)
    names = (name for name in ("games", "skipped", "rows", "shards") if name in about)
    for name, text in ({name: f"{about[name]:,}" for name in names} | summary_lines(about)).items():
        print(f"{name:9}{one_line(text)}")
    if resigned := about.get("resignations"):
        counts = "{false:,} of {played_out:,} games played out ({false_rate:.1%})".format(
            **resigned
        )
        print(f"resigning would have been wrong in {counts}")
