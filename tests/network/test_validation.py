import math

import numpy as np
import pytest
from helpers import everything, network, position, zeros

import arimaa
from arimaa import Board, Dataset, Game, Network, self_play, training_starts, validate


@pytest.fixture(scope="module")
def data():
    return self_play(games=8, simulations=4, seed=0, start=training_starts(8, 0), max_turns=40)


def by_hand(logits, values, rows):
    logits = np.where(rows.action_mask, logits, -np.inf).astype(np.float64)
    log_policy = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    loss = -(rows.policy * np.where(rows.action_mask, log_policy, 0)).sum(1)
    is_right = rows.policy[np.arange(len(logits)), logits.argmax(1)] == rows.policy.max(1)
    return (
        np.average(loss, weights=rows.policy_weight),
        np.average(is_right, weights=rows.policy_weight),
        np.average((values - rows.value) ** 2, weights=rows.value_weight),
    )


def test_a_function_is_compared_with_every_row(data):
    rows = everything(data)
    assert (rows.action_mask.sum(1) == 1).any()
    expected = by_hand(*network(rows.observation), rows)
    assert validate(network, data, batch_size=64) == pytest.approx(expected, rel=1e-5)


def test_a_network_is_compared_with_every_row(data):
    rows, boards = everything(data), []
    for game in data.games():
        board = game.board(0)
        without_rows = len(game.actions) - (rows.game_id == game.game_id).sum()
        for index, action in enumerate(game.actions):
            if index >= without_rows:
                boards.append(board.copy())
            board.step(action)
    expected = by_hand(*Network.builtin().evaluate(boards), rows)
    assert validate(None, data) == pytest.approx(expected, rel=1e-5)
    assert validate(Network(seed=0), data).policy_loss > expected[0]


def test_the_layout_is_the_callers(data):
    def evaluate(observations):
        assert (observations.shape, observations.dtype) == ((32, 8, 8, 24), np.uint8)
        return network(observations.transpose(0, 3, 1, 2))

    found = validate(evaluate, data, batch_size=32, pad=True, dtype="uint8", channels_last=True)
    assert found == validate(network, data)


def test_a_game_without_a_result_has_no_value_error():
    board = Board.standard()
    board.play("Ee2n")
    metrics = validate(zeros, Dataset.from_games([Game.from_board(board)]))
    assert math.isnan(metrics.value_error)
    assert metrics.policy_loss > 0


def test_ruling_out_a_target_is_an_infinite_loss(data):
    def never_ends_early(observations):
        logits, values = zeros(observations)
        logits[:, 272] = -np.inf
        return logits, values

    assert validate(never_ends_early, data).policy_loss == math.inf


@pytest.mark.parametrize(
    ("evaluate", "rows", "reason"),
    [
        (zeros, Dataset([]), "data has no rows"),
        (zeros, "runs/first", "data must be a Dataset"),
        ("net.onnx", None, "evaluate must be callable"),
        (lambda x: (zeros(x)[0], np.full(len(x), np.nan)), None, "the value is NaN"),
        (lambda x: zeros(x)[0], None, "must return a pair"),
    ],
)
def test_bad_arguments_are_named(data, evaluate, rows, reason):
    with pytest.raises((TypeError, ValueError), match=reason):
        validate(evaluate, data if rows is None else rows)


def test_whole_moves_are_ranked_among_the_legal_ones():
    start = position("Ed4 Cb2 ed6 cg7")
    data = self_play(games=2, simulations=0, seed=0, start=start, max_turns=5, opponent=zeros)
    ranks = []
    for game in data.games():
        for ply, move in enumerate(game.moves):
            if str((board := game.board(ply)).to_move) == game.tags["Learner"]:
                chances = arimaa.move_probabilities(board)
                ahead = np.sum(chances > chances[board.legal_moves().index(move)])
                ranks.append((ahead == 0, ahead < 0.05 * len(chances)))
    found = validate(None, data, turns=100)
    assert (len(ranks), found[:3]) == (5, validate(None, data))
    assert found[3:] == pytest.approx(np.mean(ranks, axis=0))
    assert validate(None, data, turns=1).move_accuracy in (0, 1)
    with pytest.raises(TypeError, match="turns must be an integer, not True"):
        validate(None, data, turns=True)


def test_a_tie_between_moves_counts_as_it_would_on_average():
    (board := position("", rabbits="Ra7 rh2")).play("Ra7n")

    def north_or_east(observations):
        logits, values = zeros(observations)
        logits[:, arimaa.END_TURN] = 99
        return logits, values

    metrics = validate(north_or_east, Dataset.from_games([Game.from_board(board)]), turns=9)
    assert metrics.move_accuracy == pytest.approx(1 / 2)
    only_setups = Dataset.from_games([Game.from_board(Board.standard())])
    assert math.isnan(validate(zeros, only_setups, turns=9).top_5_percent)


def test_rows_count_by_the_factors_of_weighted(data):
    weighted = data.weighted(policy=lambda _, color: 1 + 2 * color, value=lambda _, color: color)
    rows = everything(weighted)
    expected = by_hand(*network(rows.observation), rows)
    assert validate(network, weighted) == pytest.approx(expected, rel=1e-5)
    assert validate(network, data) != pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("pad", [False, True])
def test_fields_go_with_their_rows(data, pad):
    def evaluate(observations, hint, value):
        assert (len(observations), 2) == hint.shape
        assert len(value) == 50 or not pad
        return zeros(observations)[0], (value + hint[:, 0] * hint[:, 1]) / 2

    def hint(game, color):
        return [1 if game.outcome.winner == color else -1, game.outcome.winner is not None]

    hinted = data.with_columns(hint=hint)
    hinted = Dataset.mix([(half, 1) for half in hinted.split(0.5) if len(half)])
    found = validate(evaluate, hinted, fields=["hint", "value"], batch_size=50, pad=pad)
    assert found.value_error == 0 < validate(zeros, hinted).value_error


@pytest.mark.parametrize("pad", [False, True])
def test_moves_are_ranked_with_the_fields_and_the_weight_of_their_turn(pad):
    board, starts = position("Ed4 eb7"), []
    for move in ("Ed4n", "eb7s"):
        starts.append(board.copy())
        board.play(move)
    game = Game.from_board(board)
    step, end = game.actions[:2]

    def evaluate(observations, played):
        """It predicts gold's move if it is told the step, and never silver's."""
        logits, values = zeros(observations)
        logits[np.arange(len(played)), played] = 10
        logits[:, end] = 20
        return logits, values

    wrong = next(a for a in starts[1].legal_actions() if a != game.actions[2])
    told = Dataset.from_games([game]).with_columns(played=lambda _, color: (step, wrong)[color])
    for gold, expected in ((1, 0.5), (3, 0.75), (0, 0)):
        data = told.weighted(policy=lambda _, color, gold=gold: (gold, 1)[color])
        found = validate(evaluate, data, fields="played", turns=5, pad=pad)
        assert found.move_accuracy == expected


def test_fields_that_cannot_be_given_are_refused(data):
    with pytest.raises(ValueError, match="a Network takes no fields"):
        validate(None, data, fields=["ply"])
    with pytest.raises(ValueError, match="there is no field 'rating'"):
        validate(zeros, data, fields=["rating"])
    with pytest.raises(ValueError, match="'action' changes within a turn"):
        validate(lambda planes, action: zeros(planes), data, fields=["action"], turns=1)
