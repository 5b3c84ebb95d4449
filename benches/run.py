"""Times arimaa and its peers on the same work, and prints the ratios. See docs/performance.md."""

from __future__ import annotations

import argparse
import functools
import itertools
import os
import platform
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import elsewhere
import numpy as np
import peers
import work
import workloads

import arimaa

SHARED = Path(__file__).parents[2] / "shared" / "data"
# Pairs of instruction sets, with the least ratio between the engine's rates on them.
LEVELS = [("portable", "avx2", 1 / 2.2), ("avx512", "avx2", 1.0)]


class Row(NamedTuple):
    work: str
    ours: Callable[[], float]
    peer: str
    theirs: Callable[[], float]
    required: float | None = None


def positions() -> list[arimaa.Board]:
    if SHARED.is_dir():
        lines = (SHARED / "turns-real.tsv").read_text().splitlines()[1:]
        return [arimaa.Board.parse(line.split("\t")[0]) for line in lines]
    print("The reference data is absent, so positions come from seeded self-play.")
    rng, games = random.Random(0), arimaa.self_play(games=300, seed=0, simulations=8).games()
    boards = (game.board(rng.randrange(2, len(game.moves))) for game in games)
    return [arimaa.Board.parse(board.short()) for board in boards]


def archive(scratch: Path) -> Path:
    if SHARED.is_dir():
        return SHARED / "archives" / "allgames202602.txt"
    games = arimaa.self_play(games=100, seed=0, simulations=8, progress=False).games()
    lists = (str(game).partition("\n\n")[2].strip().replace("\n", "\\n") for game in games)
    (scratch / "archive.txt").write_text(
        "id\tmovelist\n" + "".join(f"1\t{text}\n" for text in lists)
    )
    return scratch / "archive.txt"


def rows_between_builds(boards: list[arimaa.Board], release: dict[str, str]) -> Iterator[Row]:
    """This build against a release, and its instruction sets against one another."""
    for name, function in ("Engine, nodes", work.engine_nodes), ("fit, rows", work.rows_fitted):
        timed = functools.partial(functools.partial, elsewhere.measured, function, boards)
        if release:
            network = os.path.join(release["PYTHONPATH"], "arimaa", "builtin.safetensors")
            yield Row(name, timed(network), "the release", timed(network, **release))
        for level, peer, required in LEVELS:
            if elsewhere.has_level(level) and elsewhere.has_level(peer):
                ours, theirs = timed(ARIMAA_SIMD=level), timed(ARIMAA_SIMD=peer)
                yield Row(
                    f"{name}, {level}",
                    ours,
                    peer,
                    theirs,
                    required if function is work.engine_nodes else None,
                )


def rows_of_batches(
    boards: list[arimaa.Board], seconds: float, release: dict[str, str]
) -> Iterator[Row]:
    """The calls behind a search or a bot of the user's own."""
    timed, few = functools.partial, boards[::20]
    planes = timed(work.successor_planes, boards, seconds)
    loop = timed(work.successor_planes_by_loop, few, seconds)
    yield Row("successors().to_numpy(uint8)", planes, "a loop", loop, 15)
    filled = timed(work.successor_fill, boards, seconds)
    yield Row("successors().to_numpy(uint8)", planes, "fill", filled, 0.3)
    yield Row("successors().to_numpy(out=)", timed(planes, reuse=True), "fill", filled)
    env = timed(work.env_steps, boards, seconds, 1024)
    yield Row("batch[parents].step", timed(work.branching, boards, seconds), "VecEnv", env, 1 / 3)
    values = timed(work.successor_values, few, seconds)
    yield Row("Network.values of successors", values, "evaluate", timed(values, as_list=True), 3)
    chances = timed(work.move_probabilities, few, seconds)
    yield Row(
        "move_probabilities, positions", chances, "legal_moves", timed(work.positions, few, seconds)
    )
    for name, function in [
        ("validate, rows", work.validation),
        ("rows_to_batch, rows", work.table_rows),
        ("Move.steps", work.move_steps),
        ("Board.mirrored", work.mirrored),
    ] * bool(release):
        measure = timed(elsewhere.measured, function, boards)
        yield Row(name, measure, "the release", timed(measure, **release), 4)


