"""Bad arguments give a clear exception and change nothing. A panic would not be an Exception."""

import multiprocessing
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from helpers import random_board
from numpy.lib.stride_tricks import as_strided

import arimaa
from arimaa import Board, VecEnv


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


JUNK = {
    **{repr(value): value for value in (None, -1, 0, 1.5, float("nan"), "", b"x", [], [None], {})},
    **{"2**31": 2**31, "2**64": 2**64, "-2**200": -(2**200), "text": "\0\ud800"},
    **{"object": object(), "class": Board, "nested": (1, (2, "x")), "empty": np.zeros(0)},
    **{"complex": np.zeros((4, 273), complex), "huge": np.full(4, 2**63, np.uint64)},
    **{"scalar": np.array(None), "deep": np.zeros((2,) * 9), "letters": np.array(["a"] * 4)},
}
# What among those is no junk, by the name of the argument or the call.
SOUND = {
    "evaluate out where logits policy heatmap start threads dtype": "None",
    "boards choose": "'' [] {} empty",
    "seed": "None -1 0 -2**200 [] 2**31 2**64",
    "max_turns": "None 2**31",
    "VecEnv.max_turns": "2**64",
    "simulations split": "0",
    "temperature": "0 1.5",
    "self_play.temperature": "b'x'",  # a sequence of numbers
    "cache_size": "0 2**31",
    "window rows": "2**31",
    "Game.parse": "''",
    "moves[] env.board final_board game.board": "-1 0",
}


def sound_for(*names):
    entries = (labels for key, labels in SOUND.items() if set(names) & set(key.split()))
    return set(" ".join(entries).split())


def test_junk_in_every_argument():
    board, env = Board.standard(), VecEnv(4)
    data = arimaa.self_play(games=1, simulations=0)
    game, moves, player = next(data.games()), board.legal_moves(), arimaa.RandomPlayer()
    thinking = "simulations seed temperature algorithm batch_size dtype cache_size threads"
    with_keywords = {
        "VecEnv": (
            lambda **o: VecEnv(**{"num_envs": 2} | o).reset(),
            "num_envs seed threads dtype max_turns start",
        ),
        "step": (lambda **o: env.step(**{"actions": env.sample()} | o), "actions where out"),
        "reset": (env.reset, "where seed out"),
        "sample": (env.sample, "logits"),
        "to_numpy": (lambda **o: arimaa.to_numpy(**{"boards": [board]} | o), "boards dtype out"),
        "search": (
            lambda **o: arimaa.search(**{"boards": board} | o),
            f"boards evaluate {thinking}",
        ),
        "self_play": (
            lambda **o: arimaa.self_play(games=1, **{"simulations": 1} | o),
            f"start max_turns {thinking}",
        ),
        "batches": (lambda rows=4, **o: next(data.batches(rows, **o)), "rows seed dtype window"),
        "play_match": (
            lambda **o: arimaa.play_match(player, player, **{"games": 1} | o),
            "games seed start",
        ),
        "svg": (board.svg, "size style policy heatmap"),
    }
    calls = [
        *(
            (f"{owner}.{name}", lambda x, call=call, name=name: call(**{name: x}))
            for owner, (call, names) in with_keywords.items()
            for name in names.split()
        ),
        *((call.__name__, call) for call in (Board.parse, arimaa.Move, arimaa.Game.from_board)),
        *((call.__name__, call) for call in (arimaa.planes_svg, arimaa.rows_to_batch, data.split)),
        *((call.__name__, call) for call in (board.play, board.__getitem__, board.__setstate__)),
        *((call.__name__, call) for call in (board.actions_to_move, board.move_to_actions)),
        *((call.__name__, call) for call in (moves.index, env.final_board, player.choose)),
        *{"step": lambda x: board.copy().step(x), "Game.parse": arimaa.Game.parse}.items(),
        *{"moves[]": moves.__getitem__, "env.board": env.board, "game.board": game.board}.items(),
    ]
    wrong = []
    for name, call in calls:
        accepted = set()
        for label, junk in JUNK.items():
            with suppress(TypeError, ValueError, IndexError, OverflowError):
                call(junk)
                accepted.add(label)
        if differ := accepted ^ sound_for(name, name.rpartition(".")[2]):
            wrong.append((name, differ))
    assert wrong == []
    assert board == Board.standard()


def test_corrupt_pickles():
    rng, env = random.Random(0), VecEnv(3, seed=0, max_turns=2, start=random_board(5, 40))
    for _ in range(20):
        env.step(env.sample())
    for value, content in [
        (random_board(4), lambda board: (str(board), board.moves)),
        (env, lambda env: (env.sample().tolist(), [env.board(i).moves for i in range(len(env))])),
    ]:
        whole, refused = pickle.dumps(value, 2), 0
        expected = content(pickle.loads(whole))
        for _ in range(1500):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(3)
            try:
                loaded = pickle.loads(damaged)
            except Exception:
                refused += 1
            else:
                assert type(loaded) is not type(value) or content(loaded) == expected
        assert refused > 1000
    with pytest.raises(ValueError, match="format 3, which needs a newer release"):
        Board().__setstate__((3, "something new"))


def test_one_object_in_two_threads():
    env, board, moves = VecEnv(500, seed=0, threads=2), Board(), Board.standard().legal_moves()
    t = env.reset()

    def work(seed):
        rng, done = random.Random(seed), 0
        for _ in range(300):
            assert len(moves) == 3353
            try:
                board.step(rng.choice(board.legal_actions() or [0]))
                env.step(env.sample(), out=t)
                done += 1
            except arimaa.IllegalMoveError:
                pass  # the other thread moved first
        return done

    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(work, [1, 2])) > 0
    for shared in (board, env.board(499)):
        assert pickle.loads(pickle.dumps(shared)) == shared
    now = env.reset(where=np.zeros(500, bool))
    assert np.array_equal(now.observation, arimaa.to_numpy(map(env.board, range(500))))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_a_fork():
    env, dropped = VecEnv(1000, threads=2), [VecEnv(1000, threads=2)]
    env.reset(), dropped[0].reset()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: (dropped.clear(), env.step(env.sample()))
    )
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
