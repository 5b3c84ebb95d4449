"""Measurements of whole workloads, which have no peer."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import arimaa
from arimaa._mcts.search import drive
from arimaa._selfplay.run import Run


def network_share(scratch: Path) -> Iterator[tuple[str, str]]:
    """Self-play with an untrained ResNet."""
    if not find_spec("torch"):
        yield "Self-play with a network", "not measured: it needs torch"
        return
    from arimaa.torch import Evaluator, ResNet

    network, inside, rows = Evaluator(ResNet()), 0.0, 0

    def timed(observations: Any) -> Any:
        nonlocal inside, rows
        began = time.perf_counter()
        answer = network(observations)
        inside, rows = inside + time.perf_counter() - began, rows + len(observations)
        return answer

    options: dict[str, Any] = {"simulations": 32, "batch_size": 64, "max_turns": 20, "seed": 0}
    options["algorithm"] = arimaa.Gumbel(16)
    options["start"] = [
        game.board(len(game.moves) // 2) for game in arimaa.self_play(games=64, seed=0).games()
    ]
    began = time.perf_counter()
    data = arimaa.self_play(timed, 64, scratch / "network", progress=False, **options)
    yield (
        "Share of self-play's time inside the network",
        f"{inside / (time.perf_counter() - began):.1%}",
    )
    yield "Evaluations a second", f"{rows / inside:,.0f}"
    yield "Evaluations for each row", f"{rows / len(data):.1f}"
    size = sum(file.stat().st_size for file in (scratch / "network").iterdir())
    yield "Bytes for each row", f"{size / len(data):.0f}"

    # The same games again, through the driver, for its counters.
    run = Run.of(**options)
    driver = run.driver(network, [(0, 64)])
    list(drive(driver, run.options, network))
    stats = driver.stats()
    wanted = stats["evaluated"] + stats["cached"] + stats["proven"]
    yield "Evaluations saved by the cache", f"{stats['cached'] / wanted:.1%}"
    yield "Evaluations saved by proofs", f"{stats['proven'] / wanted:.1%}"


def device_share() -> Iterator[tuple[str, str]]:
    """Self-play with a stand-in for a GPU, which takes 2 ms for each batch of 1,024."""
    start = arimaa.self_play(games=64, seed=0, simulations=4).sample_boards(4096, seed=0)
    for answer, give in [("a new array", np.copy), ("one old array", np.asarray)]:
        share, rate = _on_device(start, give)
        yield f"Share of self-play's time inside a stand-in device that returns {answer}", share
        yield "Evaluations a second on it", rate
    share, rate = _on_device(start, np.copy, nodes=48)
    yield "The same share with an Engine as teacher, and a new array", share
    yield "Evaluations a second on it", rate


def _on_device(
    start: list[arimaa.Board], give: Callable[[Any], Any], nodes: int | None = None
) -> tuple[str, str]:
    rng, inside, rows = np.random.default_rng(0), 0.0, 0
    logits, values = rng.standard_normal((1024, 273), "f4"), rng.random(1024, "f4") - 0.5

    def device(observations: Any) -> Any:
        nonlocal inside, rows
        began = time.perf_counter()
        time.sleep(0.002)
        answer = give(logits[: len(observations)]), values[: len(observations)]
        inside, rows = inside + time.perf_counter() - began, rows + len(observations)
        return answer

    options: dict[str, Any] = {"batch_size": 1024, "dtype": np.uint8, "max_turns": 8, "seed": 0}
    teacher = device if nodes is None else arimaa.Engine(device, nodes=nodes)
    if nodes is None:
        options |= {"simulations": 32, "algorithm": arimaa.Gumbel(16)}
    began = time.perf_counter()
    arimaa.self_play(teacher, 24_576, start=start, progress=False, **options)
    taken = time.perf_counter() - began
    return f"{inside / taken:.1%}", f"{rows / taken:,.0f}"


class _StandInLearner:
    """Its stand-in for a GPU takes 2 ms to evaluate a batch, and 6 ms to fit one."""

    fields = ()
    # All copies share the device, and `train` calls one of them at a time.
    busy_seconds = 0.0

    def __init__(self) -> None:
        self.logits = np.random.default_rng(0).standard_normal(273, "f4")

    @classmethod
    def _compute(cls, seconds: float) -> None:
        began = time.perf_counter()
        time.sleep(seconds)
        cls.busy_seconds += time.perf_counter() - began

    def evaluate(self, observations: Any) -> Any:
        self._compute(0.002)
        return np.broadcast_to(self.logits, (len(observations), 273)), np.zeros(len(observations))

    def fit(self, batches: Iterable[Any]) -> dict[str, float]:
        for _ in batches:
            self._compute(0.006)
        self.logits = self.logits + 1
        return {}

    def save(self, path: Path) -> None:
        self.logits.tofile(path)

    def load(self, path: Path) -> None:
        self.logits = np.fromfile(path, "f4")


def training_shares(scratch: Path) -> Iterator[tuple[str, str]]:
    """How much of the cores, and of a stand-in device, a minute of training uses."""
    line = [sys.executable, "-m", "arimaa", "train", "--minutes", "1", "--threads", "2", "--out"]
    began, before = time.perf_counter(), os.times()
    subprocess.run([*line, scratch / "run"], check=True, capture_output=True)
    used = sum(os.times()[2:4]) - sum(before[2:4])
    yield (
        "Share of two cores that `arimaa train` uses",
        f"{used / 2 / (time.perf_counter() - began):.1%}",
    )
    for doing, rows in ("self-play", 0), ("distilling", 10**9):
        config = arimaa.TrainConfig(warm_up_rows=rows)
        began, _StandInLearner.busy_seconds = time.perf_counter(), 0.0
        arimaa.train(scratch / doing, 1, _StandInLearner(), 2, 0, config=config, progress=False)
        share = _StandInLearner.busy_seconds / (time.perf_counter() - began)
        yield f"Share of `train`'s time inside a stand-in device, by {doing}", f"{share:.1%}"


def _in_a_new_process(code: str, *arguments: object) -> str:
    """The time and the peak memory that Python takes to run the code, on Linux."""
    code += "; print(open('/proc/self/status').read())"
    began = time.perf_counter()
    status = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    return f"{time.perf_counter() - began:.1f} s, {peak:,.0f} MiB"


def _processor_seconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    began = time.process_time()
    call(*arguments, **options)
    return time.process_time() - began


def import_memory(archive: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    if sys.platform != "linux":
        return
    header, _, rows = archive.read_bytes().partition(b"\n")
    code = "import sys, arimaa._cli.main as cli; cli.main(sys.argv[1:])"
    for megabytes in (100, 1000):
        with (scratch / "big.txt").open("wb") as file:
            file.writelines([header, b"\n", *[rows] * (megabytes * 10**6 // len(rows) + 1)])
        arguments = ["import", scratch / "big.txt", "--out", scratch / f"import-{megabytes}"]
        yield f"Importing {megabytes:,} MB", _in_a_new_process(code, *arguments)


def exploring(archive: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    """An explorer of the archive, repeated to the 425,000 games that arimaa.com has."""
    if sys.platform != "linux":
        return
    games, saved = list(arimaa.read_games(archive)), scratch / "explorer.parquet"
    code = "import sys, arimaa; e = arimaa.Explorer([sys.argv[1]] * int(sys.argv[2]))"
    made = _in_a_new_process(code + "; e.save(sys.argv[3])", archive, 425_000 // len(games), saved)
    yield "Making and saving an explorer", made
    yield "Opening it", _in_a_new_process(code, saved, 1)
    explorer, middles = arimaa.Explorer(saved), [game.board(len(game.moves) // 2) for game in games]
    for name, seconds in [
        ("moves(board)", np.median([_processor_seconds(explorer.moves, each) for each in middles])),
        ("moves(Board())", _processor_seconds(explorer.moves, arimaa.Board())),
        ("games(pieces=)", _processor_seconds(explorer.games, pieces="ma3 Eb3")),
    ]:
        yield f"Explorer.{name}", f"{1000 * seconds:.1f} ms"


def studying(archive: Path) -> Iterator[tuple[str, str]]:
    games = list(arimaa.read_games(archive))
    late = [game.board(ply) for game in games for ply in range(len(game.moves))[2:][-4:]]
    times = np.quantile([_processor_seconds(board.forced_win, 2) for board in late], [0.5, 0.9])
    yield "forced_win(2): median, and ninth decile", " and ".join(f"{t:.4f} s" for t in times)
    engine, few = arimaa.Engine(nodes=2000), games[::5]
    reviewing = sum(_processor_seconds(engine.annotate, game, progress=False) for game in few)
    yield "Reviewing a move", f"{reviewing / sum(len(game.moves) for game in few):.3f} s"
    searching = _processor_seconds(lambda: list(arimaa.find_puzzles(few, progress=False)))
    yield "Finding a game's puzzles", f"{searching / len(few):.2f} s"


def interruption(archive: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    boards, deep = [arimaa.Board.standard()] * 5000, arimaa.SearchPlayer(simulations=10**6)
    calls: list[Callable[[], object]] = [
        lambda: arimaa.self_play(
            games=10**9, out=scratch / "stopped", simulations=0, progress=False
        ),
        lambda: arimaa.search(boards, simulations=10**4),
        lambda: arimaa.play_match(deep, deep, progress=False),
        lambda: arimaa.GreedyPlayer().choose(boards * 20),
        lambda: arimaa.Dataset.from_games(arimaa.read_games([archive] * 10**4), progress=False),
    ]
    # A shell's background job ignores SIGINT, and the first call would then never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    longest = 0.0
    for call in calls:
        threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()
        due = time.perf_counter() + 1.5
        with suppress(KeyboardInterrupt):
            call()
        longest = max(longest, time.perf_counter() - due)
    yield "Longest wait after Ctrl-C, of five long calls", f"{longest:.2f} s"
