"""A BoardBatch agrees with single Boards in everything."""

import copy
import pickle
import random
import threading
import zlib
from functools import partial

import numpy as np
import pytest
from helpers import action, hashed, played, position, random_board, shared, stepped, table
from hypothesis import given, settings
from hypothesis import strategies as st

import arimaa
from arimaa import END_TURN, Animal, Board, BoardBatch, Color, IllegalMoveError, Network, VecEnv


def described(board):
    """All that a board shows, its history included."""
    about = board.legal_actions(), board.outcome(), board.score(), board.ply, board.key()
    return str(board), *about, [str(move) for move in board.moves], board.to_numpy().tobytes()


def assert_same(batch, boards):
    assert [described(board) for board in batch] == [described(board) for board in boards]
    winners = [board.outcome().winner if board.outcome() else -1 for board in boards]
    assert batch.winner.tolist() == winners
    assert batch.keys().tolist() == [board.key() for board in boards]
    for name in ("to_move", "steps_left", "in_setup", "ply"):
        assert getattr(batch, name).tolist() == [getattr(board, name) for board in boards], name
    for name in ("to_numpy", "action_mask", "bitboards", "frozen", "count", "can_goal"):
        expected = [np.asarray(getattr(board, name)()).tolist() for board in boards]
        assert getattr(batch, name)().tolist() == expected, name


# The elephants have little room, so these games repeat their positions often, and end by that.
CRAMPED = [
    position("Ea1 eh8 Rb1 Rb2 Ra3 Rb3 rg8 rg7 rh6 rg6", rabbits=""),
    position("Ea1 Cc2 ec4 cc5", "s"),
    stepped(position("Ed4 cd5 Dc3 Cb3"), "d5n"),
    position("Rb7 rg2", rabbits=""),
]


def shuffling_action(board, rng):
    """Mostly one step of an elephant to and fro, and then the end of the turn."""
    actions = board.legal_actions()
    if END_TURN in actions and rng.random() < 0.9:
        return END_TURN
    planes = board.to_numpy().reshape(24, 64)
    near = [
        a for a in actions if a < 256 and planes[5, a % 64] and a % 8 in (0, 7) and a // 64 % 2 == 0
    ]
    return rng.choice(near if near and rng.random() < 0.9 else actions)


def walk(seed, rounds):
    """Yields a pool and the Boards that it should hold, after each round of changes."""
    rng = random.Random(seed)
    boards = [board.copy() for board in (*CRAMPED, Board(), random_board(seed), *CRAMPED[:2])]
    pool, count = BoardBatch(boards), len(boards)
    for _ in range(rounds):
        # Most boards go on from themselves, and some branch off another.
        parents = [rng.randrange(count) if rng.random() < 0.03 else i for i in range(count)]
        children = [boards[parent].copy() for parent in parents]
        is_live = [child.outcome() is None and rng.random() < 0.95 for child in children]
        actions = [
            shuffling_action(c, rng) if live else 999
            for c, live in zip(children, is_live, strict=True)
        ]
        for child, chosen, live in zip(children, actions, is_live, strict=True):
            if live:
                child.step(chosen)
        slots = rng.sample(range(count), count - 1)
        pool[slots] = pool[parents].step(actions, is_live)[slots]
        for slot in slots:
            boards[slot] = children[slot]
        if rng.random() < 0.1:
            slot = rng.randrange(count)
            boards[slot] = rng.choice([boards[slot], rng.choice(CRAMPED).copy()])
            pool[slot] = boards[slot]
        yield pool, boards


@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_a_random_walk_agrees_with_single_boards(seed):
    for round_, (pool, boards) in enumerate(walk(seed, 150)):
        assert pool.action_mask().tolist() == [board.action_mask().tolist() for board in boards]
        assert np.array_equal(pool.to_numpy(), arimaa.to_numpy(boards))
        if round_ % 10 == 9:
            assert_same(pool, boards)
            assert_same(pickle.loads(pickle.dumps(pool)), boards)
            assert_same(pool.mirrored(), [board.mirrored() for board in boards])


