"""Analysis on outside positions: several lines, proofs, and limits that bound all the work."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import hashed, played, position, table, zeros

from arimaa import Board, Engine, Network

# Every so many of the 1,000 positions are analysed. 1 takes about two minutes.
STRIDE = int(os.environ.get("ANALYSIS_STRIDE", 100))


def hard(kind):
    return [Board.parse(row["position"]) for row in table("analysis.tsv") if row["kind"] == kind]


def ends(analysis):
    return {played(analysis.board.copy(), line.move).key() for line in analysis.lines}


def value_after(board, move, nodes):
    """For the side that makes the move, from a search of that move alone."""
    after = played(board.copy(), move)
    if outcome := after.outcome():
        return 1 if outcome.winner == board.to_move else -1
    return -Engine(nodes=nodes).analyse(after).value


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("nodes", [100, 5000])
def test_each_line_has_its_own_board_and_value(nodes, threads):
    rows = table("turns-real.tsv")[::STRIDE] + table("turns-crowded.tsv")[::STRIDE]
    errors, noise = [], []
    for board in (Board.parse(row["position"]) for row in rows):
        if board.outcome():
            continue
        analysis = Engine(nodes=nodes, threads=threads).analyse(board, lines=3)
        assert len(ends(analysis)) == len(analysis.lines) == min(3, len(board.legal_moves()))
        for line in analysis.lines:
            alone = value_after(board, line.move, nodes // 3)
            assert not line.win_in or np.sign(line.win_in) == line.value
            assert not (line.win_in and alone == -line.value)
            errors.append(abs(line.value - alone))
            noise.append(abs(value_after(board, line.move, nodes // 12) - alone))
    print(f"{len(errors)} lines; error {np.mean(errors):.4f}, noise {np.mean(noise):.4f}")
    print(np.percentile([errors, noise], [50, 90, 99, 100], axis=1).round(3).T)
    # The noise is what a quarter of the nodes does to the value of the same move.
    assert np.mean(errors) < 2 * np.mean(noise) + 0.02


@pytest.mark.parametrize("evaluate", [None, hashed])
@pytest.mark.parametrize("nodes", [3, 100, 9000])
def test_lines_after_captures_and_under_threats(evaluate, nodes):
    for board in hard("lines"):
        assert len(ends(Engine(evaluate, nodes=nodes).analyse(board, lines=3))) == 3


def test_a_line_that_allows_a_win_in_two_is_lost():
    analysis = Engine(nodes=9000).analyse(board := hard("lines")[3], lines=3)
    allows = [bool(played(board.copy(), line.move).forced_win(2)) for line in analysis.lines]
    assert [line.value == -1 for line in analysis.lines] == allows == [False, True, True]
    assert [line.win_in for line in analysis.lines] == [None, -2, -2]


def test_in_a_lost_position_every_line_is_lost():
    board = position("ra2 Cf2 rh6 rg6", rabbits="Rd1")
    lines = Engine(nodes=150_000).analyse(board, lines=2).lines
    assert [(line.value, line.win_in < 0) for line in lines] == [(-1, True)] * 2


@pytest.mark.parametrize("nodes", [1, 100, 1000, 20_000])
def test_a_win_in_two_is_not_reported_as_a_loss(nodes):
    (board,) = hard("value")
    analysis = Engine(nodes=nodes).analyse(board)
    assert (analysis.value, analysis.win_in) == (1, 2)


def test_nodes_bound_the_solvers_reproducibly():
    # This win in two takes a solver seconds, which 100 nodes do not pay for. A trained network
    # would lead the search itself to it.
    (board,) = hard("limit")
    first, second = (Engine(Network(0), nodes=100).analyse(board) for _ in range(2))
    assert (first.win_in, first.nodes >= 100, first) == (None, True, second)


def test_a_turn_that_the_search_could_not_finish_has_its_own_value():
    """Every turn that the policy likes leaves a goal, so the hand-written score chooses."""
    board = position("ra2 Cf2 Ee5 Dg5 Hh4 ra8 rb8 rc8 cb7")

    def by_side(observations):
        is_silvers_turn = observations[:, 5].sum((1, 2)) == 0
        return zeros(observations)[0], np.where(is_silvers_turn, -0.25, 0.75)

    analysis = Engine(by_side, nodes=1).analyse(board)
    assert played(board.copy(), analysis.move).forced_win(1) is None
    assert (analysis.value, analysis.nodes <= 25) == (0.25, True)


def test_no_node_outlives_a_functions_weights():
    weights = {"value": 0.5}

    def evaluate(observations):
        is_gold = observations[:, 5].any((1, 2))
        return zeros(observations)[0], np.where(is_gold, 1, -1) * weights["value"]

    engine, board = Engine(evaluate, nodes=500), position("Ed4 dg7")
    assert engine.analyse(board).value == pytest.approx(0.5)
    weights["value"] = -0.25
    assert engine.analyse(board, nodes=20).value == pytest.approx(-0.25)


MEMORY = """
import re, sys, arimaa
from concurrent.futures import ThreadPoolExecutor
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
board, threads, callers = arimaa.Board.standard(), *map(int, sys.argv[1:])
engine = arimaa.Engine(nodes=80_000, threads=threads, memory=12)
callers = [ThreadPoolExecutor(1) for _ in range(callers)]
for caller in callers:
    caller.submit(engine.analyse, board, nodes=500).result()
# This resets the peak, which loading the network has raised.
with open("/proc/self/clear_refs", "w") as file:
    file.write("5")
before = peak()
for turn in range(max(2, len(callers))):
    caller = callers[turn % len(callers)]
    board.play(caller.submit(engine.analyse, board).result().move)
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory as Linux reports it")
@pytest.mark.parametrize(("threads", "callers", "most"), [(1, 1, 12), (32, 1, 12), (1, 4, 16)])
def test_memory_holds_whichever_threads_search(threads, callers, most):
    """The allocator keeps a little for each thread that calls, but not that thread's peak."""
    line = [sys.executable, "-c", MEMORY, str(threads), str(callers)]
    assert 3 < float(subprocess.check_output(line)) <= most