def rows(
    seconds: float, sharp: str | None, release: dict[str, str], scratch: Path
) -> Iterator[Row]:
    boards, timed = positions(), functools.partial

    @functools.cache
    def data() -> arimaa.Dataset:
        return arimaa.self_play(
            games=6000, out=scratch / "rows", simulations=0, seed=0, progress=False
        )

    crate = timed(peers.crate_steps, boards, seconds)
    slow_steps = timed(peers.pyrimaa_steps, boards, seconds)
    env = timed(work.env_steps, boards, seconds)
    if sharp:
        moves = timed(work.legal_moves, boards, seconds)
        yield Row("legal_moves", moves, "Sharp", timed(peers.sharp_moves, boards, sharp), 8)
    few = boards[::60]
    moves = timed(work.legal_moves, few, seconds)
    yield Row("legal_moves, 5 positions", moves, "pyrimaa", timed(peers.pyrimaa_moves, few), 700)
    yield Row("VecEnv, 1,024 games, uint8", timed(env, 1024), "crate", crate, 10)
    yield Row("VecEnv, 1,024 games, uint8", timed(env, 1024), "pyrimaa", slow_steps, 580)
    floats = timed(env, 1024, dtype=np.float32)
    yield Row(
        "VecEnv, 1,024 games, float32",
        floats,
        "fill",
        timed(work.fill, seconds, 1024, np.float32),
        0.45,
    )
    yield Row(
        "VecEnv, 4,096 games, 2 threads",
        timed(env, 4096, threads=2),
        "1 thread",
        timed(env, 4096),
        1.6,
    )
    for games in (256, 4096, 16384):
        yield Row(f"VecEnv, {games:,} games", timed(env, games), "1,024 games", timed(env, 1024))
        filled = (timed(work.fill, seconds, n, np.uint8) for n in (games, 1024))
        yield Row(f"uint8 fill, {games:,} games", next(filled), "1,024 games", next(filled))
    late, early = (timed(work.steps_between, *turns) for turns in [(500, 1000), (0, 100)])
    yield Row("VecEnv, turns 501-1,000", late, "turns 1-100", early)
    yield Row("Board.step", timed(work.board_steps, boards, seconds), "pyrimaa", slow_steps, 40)
    yield Row("Dataset.batches", lambda: work.batches(data(), seconds), "crate", crate, 2)
    yield Row(
        "Dataset.arrays, every field", lambda: work.arrays(data(), seconds), "crate", crate, 1
    )
    long, short = (timed(work.newest, scratch / f"old-{n}", n, seconds) for n in (5000, 500))
    yield Row("Dataset(newest=), 5,000 old shards", long, "500", short, 0.25)
    file = archive(scratch)
    yield Row(
        "read_games, moves",
        timed(work.reading, file, seconds),
        "pyrimaa",
        timed(peers.pyrimaa_replay, file),
        50,
    )
    searches = timed(work.simulations, boards, seconds)
    yield Row("search, simulations", searches, "crate", crate, 0.2)
    yield Row("search, 2 threads", timed(searches, threads=2), "1 thread", searches, 1.7)
    yield from rows_of_batches(boards, seconds, release)
    yield from rows_between_builds(boards, release)
    engine = timed(work.engine_nodes, boards)
    yield Row("Engine, 2 threads", timed(engine, threads=2), "1 thread", engine, 1.6)
    imports = timed(work.imports, "arimaa"), "numpy", timed(work.imports, "numpy")
    yield Row("import arimaa", *imports, 1 / 1.3)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sharp", metavar="COMMAND", help="a program that times Sharp's moves")
    parser.add_argument("--release", metavar="FOLDER", help="holds another release, installed")
    parser.add_argument("--games", type=int, default=100, help="against that release")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="matches rows, workloads or strength"
    )
    parser.add_argument("--seconds", type=float, default=0.5, help="for each measurement")
    parser.add_argument("--repeats", type=int, default=5, help="ours and theirs take turns")
    args = parser.parse_args()
    release = {"PYTHONPATH": os.path.abspath(args.release)} if args.release else {}
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}"
    print(f"{processor()}, {arimaa._core.SIMD}, {versions}\n")
    print("| Work | Ours, /s | Peer | Theirs, /s | Ratio | Required |\n|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows(args.seconds, args.sharp, release, Path(scratch)):
            if args.only in row.work:
                pairs = [(row.ours(), row.theirs()) for _ in range(args.repeats)]
                ours, theirs = map(statistics.median, zip(*pairs, strict=True))
                required = "" if row.required is None else shown(row.required)
                required += " MISSED" if ours / theirs < (row.required or 0) else ""
                cells = [
                    row.work,
                    shown(ours),
                    row.peer,
                    shown(theirs),
                    shown(ours / theirs),
                    required,
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
        if args.only in "workloads":
            print("\n| Workload | Measured |\n|---|--:|")
            folder, file = Path(scratch), archive(Path(scratch))
            measured = (
                workloads.device_share(),
                workloads.training_shares(folder),
                workloads.interruption(file, folder),
                workloads.import_memory(file, folder),
                workloads.exploring(file, folder),
                workloads.studying(file),
                workloads.network_share(folder),
            )
            for name, figure in itertools.chain(*measured):
                print(f"| {name} | {figure} |", flush=True)
    if release and args.only in "strength":
        print("\n| Against the release | Measured |\n|---|--:|")
        for name, figure in elsewhere.strength(release, args.games):
            print(f"| {name} | {figure} |")


def shown(number: float) -> str:
    return f"{number / 1e6:.3g} M" if number >= 1e5 else f"{float(f'{number:.3g}'):,g}"


if __name__ == "__main__":
    main()
