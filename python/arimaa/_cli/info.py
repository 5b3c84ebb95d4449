"""`arimaa info`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from arimaa._cli import common
from arimaa._drawing.tables import shares

NAME = "info"
ABOUT = "describe a dataset"


def configure(parser: ArgumentParser) -> None:
    common.add_dataset_arguments(parser)


def run(args: Namespace) -> None:
    about = common.open_datasets(args).info()
    for name in ("games", "rows", "shards"):
        print(f"{name:9}{about[name]:,}")
    if about["games"]:
        print(f"results  {shares(about['winners'])}")
        print(f"endings  {shares(about['endings'])}")
        lengths = ", ".join(f"{name} {round(n, 1):g}" for name, n in about["plies"].items())
        print(f"lengths  {lengths} plies")
    if resigned := about.get("resignations"):
        counts = "{false:,} of {played_out:,} games played out ({false_rate:.1%})".format(
            **resigned
        )
        print(f"resigning would have been wrong in {counts}")
