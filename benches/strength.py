"""Measures how well the engine and its network play, and prints it. See docs/strength.md."""

from __future__ import annotations

import argparse
import itertools
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import arimaa
from arimaa import AEIPlayer, Board, Engine, Game, GreedyPlayer, Match, Network, SearchPlayer

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
NO_SOLVERS = {"solver_boards": 0, "solver_boards_per_node": 0}
# A handicap is the pieces that one side lacks, and those that the other side lacks.
HANDICAPS = list(
    itertools.product(["m", "h", "d", "hc", "mh"], ["", "r", "rrr", "rrrrr", "rrrrrrr", "dcr"])
)


def match(first: arimaa.Player, second: arimaa.Player, games: int, seed: int) -> Match:
    return arimaa.play_match(first, second, games, seed=seed, progress=False)


def archive() -> list[Game]:
    return list(arimaa.read_games(SHARED / "archives" / "allgames202602.txt"))


def setups(count: int, seed: int) -> list[Board]:
    """Boards after the set-ups that the engine chooses."""
    engine = Engine(nodes=32)
    played = arimaa.play_match(
        engine, engine, count, seed=seed, start=Board(), max_turns=1, progress=False
    )
    return [game.board(2) for game in played.games]


def without(board: Board, letters: str, rng: random.Random) -> Board:
    """The board with one piece less for each letter."""
    pieces = board.pieces()
    for letter in letters:
        del pieces[rng.choice([at for at, piece in pieces.items() if str(piece) == letter])]
    return Board.from_pieces(pieces, board.to_move)


def played_out(board: Board, gold: Engine, silver: Engine) -> Board:
    board = board.copy()
    while not board.outcome():
        board.play((gold, silver)[board.to_move].play(board))
    return board


def against_sharp(command: str, engine: Engine, games: int, seed: int) -> Match:
    """Sharp searches to depth 8, however long that takes."""
    options = {"depth": 8, "ignoretc": "true", "threads": 1}
    with AEIPlayer(command, move_time=600, options=options) as sharp:
        return arimaa.play_match(engine, sharp, games, seed=seed)


def network(seed: int) -> Iterator[object]:
    for simulations in (0, 32):
        yield match(SearchPlayer(Network.builtin(), simulations), GreedyPlayer(), 200, seed)


def levels(seed: int) -> Iterator[object]:
    for opponent in (arimaa.RandomPlayer(), GreedyPlayer()):
        yield match(Engine(level=1), opponent, 400, seed)
    for level in range(2, 11):
        yield match(Engine(level=level), Engine(level=level - 1), 400, seed)


def examples(seed: int) -> Iterator[object]:
    for player in ("bot.py:Bot", "numpy_mcts.py:MCTS", "jax_mctx.py:Mctx"):
        command = ["match", f"examples/{player}", "greedy", "--games", "100", "--seed", str(seed)]
        yield subprocess.check_output(
            [sys.executable, "-m", "arimaa", *command], cwd=ROOT, text=True
        )


def tactics(seed: int) -> Iterator[object]:
    rows = (line.split("\t") for line in (SHARED / "analysis.tsv").read_text().splitlines())
    wins = [Board.parse(row[0]) for row in rows if row[1] == "win in three"]
    distances = [Engine(nodes=200_000).analyse(board).win_in for board in wins]
    yield f"Distances proven for wins in three, at 200,000 nodes: {distances}"

    def allows_a_win(board: Board, engine: Engine) -> bool:
        after = board.copy()
        after.play(engine.analyse(board).move)
        return not after.outcome() and bool(after.forced_win(2))

    late = [game.board(ply) for game in archive() for ply in range(len(game.moves))[2:][-4:]]
    erring = [board for board in late if allows_a_win(board, Engine(nodes=100, params=NO_SOLVERS))]
    faults = [
        [allows_a_win(board, Engine(nodes=nodes)) for nodes in (100, 1000, 10_000, 100_000)]
        for board in erring
    ]
    avoidable = [row for row in faults if not all(row)]
    yield f"Of {len(late)} late positions, avoidable wins allowed with no solver: {len(avoidable)}"
    yield f"With solvers, at 100, 1,000, 10,000 and 100,000 nodes: {np.sum(avoidable, axis=0)}"

    starts = [without(board, "mhhdd", random.Random(seed)) for board in setups(40, seed)]
    for params in ({}, {"haste": 0}):
        players = Engine(nodes=1500, params=params), Engine(nodes=300)
        turns = np.mean([len(played_out(start, *players).moves) / 2 for start in starts])
        yield f"Turns to finish a won game, with params={params}: {turns:.1f}"


