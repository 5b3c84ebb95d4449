import json
import pickle
from dataclasses import astuple

import numpy as np
import pytest
from helpers import (
    ROOT,
    action,
    everything,
    hashed,
    network,
    played,
    position,
    stepped,
    table,
    texts,
    zeros,
)

import arimaa
from arimaa import PUCT, Board, search, self_play
from arimaa._mcts.options import Options
from arimaa._mcts.search import StepSearch

TREES = [json.loads(line) for line in (ROOT / "tests/fixtures/mctx.jsonl").read_text().splitlines()]


class Counting:
    def __init__(self, evaluate):
        self.evaluate, self.seen, self.sizes = evaluate, [], []

    def __call__(self, observations):
        self.seen += [row.tobytes() for row in observations]
        self.sizes.append(len(observations))
        return self.evaluate(observations)


def rerun(tree):
    board, counting, noise = Board.parse(tree["board"]), Counting(hashed), np.zeros((1, 273))
    noise[0, board.legal_actions()] = tree["noise"]
    options = Options(simulations=tree["simulations"], algorithm=arimaa.Gumbel())
    return board, counting, StepSearch(board, counting, options, 1, 0, noise).result()


@pytest.mark.parametrize("tree", TREES, ids=lambda tree: str(tree["simulations"]))
def test_gumbel_search_matches_mctx(tree):
    board, _, result = rerun(tree)
    legal = board.legal_actions()
    assert result.visits[0, legal].tolist() == tree["visits"]
    assert result.action[0] == tree["action"]
    assert result.policy[0, legal] == pytest.approx(tree["policy"], abs=1e-4)
    assert result.value[0] == pytest.approx(tree["value"], abs=1e-5)


def turns_reached(board, seen):
    """How many turns lie between the board and the furthest whose observation was evaluated."""
    furthest = 0
    for number in board.legal_actions():
        child = board.copy()
        child.step(number)
        while len(legal := child.legal_actions()) == 1:
            child.step(legal[0])
        if (observation := child.to_numpy().tobytes()) in seen:
            below = turns_reached(child, seen - {observation})
            furthest = max(furthest, child.ply - board.ply + below)
    return furthest


def test_like_mctx_the_search_both_stays_in_a_turn_and_crosses_several():
    reached = [turns_reached(board, set(asked.seen)) for board, asked, _ in map(rerun, TREES)]
    assert reached == [tree["turns_reached"] for tree in TREES]
    assert {0, 1, 2} <= set(reached)


def test_goal_move_and_search_on_the_reference_puzzles():
    rows = table("goals.tsv") + table("turns-real.tsv") + table("turns-crowded.tsv")
    scoring = []
    for row in rows:
        board = Board.parse(row["position"])
        move = board.goal_move()
        assert (move is not None) == (row["can_goal"] == "1"), row
        if move:
            scoring.append(board.copy())
            assert played(board, move).outcome() == arimaa.Outcome(scoring[-1].to_move, "goal")
    assert (len(rows), len(scoring) > 400) == (1482, True)
    movers = [board.to_move for board in scoring]
    while going := [board for board in scoring if board.ply == 0]:
        result = search(going, zeros, simulations=32, seed=0)
        assert (result.value == 1).all()
        for board, chosen in zip(going, result.action, strict=True):
            board.step(chosen)
    assert [board.outcome() for board in scoring] == [arimaa.Outcome(m, "goal") for m in movers]


@pytest.mark.parametrize(
    ("pieces", "steps", "move"),
    [
        ("Rb4", "", "Rb4n Rb5n Rb6n Rb7n"),
        ("Rb4", "Rh1n", None),
        ("Rb7", "Rb7n", "pass"),
        ("Rb7 ca7", "", None),
        ("Rb7 ca7 Db5", "", "Db5n Rb7n"),
        ("Rb6 Ed4 rd5", "rd5n", "Ed4n Rb6n Rb7n"),
        ("Ra7 ra8 Rb7 rb8 Ec8 rc7", "Ec8e", "rb8e Rb7n"),
    ],
)
def test_goal_move_mid_turn(pieces, steps, move):
    found = stepped(position(pieces), steps).goal_move()
    assert (found and str(found)) == move


def test_no_goal_move_in_setup_or_after_the_end():
    assert Board().goal_move() is position("Ra8").goal_move() is None


@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
def test_proofs_need_no_network(algorithm):
    counting, board = Counting(zeros), position("Rb6")
    result = search(board, counting, algorithm=algorithm)
    assert (counting.seen, result.value[0]) == ([], 1)
    for number in board.legal_actions():
        board.step(number)
        assert (result.policy[0, number] > 0) == (board.goal_move() is not None)
        board.undo_step()