def test_the_walk_meets_bans_captures_and_the_ends_of_games():
    banned = captured = ended = 0
    for seed in range(4):
        for pool, boards in walk(seed, 150):
            bare = BoardBatch.unpack(pool.pack())
            assert np.array_equal(bare.to_numpy(), pool.to_numpy())
            assert np.array_equal(bare.winner, pool.winner)
            assert (bare == pool).all()
            is_banned = (bare.action_mask() != pool.action_mask()).any(axis=1)
            for index in np.flatnonzero(is_banned)[: int(banned < 20)]:
                assert_successors(boards[index])
            banned += is_banned.sum()
            captured += sum("x" in str(board.steps_so_far) for board in boards)
            ended += (pool.winner >= 0).sum()
    assert min(banned, captured, ended) > 5


def assert_successors(board):
    moves, after = board.legal_moves(), board.successors()
    picked = range(0, len(moves), len(moves) // 40 + 1)
    assert len(after) == len(moves)
    assert_same(after[picked], [played(board.copy(), moves[index]) for index in picked])


@pytest.mark.parametrize("seed", range(30))
def test_successors_follow_the_legal_moves(seed):
    if not (board := random_board(seed)).in_setup or board.steps_left <= 4:
        assert_successors(board)


def test_successors_know_the_game_so_far():
    board = played(position("Ea1 ea8"), "Ea1n", "ea8s", "Ea2s")
    assert board.successors().to_numpy()[:, 23, 0, 0].sum() == 1
    back = board.successors()[[board.legal_moves().index("ea7n")]]
    for step in ["Ea1n", "pass", "ea8s", "pass", "Ea2s", "pass", "ea7n"]:
        back = back.step([action(back[0], step)])
    with pytest.raises(IllegalMoveError, match=r"board 0: action 272 is illegal.*third"):
        back.step([END_TURN])
    with pytest.raises(ValueError, match="64864800 ways to finish this set-up"):
        Board().successors()


@pytest.mark.parametrize("name", ["turns-real.tsv", "turns-crowded.tsv"])
def test_successors_give_the_digests(name):
    letters = np.frombuffer(b"RCDHMErcdhme", np.uint8) - ord(" ")
    for row in table(name):
        after = Board.parse(row["position"]).successors()
        # As big-endian bytes the ranks run from 8 to 1, as in the short form.
        ranks = after.bitboards().astype(">u8").view(np.uint8)
        squares = np.unpackbits(ranks, axis=1, bitorder="little").reshape(-1, 12, 64)
        texts = np.full((len(after), 66), ord("["), np.uint8)
        texts[:, 1:65], texts[:, 65] = np.einsum("npq,p->nq", squares, letters) + ord(" "), ord("]")
        digest = sum(map(zlib.crc32, texts)) % 2**32
        assert (len(after), digest) == (int(row["moves"]), int(row["digest"])), row["position"]


BOARDS = [random_board(seed) for seed in range(10)]


@pytest.mark.parametrize(
    "index",
    [
        slice(None, None, -3),
        slice(5, 2),
        [],
        [3, -1, 3],
        range(2, 6),
        np.arange(10) % 3 == 0,
        [True, False] * 5,
        np.array([9, 0], np.uint8),
        np.arange(10)[::2],
        np.where(np.arange(10) > 6),
    ],
    ids=str,
)
def test_indexing_is_numpys(index):
    batch, numbers = BoardBatch(BOARDS), np.arange(10)
    assert_same(batch[index], [BOARDS[number] for number in numbers[index]])
    twin = batch.copy()
    batch[index], numbers[index] = BOARDS[7], 7
    assert_same(batch, [BOARDS[number] for number in numbers])
    assert_same(twin, BOARDS)


def test_a_batch_is_a_value():
    batch = BoardBatch([BOARDS[0], BoardBatch(BOARDS[1:4]), *BOARDS[4:]])
    twins = [copy.copy(batch), copy.deepcopy(batch), batch[:], BoardBatch(batch)]
    (board := batch[np.int32(-1)]).undo_step()
    batch[::-1] = batch
    assert_same(batch, BOARDS[::-1])
    for twin in twins:
        assert_same(twin, BOARDS)
    assert (batch == BOARDS[9]).tolist() == [True] + [False] * 9
    assert ((batch != batch).any(), batch == "text", BOARDS[3] in batch) == (False, False, True)
    for same in (BOARDS[::-1], tuple(BOARDS[::-1]), reversed(BOARDS)):
        assert (batch == same).tolist() == [True] * 10
    assert ([BOARDS[9]] * 10 != batch).tolist() == [False] + [True] * 9
    assert_same(BoardBatch(reversed(batch)), BOARDS)
    assert repr(batch) == "<BoardBatch: 10 boards>"
    # A generator may give one board again and again, as it changes.
    undone = BoardBatch(board for _ in range(2) if board.undo_step() + 1)
    assert undone[0] != undone[1]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda b: b[10], IndexError, "index 10 is out of range for 10 boards"),
        (lambda b: b[[0, -11]], IndexError, "index -11 is out of range"),
        (lambda b: b[np.array([2**64 - 1], np.uint64)], IndexError, "out of range"),
        (lambda b: b[[True]], IndexError, "1 entries for 10 boards"),
        (lambda b: b[0, 1], TypeError, "one axis"),
        (lambda b: b[[0.5]], TypeError, "one axis"),
        (lambda b: b["a1"], TypeError, "one axis"),
        (lambda b: b.__setitem__([0, 1, 2], b[:2]), ValueError, "cannot assign 2 boards"),
        (lambda b: b.__setitem__([0, 10], b[2:4]), IndexError, "out of range"),
        (lambda b: b.__setitem__([0, 1], [b[5], 3]), TypeError, "must be a Board"),
        (lambda b: b.step([0]), ValueError, r"shape \(10,\)"),
        (lambda b: b.step([300] * 10), IllegalMoveError, "board 0: action 300"),
        (lambda b: b.step([271] * 10, np.arange(10) == 4), IllegalMoveError, "board 4: action 271"),
        (lambda b: b.to_numpy(threads=0), ValueError, "threads must be from 1"),
        (lambda b: b.count(animal="wolf"), ValueError, "an animal is"),
        (lambda b: b == BOARDS[:3], ValueError, "cannot compare with 3 boards"),
        (lambda b: b == [0] * 10, TypeError, "must be a Board"),
        (lambda b: b.step(273), IllegalMoveError, "board 0: action 273"),
        (lambda b: b.step(True), TypeError, "must hold integers"),
        (lambda b: np.repeat(b, 2), TypeError, r"batch\[np.repeat\(np.arange"),
        (lambda b: np.where(b.winner < 0, b, b), TypeError, r"a\[mask\] = b\[mask\]"),
        (lambda b: np.concatenate([b, b]), TypeError, r"BoardBatch\(\[a, b\]\)"),
        (lambda b: np.array(b, np.float32), TypeError, "to_numpy"),
        (lambda b: b.frozen(2), ValueError, "a colour is"),
        (lambda b: BoardBatch([b[0], Board()]).swapped(), ValueError, "board .: the colours"),
        (lambda b: BoardBatch(3), TypeError, "boards must be a Board"),
        (lambda b: BoardBatch.unpack(b.pack()[:, 1:]), ValueError, r"shape \(10, 40\)"),
        (lambda b: BoardBatch.unpack(b.pack()[0]), ValueError, r"uint8 of shape \(N, 40\)"),
        (lambda b: BoardBatch.unpack(b.pack() / 1), ValueError, "not float64"),
        (lambda b: BoardBatch.unpack(0 * b.pack()), ValueError, r"states\[0\] is damaged"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, words):
    with pytest.raises(error, match=words):
        call(batch := BoardBatch(BOARDS))
    assert_same(batch, BOARDS)