def calibration(seed: int) -> Iterator[object]:
    engine, pairs = Engine(nodes=300, params=NO_SOLVERS), []
    decided = [game for game in archive() if game.tags["termination"] in "gemr"]
    for game in decided:
        for board in (game.board(ply) for ply in range(2, len(game.moves))):
            value = engine.analyse(board).value
            has_won = game.outcome is not None and game.outcome.winner == board.to_move
            pairs.append((abs(value), 1 if has_won == (value > 0) else -1))
    values, results = np.array(pairs).T
    yield f"{len(values):,} positions of {len(decided)} games: values, mean value, mean result"
    for low, high in itertools.pairwise([0, 0.2, 0.4, 0.6, 0.8, 0.95, 1]):
        inside = (low < values) & (values <= high)
        yield f"| {low} to {high} | {values[inside].mean():.2f} | {results[inside].mean():.2f} |"


def handicaps(seed: int) -> Iterator[object]:
    """Values and results are for the side that lacks the first pieces. Its colour alternates."""
    rng, boards, gaps = random.Random(seed), setups(40, seed), []
    engine = Engine(nodes=200, params=NO_SOLVERS)
    yield "Pieces that one side lacks, those that the other lacks, mean value, mean result"
    for first, second in HANDICAPS:
        values, results = [], []
        for board, side in zip(boards, itertools.cycle(arimaa.Color)):
            is_gold = side == arimaa.Color.GOLD
            start = without(
                board, first.upper() + second if is_gold else first + second.upper(), rng
            )
            values.append(engine.analyse(start).value * (1 if is_gold else -1))
            outcome = played_out(start, engine, engine).outcome()
            results.append(1 if outcome and outcome.winner == side else -1)
        gaps.append(abs(np.mean(values) - np.mean(results)))
        yield f"| {first} | {second} | {np.mean(values):+.2f} | {np.mean(results):+.2f} |"
    yield f"Mean gap {np.mean(gaps):.2f}, largest {max(gaps):.2f}"


def reviews(seed: int) -> Iterator[object]:
    games = archive()
    reviewed = [Engine(nodes=2000).annotate(game, progress=False) for game in games]
    notes = [note for game in reviewed for note in game.annotations if note.mark]
    unexplained = sum("engine prefers" in note.text for note in notes)
    moves = sum(len(game.moves[2:]) for game in games)
    yield f"{moves:,} moves get {len(notes)} marks, {unexplained} of them without a reason"
    yield Counter(puzzle.kind for puzzle in arimaa.find_puzzles(games, progress=False))


SECTIONS: list[Callable[[int], Iterator[object]]] = [
    network,
    levels,
    examples,
    tactics,
    calibration,
    handicaps,
    reviews,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [section.__name__ for section in SECTIONS]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sharp", metavar="COMMAND", help="play against it, and do nothing else")
    parser.add_argument("--time", type=float, default=0.007, help="for a turn against Sharp")
    parser.add_argument("--network", metavar="FILE", help="plays Sharp, not the built-in one")
    parser.add_argument("--games", type=int, default=100, help="against Sharp")
    args = parser.parse_args()
    if args.sharp:
        engine = Engine(Network.load(args.network) if args.network else None, args.time)
        result = against_sharp(args.sharp, engine, args.games, args.seed)
        print(result, "\nProcessor seconds:", *(f"{each:.1f}" for each in result.seconds))
        return
    for section in SECTIONS:
        if section.__name__ in args.only:
            print(f"\n## {section.__name__}")
            for line in section(args.seed):
                print(line, flush=True)


if __name__ == "__main__":
    main()
