"""An Engine as the teacher of self-play and reanalysis."""

import numpy as np
import pytest
from helpers import action, everything, hashed, position, texts, zeros

import arimaa
from arimaa import Board, Engine

SHORT = {"games": 6, "max_turns": 6, "seed": 0, "start": Board.standard()}


def test_targets_are_soft_and_legal_and_values_are_the_searchs():
    rows = everything(arimaa.self_play(Engine(nodes=48), **SHORT))
    chosen = rows.policy_weight > 0
    assert not rows.policy[~rows.action_mask].any()
    assert np.allclose(rows.policy.sum(axis=1), 1, atol=1e-5)
    assert np.median((rows.policy[chosen] > 0.001).sum(axis=1)) > 2
    assert len(np.unique(rows.search_value)) > len(rows.action) / 2


def test_the_games_depend_on_neither_threads_nor_batches():
    longer = SHORT | {"max_turns": 20}
    for evaluate in (None, hashed):
        options = [{"threads": 1, "batch_size": 1}, {"threads": 2, "cache_size": 0}]
        first, second = (
            texts(arimaa.self_play(Engine(evaluate, nodes=80), **longer | each)) for each in options
        )
        assert (first, len({text.partition("\n\n")[2] for text in first})) == (second, 6)


def test_without_values_the_target_is_the_evaluators_policy():
    def level(observations):
        return hashed(observations)[0], np.zeros(len(observations))

    rows = everything(arimaa.self_play(Engine(level, nodes=20), **SHORT))
    wanted = np.where(rows.action_mask, np.exp(level(rows.observation)[0]), 0)
    # Priors are kept to a sixteenth of a halving, at the temperature 1.5.
    assert np.allclose(rows.policy, wanted / wanted.sum(axis=1, keepdims=True), 0.14, 1e-4)


def test_the_target_and_the_value_follow_the_search():
    def rabbit_on_a3(observations):
        own, other = observations[:, 0, 2, 0], observations[:, 6, 5, 0]
        return zeros(observations)[0], 0.5 * (own - other)

    board = position("Ra2 Ee1 ee8", rabbits="rh8")
    rows = everything(
        arimaa.self_play(Engine(rabbit_on_a3, nodes=200), 1, start=board, max_turns=1)
    )
    assert rows.policy[0].argmax() == rows.action[0] == action(board, "a2n")
    assert 0.25 < rows.search_value[0] <= 0.5


def test_leaves_of_many_games_fill_the_batches():
    sizes = []

    def evaluate(observations):
        sizes.append(len(observations))
        return hashed(observations)

    starts = arimaa.training_starts(400, 0)
    arimaa.self_play(Engine(evaluate, nodes=16), 400, start=starts, max_turns=2, batch_size=64)
    assert (max(sizes), np.median(sizes)) == (64, 64)


def test_a_turn_takes_about_its_nodes():
    count = 0

    def evaluate(observations):
        nonlocal count
        count += len(observations)
        return hashed(observations)

    arimaa.self_play(Engine(evaluate, nodes=100), **SHORT, cache_size=0, batch_size=1)
    assert 70 < count / 36 <= 104


def test_an_engines_layout_is_its_evaluators():
    given = set()

    def evaluate(observations):
        given.add((observations.shape, observations.dtype.name))
        return zeros(observations)

    engine = Engine(evaluate, nodes=4, batch_size=5, pad=True, dtype=np.uint8, channels_last=True)
    arimaa.self_play(engine, 2, max_turns=1).reanalyse(engine)
    assert given == {((5, 8, 8, 24), "uint8")}
    with pytest.raises(ValueError, match="batch_size is 9 here, but 5 in the Engine"):
        arimaa.self_play(engine, batch_size=9)


@pytest.mark.parametrize(
    ("engine", "options", "words"),
    [
        (Engine(nodes=2**21), {}, "needs a limit of at most"),
        (Engine(time=1), {"simulations": 5}, "simulations is for a search"),
        (Engine(nodes=9), {"simulations": 5}, "simulations is for the tree search"),
        (Engine(nodes=9), {"algorithm": "puct"}, "algorithm is for the tree search"),
        (Engine(nodes=9), {"cheap_simulations": 10}, "cheap_simulations must be at most 9"),
    ],
)
def test_what_cannot_teach_is_refused_at_once(tmp_path, engine, options, words):
    with pytest.raises(ValueError, match=words):
        arimaa.self_play(engine, out=tmp_path / "games", **options)
    assert not (tmp_path / "games").exists()


def test_only_the_same_engine_resumes(tmp_path):
    arimaa.self_play(Engine(nodes=9), 2, tmp_path, seed=0, max_turns=1)
    assert arimaa.self_play(Engine(nodes=9), 3, tmp_path, seed=0, max_turns=1).num_games == 3
    for other in (Engine(nodes=8), Engine(nodes=9, params={"cpuct": 1}), None):
        with pytest.raises(ValueError, match="another seed or folder"):
            arimaa.self_play(other, 3, tmp_path, seed=0, max_turns=1)


def test_reanalysis_finds_a_win_in_one_at_any_size_and_in_two_with_the_solver():
    board = position("Ra4 Ee4 ee6", rabbits="rh8")
    slow = position("Ra2 Rh2", rabbits="rd8")
    for start, nodes in [(board, 1), (slow, 1024)]:
        game = arimaa.self_play(zeros, 1, simulations=0, start=start, max_turns=1, seed=0)
        rows = everything(game.reanalyse(Engine(zeros, nodes=nodes)))
        start = start.copy()
        assert start.forced_win(2) is not None
        assert rows.search_value[0] == 1
        for best in np.flatnonzero(rows.policy[0]):
            after = start.copy()
            after.step(best)
            assert after.forced_win(2) is not None