def test_any_damage_to_a_packed_state_or_a_pickle_is_noticed():
    states = BoardBatch(BOARDS).pack()
    for bit in range(8 * 40):
        (damaged := states.copy())[3, bit // 8] ^= 1 << bit % 8
        with pytest.raises(ValueError, match=r"states\[3\] is damaged"):
            BoardBatch.unpack(damaged)
    restore, (version, origins, words) = Board.standard().successors()[:3].__reduce__()
    for damaged in (words[:-1], b"", bytes([1]) + words[1:]):
        with pytest.raises(ValueError, match="BoardBatch is damaged"):
            restore(version, origins, damaged)
    with pytest.raises(ValueError, match="newer release"):
        restore(9, origins, words)


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_packed_board_keeps_an_outcome_that_its_past_decided():
    games = [*arimaa.read_games([shared("movelists"), shared("archives/allgames2002.txt")])]
    last = BoardBatch([game.board() for game in games])
    assert "repetition" in {board.outcome().termination for board in last if board.outcome()}
    assert [b.outcome() for b in BoardBatch.unpack(last.pack())] == [b.outcome() for b in last]


def test_a_long_game_is_stepped_and_freed():
    """Only elephants move, far from the traps, so no capture cuts the history short."""
    rng, board = random.Random(0), position("Ed4 Md1 Hf1 ed5 md8 hf8")
    batch = BoardBatch(board)
    while board.ply < 3000:
        planes = board.to_numpy().reshape(24, 64)
        steps = [a for a in board.legal_actions() if a < 256 and planes[3:6, a % 64].any()]
        safe = [a for a in steps if not planes[12, a % 64 + (8, 1, -8, -1)[a // 64]]]
        board.step(chosen := rng.choice(safe or board.legal_actions()))
        batch = batch.step([chosen])
    assert_same(batch, [board])
    held = [batch]
    del batch
    # The thread's stack is far too small for a frame for each turn.
    size = threading.stack_size(2**16)
    try:
        (thread := threading.Thread(target=held.clear)).start()
    finally:
        threading.stack_size(size)
    thread.join()
    assert held == []


def test_threads_change_no_result():
    batch = Board.standard().successors()[np.arange(70_000) % 3353]
    actions = batch.action_mask(threads=1).argmax(axis=1)
    one, two = (batch.step(actions, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.to_numpy(bool, threads=1), two.to_numpy(bool, threads=2))
    assert np.array_equal(one.action_mask(threads=1), two.action_mask(threads=2))
    assert (one == two).all()
    (last := batch[-1]).step(actions[-1])
    assert_same(two[-1:], [last])
    actions[[50_000, 69_000]] = END_TURN
    with pytest.raises(IllegalMoveError, match="board 50000: "):
        batch.step(actions, threads=2)
    network, some = Network.builtin(), batch[:3353]
    assert np.array_equal(network.values(some, threads=2), network.evaluate(some, threads=1)[1])


def test_whatever_takes_boards_takes_a_batch():
    boards = [board for board in BOARDS if not board.outcome()]

    def results(given):
        yield arimaa.to_numpy(given)
        yield from Network.builtin().evaluate(given)
        yield Network.builtin().values(given)
        yield arimaa.search(given, hashed, simulations=4, seed=0).policy
        yield VecEnv(7, start=given).reset().observation
        for player in (arimaa.GreedyPlayer(), arimaa.RandomPlayer(), arimaa.Engine(nodes=4)):
            yield player.choose(given, seed=0)
        terms = {"start": given, "seed": 0, "max_turns": 2}
        yield sorted(map(str, arimaa.self_play(hashed, 12, simulations=0, **terms).games()))
        yield [
            str(game) for game in arimaa.play_match(*[arimaa.RandomPlayer()] * 2, 6, **terms).games
        ]

    for ours, theirs in zip(results(BoardBatch(boards)), results(boards), strict=True):
        assert np.array_equal(ours, theirs)
    over = BoardBatch([boards[0], position("Ra8", "s"), position("Ra8")])
    assert Network.builtin().values(over)[1:].tolist() == [-1, 1]
    for call in (Network.builtin().evaluate, arimaa.search, lambda b: VecEnv(1, start=b)):
        with pytest.raises(ValueError, match=r"\[1\]: the game is over"):
            call(over)


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_games_boards_are_those_of_each_ply():
    handicap = arimaa.Game.parse("1g Ra1 Eb2\n1s ra8 eb7\n2g Eb2n\n2s eb7s")
    for game in [handicap, *arimaa.read_games([shared("archives/allgames2002.txt")])][::4]:
        assert_same(game.boards(), [game.board(ply) for ply in range(len(game.moves) + 1)])


def test_an_environment_gives_its_boards_and_restarts_from_others():
    env, given = VecEnv(70, seed=0, start=Board.standard(), max_turns=2), BoardBatch(CRAMPED[:3])
    for _ in range(5):
        env.step(env.sample())
    before = list(env.boards())
    assert_same(env.boards(), [env.board(game) for game in range(70)])
    where = np.isin(np.arange(70), [1, 5, 69])
    expected = [dict(zip([1, 5, 69], given, strict=True)).get(i, before[i]) for i in range(70)]
    assert np.array_equal(env.reset(where, start=given).observation, arimaa.to_numpy(expected))
    assert_same(env.boards(), expected)
    (other := env.copy()).reset(where, start=BoardBatch(before)[::-1])
    assert (other.board(1), other.board(2)) == (before[68], before[2])
    for start, words in [(given[:2], "2 boards, where 1 or 3"), (position("Ra8"), "game is over")]:
        with pytest.raises(ValueError, match=words):
            env.reset(where, start=start)
    assert_same(env.boards(), expected)

    # The given board lasts for one game, whose limit counts from it.
    while not env.step(env.sample()).truncated[1]:
        assert_same(pickle.loads(pickle.dumps(env)).boards(), list(env.boards()))
    for twin in (env, pickle.loads(pickle.dumps(env))):
        assert (twin.board(1), twin.final_board(1).ply) == (Board.standard(), 2)
        assert arimaa.Game.from_board(twin.final_board(1)).board(0) == given[0]
    env.reset(start=given[0])
    assert (env.reset().observation == Board.standard().to_numpy()).all()


def test_the_queries_of_a_board():
    board = position("Ed4 cd5 Rc1 Ra2 eg7 Hg6", "s")

    def squares(bits):
        return {"abcdefgh"[i % 8] + str(i // 8 + 1) for i in range(64) if bits >> i & 1}

    assert squares(board.bitboard()) == set(board.pieces())
    assert squares(board.bitboard("gold", "rabbit")) == {"c1", "a2", "h1"}
    assert squares(board.bitboard(animal=Animal.ELEPHANT)) == {"d4", "g7"}
    assert (squares(board.frozen()), squares(board.frozen(Color.GOLD))) == ({"d5", "g6"}, {"g6"})
    assert (board.count(), board.count(Color.SILVER), board.count(0, 0)) == (8, 3, 3)
    assert board.bitboards().tolist() == [board.bitboard(c, a) for c in Color for a in Animal]
    assert BoardBatch(board).bitboard(1, "cat").tolist() == [1 << 35]
    assert [each.can_goal() for each in (board, position("Ra4"), position("Ra8"))] == [0, 1, 0]


@pytest.mark.parametrize("boards", [Board.standard(), BoardBatch(Board.standard())])
def test_a_colour_an_animal_and_a_bool_do_not_pass_for_each_other(boards):
    for wrong in (Animal.RABBIT, Animal.CAT, Animal.DOG, True, False):
        for call in (boards.count, boards.bitboard, boards.frozen, partial(Board.from_pieces, {})):
            with pytest.raises(TypeError, match=r"is not a colour.*animal="):
                call(wrong)
    for wrong in (*Color, True, False):
        for call in (boards.count, boards.bitboard):
            with pytest.raises(TypeError, match="is not an animal"):
                call(animal=wrong)
    assert boards.count(animal=Animal.RABBIT) == 16
    assert boards.count(np.int8(1), np.int64(1)) == 2


def test_a_single_action_is_for_all_boards():
    boards = [stepped(Board.standard(), step) for step in ("Ee2n", "Md2n")]
    ended = [stepped(board.copy(), "pass") for board in boards]
    assert_same(BoardBatch(boards).step(END_TURN), ended)
    assert_same(BoardBatch(boards).step(np.int16(END_TURN), [False, True]), [boards[0], ended[1]])
    assert len(BoardBatch([]).step(END_TURN)) == 0


@pytest.mark.parametrize("method", ["evaluate", "values"])
def test_a_networks_method_is_no_evaluator(method):
    board = Board.standard()
    for call in (
        partial(arimaa.move_probabilities, board),
        partial(arimaa.search, board),
        partial(arimaa.self_play, games=1),
        arimaa.SearchPlayer,
        arimaa.Engine,
    ):
        with pytest.raises(TypeError, match="pass the network itself"):
            call(getattr(Network.builtin(), method))


def test_the_edits_of_a_board():
    board = played(Board.standard(), "Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s")
    edited = board.with_pieces({"d4": "E", "e2": None})
    assert (edited["d4"], edited["e2"], edited.count()) == (board["e2"], None, 32)
    assert (edited.to_move, edited.move_number, edited.moves) == (1, board.move_number, [])
    swapped = board.swapped()
    assert (swapped.to_move, str(swapped["e7"]), str(swapped.moves[0])) == (0, "e", "ee7s")
    assert np.array_equal(swapped.to_numpy(), board.to_numpy())
    assert (swapped.swapped(), "Ed3s" in swapped.legal_moves()) == (board, False)
    assert position("Ra8").swapped().outcome().winner == Color.SILVER
    batch = BoardBatch([board, edited])
    for name, arguments in [("swapped", ()), ("passed", ()), ("with_pieces", ({"a4": "r"},))]:
        expected = [getattr(each, name)(*arguments) for each in (board, edited)]
        assert_same(getattr(batch, name)(*arguments), expected)
    with pytest.raises(arimaa.ParseError, match="board 0: the piece on c3 stands on a trap"):
        batch.with_pieces({"c3": "r"})
    for refused in (Board(), stepped(Board.standard(), "Ee2n")):
        with pytest.raises(ValueError, match="only at the start of a turn"):
            refused.with_pieces({})


@pytest.mark.parametrize("seed", range(6))
def test_a_mirrored_or_swapped_game_has_the_history_of_one_played_so(seed):
    *_, (_, boards) = walk(seed, 100)
    for board in boards:
        mirrored, swapped = board.mirrored(), None if board.in_setup else board.swapped()
        while True:
            assert np.array_equal(
                mirrored.action_mask(), board.action_mask()[arimaa.MIRROR_ACTIONS]
            )
            assert np.array_equal(mirrored.to_numpy(), board.to_numpy()[..., ::-1])
            if swapped and not board.in_setup:
                assert swapped.legal_actions() == board.legal_actions()
            if not (board.moves or board.steps_so_far):
                break
            for each in (
                board,
                mirrored,
                *([swapped] if swapped and (swapped.moves or swapped.steps_so_far) else []),
            ):
                each.undo_step()
