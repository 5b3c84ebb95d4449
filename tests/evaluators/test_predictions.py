"""`move_probabilities` against a plain sum over every order of steps."""

import numpy as np
import pytest
from helpers import hashed, played, position, stepped, zeros

from arimaa import Board, BoardBatch, Network, move_probabilities


def by_every_order(board, evaluate):
    moves, ply = board.legal_moves(), board.ply
    sums = np.zeros(len(moves))

    def walk(now, actions, chance):
        if now.ply > ply:
            sums[moves.index(board.actions_to_move(actions))] += chance
            return
        legal = now.legal_actions()
        weights = np.exp(evaluate(now)[legal].astype(float))
        for action, share in zip(legal, weights / weights.sum(), strict=True):
            (after := now.copy()).step(action)
            walk(after, [*actions, action], chance * share)

    walk(board, [], 1.0)
    return sums


SHUFFLES = ["Ea1n", "ea8s", "Ea2s", "ea7n", "Ea1n", "ea8s", "Ea2s", "ea7n"]
BOARDS = {
    "pushes and captures": position("Ec4 cc5", rabbits="Rh7 rg8"),
    "in a push": stepped(position("Ec4 cc5 Dd2"), "c5w"),
    "after a step": stepped(position("Ec4 cc5 Dd2"), "Ec4w"),
    "a repetition": played(position("Ea1 ea8"), *SHUFFLES[:7]),
}


@pytest.mark.parametrize("board", BOARDS.values(), ids=list(BOARDS))
def test_a_move_has_the_chance_of_all_its_orders(board):
    expected = by_every_order(board, lambda now: hashed(now.to_numpy()[None])[0][0])
    assert move_probabilities(board, hashed, batch_size=7) == pytest.approx(expected, rel=1e-4)
    expected = by_every_order(board, lambda now: Network.builtin().evaluate(now)[0][0])
    assert move_probabilities(board) == pytest.approx(expected, rel=1e-4)
    assert move_probabilities(board).sum() == pytest.approx(1)


def test_the_layout_is_the_callers():
    def padded(observations):
        assert (observations.shape, observations.dtype) == ((32, 8, 8, 24), np.uint8)
        return hashed(observations.transpose(0, 3, 1, 2))

    def of_boards(boards):
        assert isinstance(boards, BoardBatch)
        return hashed(boards.to_numpy())

    of_boards.inputs, board = "boards", BOARDS["after a step"]
    layout = {"batch_size": 32, "pad": True, "dtype": np.uint8, "channels_last": True}
    expected = move_probabilities(board, hashed).tolist()
    assert move_probabilities(board, padded, **layout).tolist() == expected
    assert move_probabilities(board, of_boards) == pytest.approx(expected)


def test_an_evaluator_of_boards_sees_each_order():
    def by_order(board):
        return np.random.default_rng(list(str(board.steps_so_far).encode())).random(273)

    def evaluate(boards):
        return np.array([by_order(board) for board in boards]), np.zeros(len(boards))

    evaluate.inputs, board = "boards", BOARDS["after a step"]
    expected = by_every_order(board, by_order)
    assert move_probabilities(board, evaluate) == pytest.approx(expected, rel=1e-4)


def test_an_evaluator_may_reuse_its_array_and_rule_out_actions():
    board, logits = BOARDS["after a step"], np.zeros((4, 273), np.float32)

    def reusing(observations):
        logits[: len(observations)], values = hashed(observations)
        return logits[: len(observations)], values

    def never_east(observations):
        logits, values = zeros(observations)
        logits[:, 64:128] = -np.inf
        return logits, values

    expected = move_probabilities(board, hashed).tolist()
    assert move_probabilities(board, reusing, batch_size=4).tolist() == expected
    chances = move_probabilities(board := position("Eb2"), never_east)
    for move, chance in zip(board.legal_moves(), chances, strict=True):
        assert not chance or "e" not in {step.direction for step in move.steps}
    assert chances.sum() == pytest.approx(1)


def test_the_end_of_a_game_has_no_moves():
    assert move_probabilities(position("Ra8")).shape == (0,)


@pytest.mark.parametrize(
    ("board", "evaluate", "words"),
    [
        (Board(), None, "set-ups are too many"),
        ("g [...]", None, "board must be a Board"),
        (Board.standard(), "net", "evaluate must be callable"),
        (Board.standard(), lambda x: (zeros(x)[0] * np.nan, zeros(x)[1]), "a logit is NaN"),
        (Board.standard(), lambda x: (zeros(x)[0] - np.inf, zeros(x)[1]), "every legal action"),
        (Board.standard(), lambda x: (zeros(x)[0][:, 1:], zeros(x)[1]), r"shape \(1, 273\)"),
    ],
)
def test_bad_input_is_named(board, evaluate, words):
    with pytest.raises((TypeError, ValueError), match=words):
        move_probabilities(board, evaluate)
