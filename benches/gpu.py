"""Tests PyTorch modules on a device, trains a ResNet there, and measures how well it is used.

    python benches/gpu.py

Self-play and fitting are each run three times: to warm up, for their speed, and under PyTorch's
profiler. The busy share is the part of the last run in which the GPU ran a kernel or a copy, or
with `--device cpu` in which PyTorch ran an operator.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.profiler import ProfilerActivity, profile

import arimaa
import arimaa.torch

TESTS = Path(__file__).resolve().parents[1] / "tests" / "extras" / "test_torch_devices.py"
FIELDS = "observation", "action_mask", "policy", "policy_weight", "td_value", "value_weight"
# For each device, what the profiler records, and the categories of its trace that count as work.
PROFILED = {
    "cuda": (ProfilerActivity.CUDA, {"kernel", "gpu_memcpy", "gpu_memset"}),
    "cpu": (ProfilerActivity.CPU, {"cpu_op"}),
}
# A trace grows by megabytes each second.
MAX_PROFILED_SECONDS = 3


class TimeIsUp(Exception):
    pass


def play(module: torch.nn.Module, options: argparse.Namespace, seconds: float) -> int:
    """Self-play for about so long. Returns the number of evaluations."""
    evaluate, rows, end = arimaa.torch.Evaluator(module), 0, time.perf_counter() + seconds

    def counting(observations: Any) -> Any:
        nonlocal rows
        if rows and time.perf_counter() > end:
            raise TimeIsUp
        rows += len(observations)
        return evaluate(observations)

    with suppress(TimeIsUp):
        arimaa.self_play(
            counting, 10**6, seed=0, batch_size=options.batch_size, dtype=np.uint8, progress=False
        )
    return rows


def fit(learner: arimaa.torch.Learner, batches: Iterator[dict[str, Any]], seconds: float) -> int:
    """Fits for about so long. Returns the number of rows."""
    rows, end = 0, time.perf_counter() + seconds

    def until_the_end() -> Iterator[dict[str, Any]]:
        nonlocal rows
        while not rows or time.perf_counter() < end:
            batch = next(batches)
            rows += len(batch["policy"])
            yield batch

    learner.fit(until_the_end())
    return rows


def endless_batches(data: arimaa.Dataset, size: int) -> Iterator[dict[str, Any]]:
    for epoch in itertools.count():
        # Batch normalisation cannot learn from a last batch of one row.
        yield from data.arrays(
            min(size, len(data)), FIELDS, seed=epoch, dtype=np.uint8, drop_last=True
        )


def timed(work: Callable[[float], int], seconds: float, device: str) -> tuple[int, float]:
    """What the work counted, and the seconds until the device had done it."""
    began = time.perf_counter()
    count = work(seconds)
    if device == "cuda":
        torch.cuda.synchronize()
    return count, time.perf_counter() - began


def covered(intervals: Iterable[tuple[float, float]]) -> float:
    """The length of the union of these intervals, each a start and an end."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(intervals):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def measure(
    work: Callable[[float], int], unit: str, options: argparse.Namespace, trace: Path
) -> str:
    device, short = options.device, min(options.seconds, MAX_PROFILED_SECONDS)
    timed(work, short, device)
    count, taken = timed(work, options.seconds, device)
    activity, categories = PROFILED[device]
    with profile(activities=[activity]) as profiler:
        _, profiled = timed(work, short, device)
    profiler.export_chrome_trace(str(trace))
    events = json.loads(trace.read_bytes())["traceEvents"]
    busy = covered((e["ts"], e["ts"] + e["dur"]) for e in events if e.get("cat") in categories)
    share = f"{busy / 1e6 / profiled:.0%}" if busy else "unknown, as the profiler saw no work"
    return f"{count / taken:,.0f} {unit}/s, busy share {share}"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--device", choices=list(PROFILED), default="cuda")
    add("--minutes", type=float, default=1, help="of training")
    add("--seconds", type=float, default=15, help="for each speed")
    add("--batch-size", type=int, default=256, help="for each speed")
    add("--blocks", type=int, default=4, help="of the ResNet")
    add("--channels", type=int, default=32, help="of the ResNet")
    add("--tests", default="", metavar="TEXT", help="run only the tests with this in their names")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device; --device cpu runs without one")
    return options


def main() -> int:
    options = arguments()
    name = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"arimaa {arimaa.__version__}, PyTorch {torch.__version__}, {name}", flush=True)
    chosen = " and ".join(filter(None, [options.device, options.tests]))
    status = subprocess.run([sys.executable, "-m", "pytest", "-q", TESTS, "-k", chosen]).returncode
    print(f"Tests: {'FAILED' if status else 'passed'}", flush=True)
    module = arimaa.torch.ResNet(options.blocks, options.channels).to(options.device)
    with tempfile.TemporaryDirectory() as scratch:
        run, trace, rounds = Path(scratch, "run"), Path(scratch, "trace.json"), []
        # Without the warm-up the module plays its own games, as for most of a long run.
        config = arimaa.TrainConfig(warm_up_rows=0, min_rating_games=0, max_rating_games=0)
        module = arimaa.train(
            run, options.minutes, module, seed=0, config=config, callback=rounds.append
        )
        totals = "{minutes:.1f} minutes, {games:,} games, {rows_fitted:,} rows fitted"
        print("Training:", totals.format(**rounds[-1]), flush=True)
        playing = partial(play, module, options)
        print("Self-play:", measure(playing, "evaluations", options, trace), flush=True)
        batches = endless_batches(arimaa.Dataset(run / "games"), options.batch_size)
        fitting = partial(fit, arimaa.torch.Learner(module), batches)
        print("Fitting:", measure(fitting, "rows", options, trace), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