@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
def test_the_one_defence_is_found_and_a_lost_position_is_proven(algorithm):
    board = stepped(position("ra2 Cc2"), "Rh1n Rh2n Rh3n")
    result = search([board] * 20, zeros, algorithm=algorithm, seed=0)
    assert set(result.action) == {action(board, "Cc2w")}
    assert (result.policy[:, action(board, "Cc2w")] == 1).all()
    assert (
        search(stepped(position("ra2"), "Rh1n"), zeros, simulations=200, algorithm=algorithm).value
        == -1
    )


def test_the_search_knows_the_history():
    # Gold's rabbit can only shuffle, and once more would be a third repetition.
    board = position("Rb4 ra5 rb5 rc4 ra3 eh8 Ch1 dh2 dg1", "s", rabbits="")
    played(board, "eh8w", "Rb4w", "eg8e", "Ra4e", "eh8w", "Rb4w")
    stepped(board, "eg8w ef8e eg8e")
    assert played(board.copy(), "pass").outcome().termination == "immobilization"
    assert board.goal_move() is None

    def would_end_the_turn(observations):
        logits, values = zeros(observations)
        logits[:, arimaa.END_TURN] = 9
        return logits, values

    options = {"simulations": 1, "temperature": 0}
    result = search([board, Board.parse(str(board))], would_end_the_turn, **options)
    assert result.visits[:, arimaa.END_TURN].tolist() == [1, 1]
    assert result.value.tolist() == [1, 0]


def test_what_the_tree_asks_about_is_what_a_board_shows():
    board, counting = played(position("Ca1 ca8"), "Ca1n", "ca8s", "Ca2s"), Counting(zeros)

    def shuffler(observations):
        logits, values = counting(observations)
        logits[:, :] = -30
        logits[:, [0, 136, 272]] = [0, 0, 20]
        return logits, values

    search(board, shuffler, simulations=40, algorithm=PUCT(noise_fraction=0))
    expected = {board.to_numpy().tobytes()}
    while numbers := [n for n in (272, 0, 136) if n in board.legal_actions()]:
        if board.steps_left < 4 and numbers[0] != 272:
            break
        board.step(numbers[0])
        expected.add(board.to_numpy().tobytes())
    assert board.ply == 7
    assert expected <= set(counting.seen)


@pytest.mark.parametrize("side", "gs")
def test_values_change_sign_only_with_the_mover(side):
    def likes_owning_the_elephant(observations):
        return zeros(observations)[0], np.where(observations[:, 5].any((1, 2)), 0.5, -0.5)

    board = position("Ea2 Rb1 rb8", side)
    result = search(board, likes_owning_the_elephant, simulations=60, algorithm=PUCT(0.1), seed=0)
    assert result.value[0] == pytest.approx(0.5 if side == "g" else -0.5)


def test_equal_observations_are_evaluated_once_within_a_call():
    counting = Counting(hashed)
    search([Board.standard()] * 8, counting, simulations=64, seed=0)
    once = len(counting.seen)
    assert once == len(set(counting.seen)) < 8 * 64
    search([Board.standard()] * 8, counting, simulations=64, seed=0)
    assert len(counting.seen) == 2 * once


def test_the_cache_is_bounded_and_changes_nothing():
    results = []
    for size in (0, 16, 10**6):
        counting = Counting(network)
        data = self_play(counting, games=3, simulations=8, max_turns=6, seed=0, cache_size=size)
        results.append((len(counting.seen), texts(data)))
    assert results[0][0] > results[1][0] > results[2][0]
    assert results[0][1] == results[1][1] == results[2][1]


def test_forced_actions_cost_no_search():
    board, counting = stepped(position("Ed4 rd5"), "rd5n"), Counting(zeros)
    result = search(board, counting)
    assert (len(counting.seen), result.visits.sum(), result.policy.max()) == (1, 0, 1)
    self_play(counting, games=1, start=board, max_turns=1)
    assert counting.seen.count(board.to_numpy().tobytes()) == 1


def test_batches_stay_full_as_games_finish():
    counting = Counting(network)
    self_play(counting, games=160, simulations=2, max_turns=5, batch_size=16, seed=0)
    assert np.median(counting.sizes) == max(counting.sizes) == 16
    assert np.mean(counting.sizes) > 14.5


