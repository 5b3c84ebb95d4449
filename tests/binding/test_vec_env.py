import copy
import pickle

import numpy as np
import pytest
from helpers import action, played, position, stepped
from numpy.lib.stride_tricks import as_strided

import arimaa
from arimaa import Board, IllegalMoveError, VecEnv


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


def run(env, steps):
    for _ in range(steps):
        t = env.step(env.sample())
    return t


@pytest.mark.parametrize("threads", [1, 2])
def test_equals_board(threads):
    shuffled = played(Board.standard(), "Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s")
    starts = [Board(), position("Rd6 rd3"), stepped(position("Ed4 rd5"), "rd5n"), shuffled]
    n, limit, rng = 260, 12, np.random.default_rng(0)
    env = VecEnv(n, seed=1, threads=threads, start=starts, max_turns=limit)
    boards, turns = [starts[i % 4].copy() for i in range(n)], np.zeros(n, int)
    t, endings = env.reset(), set()
    for _ in range(120):
        assert np.array_equal(t.observation, arimaa.to_numpy(boards))
        assert np.array_equal(t.action_mask, [board.action_mask() for board in boards])
        assert t.to_move.tolist() == [board.to_move for board in boards]
        actions, where = env.sample(), rng.random(n) < 0.9
        t = env.step(np.where(where, actions, -5), where=where, out=t)
        for i, board in enumerate(boards):
            mover, counts = board.to_move, not board.in_setup
            if where[i]:
                board.step(actions[i])
            turns[i] += counts and board.to_move != mover
            if outcome := board.outcome():
                expected = (1 if outcome.winner == mover else -1, 0, True, False, outcome.winner)
            elif turns[i] == limit:
                expected = (0, 0, False, True, -1)
            else:
                expected = (0, 1 if board.to_move == mover else -1, False, False, -1)
            assert tuple(field[i] for field in t[3:]) == expected
            endings.add(expected[:4])
            if expected[1] == 0:
                assert (env.final_board(i), env.final_board(i).moves) == (board, board.moves)
                boards[i], turns[i] = starts[i % 4].copy(), 0
    assert len(endings) == 5
    assert [env.board(i) for i in range(n)] == boards


def test_long_games_keep_every_action():
    n, rng = 70, np.random.default_rng(0)
    env, boards, finals = VecEnv(n, seed=0, max_turns=60), [Board() for _ in range(n)], [None] * n
    for step in range(700):
        actions, where = env.sample(), (rng.random(n) < 0.8) | (np.arange(n) % 2 == 0)
        t = env.step(actions, where=where)
        for i in np.flatnonzero(where):
            boards[i].step(actions[i])
            if t.discount[i] == 0:
                boards[i], finals[i] = Board(), boards[i]
        if step % 170 == 169:
            env.reset(where=np.arange(n) == 65)
            env, boards[65] = pickle.loads(pickle.dumps(env)) if step < 200 else env.copy(), Board()
    for i in set(range(n)) - {65}:
        assert (env.board(i), env.board(i).moves) == (boards[i], boards[i].moves)
        assert env.final_board(i).moves == finals[i].moves
    assert (env.board(65), env.final_board(65)) == (boards[65], finals[65])


def test_a_seed_gives_the_same_games_at_any_thread_count():
    one, two = (run(VecEnv(600, seed=(3, 1), threads=threads), 60) for threads in (1, 2))
    assert same(one, two)
    assert not same(one, run(VecEnv(600, seed=(3, 2)), 60))
    assert not same(run(VecEnv(9), 30), run(VecEnv(9), 30))
    zero, next_seed = run(VecEnv(2, seed=0), 30), run(VecEnv(2, seed=1), 30)
    assert not np.array_equal(zero.observation[1], next_seed.observation[0])


def test_reset():
    env = VecEnv(3, seed=5)
    first = run(env, 40)
    t = env.reset(where=[False, True, False])
    assert [env.board(i) == Board() for i in range(3)] == [False, True, False]
    assert np.array_equal(t.observation[::2], first.observation[::2])
    env.reset(seed=5)
    assert same(run(env, 40), first)
    assert env.final_board(0) is None


def test_restarts_go_through_all_the_boards():
    starts = [position(f"E{file}4") for file in "abcde"]
    env = VecEnv(2, start=starts)
    env.reset()
    for first in (0, 2, 4):
        assert [env.board(0), env.board(1)] == [starts[first], starts[(first + 1) % 5]]
        run(env, 1)
        env.reset()


