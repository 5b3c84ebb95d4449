"""Times every public call and command on a small and a large input, and prints each item's cost.

A fixed cost shows as a ratio far below 1, and a cost that grows with the input as one above 1.
The cases are in breadth.toml, and the names that they use in breadth_inputs.py.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import re
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from breadth_inputs import Inputs

_TIMER = """
def timer(repeats):
    subjects = [subject for _ in range(repeats) for subject in {subjects}]
    items = sum({count} for {variable} in subjects)
    start = clock()
    for {variable} in subjects:
        {statement}
    return (clock() - start) / items
"""


def clock() -> float:
    """Processor time, with that of all threads and of the processes that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class Case(NamedTuple):
    name: str
    statement: str
    item: str
    each: str = "_ in [None]"
    items: str = "1"
    needs: str = ""

    def missing(self) -> list[str]:
        """The packages that it needs and that are not installed."""
        return [name for name in self.needs.split() if not importlib.util.find_spec(name)]

    def timer(self, inputs: Inputs) -> Callable[[int], float]:
        """A function that runs the case so many times, and returns the seconds for an item."""
        variable, _, subjects = self.each.partition(" in ")
        source = _TIMER.format(
            variable=variable, subjects=subjects, count=self.items, statement=self.statement
        )
        names = inputs.named_in(source) | {"clock": clock}
        exec(compile(source, self.name, "exec"), names)
        return names["timer"]


def cases() -> Iterator[Case]:
    table = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    for group in tomllib.loads(table)["group"]:
        shared = {key: group.pop(key) for key in Case._fields if key in group}
        yield from (Case(name, statement, **shared) for name, statement in group.items())


def measure(timer: Callable[[int], float], seconds: float) -> float:
    """The best of the runs that fit in about `seconds`, and of two at least."""
    costs, repeats, end = [], 1, time.monotonic() + seconds
    while len(costs) < 2 or time.monotonic() < end:
        start = time.monotonic()
        costs.append(timer(repeats))
        if time.monotonic() - start < seconds / 10:
            repeats *= 2
    return min(costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for names")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each case and input")
    args = parser.parse_args()
    # PyTorch's idle threads spin, which would count as processor time.
    os.environ["OMP_NUM_THREADS"] = "1"
    print(f"{'small, us':>13}{'large, us':>13}{'ratio':>9}  {'for each':<12}case")
    with tempfile.TemporaryDirectory() as scratch:
        sizes = Inputs(Path(scratch), large=False), Inputs(Path(scratch), large=True)
        for case in cases():
            if not re.search(args.pattern, case.name):
                continue
            if case.missing():
                print(f"{'needs ' + ', '.join(case.missing()):<49}{case.name}")
                continue
            small, large = (1e6 * measure(case.timer(inputs), args.seconds) for inputs in sizes)
            costs = f"{small:>13,.3f}{large:>13,.3f}{large / small:>9.3f}"
            print(f"{costs}  {case.item:<12}{case.name}", flush=True)
        for inputs in sizes:
            inputs.close()


if __name__ == "__main__":
    main()