def test_puct_follows_its_visits_and_noise():
    boards = [Board.standard()] * 300
    quiet = search(boards[:2], hashed, algorithm=PUCT(noise_fraction=0), temperature=0)
    assert np.allclose(quiet.policy, quiet.visits / 32)
    assert np.array_equal(*quiet.visits)
    assert quiet.action[0] == quiet.visits[0].argmax()
    # With flat values and only noise for priors, visits approximate a Dirichlet(0.3) draw.
    noisy = search(boards, zeros, simulations=200, algorithm=PUCT(noise_fraction=1), seed=0)
    shares = noisy.policy[:, boards[0].legal_actions()]
    assert shares.var() == pytest.approx((1 / 8) * (7 / 8) / (8 * 0.3 + 1), rel=0.15)


def test_minus_infinity_excludes_an_action():
    def no_horses(observations):
        logits, values = zeros(observations)
        logits[:, [9, 14]] = -np.inf
        return logits, values

    result = search([Board.standard()] * 20, no_horses, seed=0)
    assert not result.policy[:, [9, 14]].any()
    assert not result.visits[:, [9, 14]].any()


def test_shapes_and_refusals():
    assert [field.shape for field in astuple(search([]))] == [(0,), (0, 273)] * 2 + [(0, 273), (0,)]
    with pytest.raises(ValueError, match=r"boards\[1\]: the game is over"):
        search([Board(), position("Ra8")])
    with pytest.raises(ValueError, match="algorithm must be"):
        search(Board(), algorithm="minimax")


@pytest.mark.parametrize("algorithm", ["gumbel", "puct"])
def test_refuted_moves_do_not_count_in_a_value(algorithm):
    board = stepped(position("ra2 Cc2"), "Rh1n Rh2n Rh3n")
    result = search(board, zeros, algorithm=algorithm, seed=0)
    assert result.value[0] == 0
    q = result.q[0, board.legal_actions()]
    assert (sorted(set(q)), (q == 0).sum()) == ([-1, 0], 1)


def test_temperature_0_has_no_noise_outside_self_play():
    boards = [Board.standard()] * 30
    visits = search(boards, hashed, algorithm="puct", temperature=0).visits
    assert (visits == visits[0]).all()
    assert len(set(arimaa.SearchPlayer(hashed, algorithm=PUCT(1.25)).choose(boards))) == 1
    options = {"start": boards[0], "max_turns": 1, "temperature": 0, "seed": 0}
    assert len(set(everything(self_play(hashed, 9, algorithm="puct", **options)).policy[:, 9])) > 2


def test_a_forced_step_inside_a_proven_win_is_a_win():
    board = Board.parse("g [     d    H rEer   DCrrMRcD  HRR R             RR C  R          ]")
    values = []
    while not board.ply:
        result = search(board, simulations=256, temperature=0)
        values.append(result.value[0])
        board.step(result.action[0])
    assert values[-1] == 1
    for pieces, value in [("Ed4 rd5 Rb5", 1), ("Ed4 rd5 Rb3", 1), ("Ed4 rd5 ra2", -1)]:
        pushing = stepped(position(pieces, rabbits="Rh1 rh7"), "Rh1n rd5w")
        assert search(pushing, zeros).value[0] == value, pieces


def test_the_search_s_controls_and_counts():
    board, counting = played(Board.standard(), "Ee2n Md2n Hb2n Hg2n", "ed7s"), Counting(hashed)
    for algorithm, most in [
        ("gumbel", 16),
        (arimaa.Gumbel(), 16),
        (arimaa.Gumbel(4), 4),
        (arimaa.Gumbel(273), 273),
    ]:
        result = search(board, simulations=400, algorithm=algorithm)
        assert (result.visits > 0).sum() == min(most, len(board.legal_actions()))
    result = search(board, counting, cache_size=0)
    value, visits = result.value, result.visits
    assert result.evaluations.tolist() == [len(counting.seen)]
    assert np.array_equal(np.isfinite(result.q), visits > 0)
    own = hashed(board.to_numpy()[None])[1]
    assert value == pytest.approx((own + np.nansum(result.q * visits)) / 33, abs=1e-5)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).q, result.q, equal_nan=True)
    with pytest.raises(ValueError, match="max_considered must be at least 2"):
        arimaa.Gumbel(1)


def test_at_temperature_0_the_seed_breaks_no_tie():
    found = (search(Board.standard(), zeros, temperature=0, seed=seed) for seed in range(8))
    assert len({result.visits.tobytes() for result in found}) == 1


def test_few_simulations_go_to_few_actions():
    assert (search(Board.standard(), hashed).visits > 0).sum() == 4