def test_copies_keep_games_and_random_state():
    env = VecEnv(20, seed=0, max_turns=9, dtype=np.float16, channels_last=True)
    run(env, 70)
    twins = [env.copy(), copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    final, expected = env.final_board(3), run(env, 70)
    assert expected.observation.shape == (20, 8, 8, 24)
    for twin in twins:
        assert twin.final_board(3) == final is not None
        assert same(run(twin, 70), expected)


def test_an_illegal_action_names_its_game_and_advances_none():
    board = position("Cd4 hc4")
    env = VecEnv(300, start=board, threads=2)
    actions = env.sample()
    for bad, reason in [(action(board, "Cd4n"), "cat on d4 is frozen"), (273, "0 to 272")]:
        actions[217] = bad
        with pytest.raises(IllegalMoveError, match=f"game 217: action {bad} .*{reason}"):
            env.step(actions)
    assert all(env.board(i) == board for i in range(300))


@pytest.mark.parametrize(
    "convert", [list, np.int16, np.uint16, np.uint64, lambda a: a.repeat(2)[::2]]
)
def test_actions_in_any_integer_type(convert):
    env = VecEnv(4, seed=0)
    actions = env.sample()
    assert actions.dtype == np.int64
    assert same(env.copy().step(convert(actions)), env.step(actions))


def test_arrays_are_fresh_without_out():
    env = VecEnv(2)
    first = env.reset()
    kept = copy.deepcopy(first)
    run(env, 3)
    assert same(first, kept)


def test_sampling_follows_the_masked_softmax():
    n, board = 20_000, Board.standard()
    env, legal = VecEnv(n, seed=0, start=board), board.legal_actions()
    assert np.allclose(np.bincount(env.sample())[legal] / n, 1 / 8, atol=0.01)
    logits = np.full(273, 50.0)
    logits[legal] = [-np.inf] * 5 + list(np.log([0.1, 0.2, 0.7]))
    shares = np.bincount(env.sample(np.broadcast_to(logits, (n, 273))), minlength=273) / n
    assert np.flatnonzero(shares).tolist() == legal[5:]
    assert np.allclose(shares[legal[5:]], [0.1, 0.2, 0.7], atol=0.01)


@pytest.mark.parametrize(
    ("bad", "reason"), [(np.nan, "NaN"), (np.inf, r"\+inf"), (-np.inf, "every")]
)
def test_bad_logits_change_nothing(bad, reason):
    env, logits = VecEnv(3, seed=0), np.zeros((3, 273))
    logits[2] = bad
    with pytest.raises(ValueError, match=f"game 2: .*{reason}"):
        env.sample(logits)
    assert np.array_equal(env.sample(), VecEnv(3, seed=0).sample())


def test_nearly_all_random_games_finish_by_default():
    env, ended, cut = VecEnv(512, seed=0), 0, 0
    t = env.reset()
    for _ in range(4500):
        env.step(env.sample(), out=t)
        ended, cut = ended + t.terminated.sum(), cut + t.truncated.sum()
    assert ended > 1000
    assert cut < ended / 200


def test_bad_starts():
    with pytest.raises(ValueError, match=r"start\[1\]: the game is over"):
        VecEnv(2, start=[Board(), position("Ra8")])
    with pytest.raises(ValueError, match="no boards"):
        VecEnv(2, start=[])


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1)


@pytest.mark.parametrize(
    ("field", "spoil", "reason"),
    [
        ("observation", lambda t: t.observation.astype(np.float32), "must have dtype uint8"),
        ("observation", lambda t: t.observation[:3], r"must have shape \(4, 24, 8, 8\)"),
        ("observation", lambda t: np.asfortranarray(t.observation), "C-contiguous"),
        ("observation", lambda t: t.observation[::-1], "C-contiguous"),
        ("action_mask", lambda t: read_only(t.action_mask), "read-only"),
        ("reward", lambda t: t.reward.astype(">f4"), "must have dtype float32"),
        ("reward", lambda t: unaligned(t.reward), "aligned"),
        ("reward", lambda t: as_strided(t.reward, strides=[0]), "C-contiguous"),
        ("reward", lambda t: [0.0] * 4, "must be a NumPy array"),
        ("discount", lambda t: t.reward, "overlaps out.reward"),
        ("winner", lambda t: np.frombuffer(memoryview(t.observation), np.int8, 4, 99), "overlaps"),
    ],
)
def test_bad_out_arrays(field, spoil, reason):
    env = VecEnv(4, seed=0)
    t = env.reset()
    with pytest.raises((TypeError, ValueError), match=f"out.{field} .*{reason}"):
        env.step(env.sample(), out=t._replace(**{field: spoil(t)}))
    assert env.board(0) == Board()


def test_inputs_may_overlap_outputs_and_have_any_strides():
    env = VecEnv(4, seed=0, start=Board.standard())
    t, twin = env.reset(), env.copy()
    t.winner[:], t.terminated[:] = 8, True
    env.step(t.winner, where=t.terminated, out=t)
    assert np.array_equal(t.observation, twin.step(unaligned(np.zeros(4, int)) + 8).observation)
    logits = np.random.default_rng(0).normal(size=(4, 273)).astype(np.float32) * 50
    for odd in (np.asfortranarray(logits), logits.astype(">f4"), logits.tolist()):
        assert np.array_equal(env.copy().sample(odd), env.copy().sample(logits))
