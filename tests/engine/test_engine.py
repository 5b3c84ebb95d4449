import pickle

import numpy as np
import pytest
from helpers import hashed, played, position, stepped, table, zeros

from arimaa import Board, Engine, GreedyPlayer, Network, play_match

MIDDLE = played(Board.standard(), "Ee2n Ee3n Md2n Hb2n", "ed7s ed6s hg7s hb7s")


def test_an_analysis_is_a_legal_line_and_is_reproducible():
    analysis = Engine(nodes=3000).analyse(MIDDLE)
    assert analysis == Engine().analyse(MIDDLE, nodes=3000) == pickle.loads(pickle.dumps(analysis))
    assert (analysis.move, analysis.win_in, analysis.lines) == (analysis.line[0], None, (analysis,))
    assert 3000 <= analysis.nodes <= 3024
    assert (abs(analysis.value) < 0.5, 2 <= len(analysis.line) <= analysis.depth / 4) == (
        True,
        True,
    )
    played(MIDDLE.copy(), *analysis.line)
    assert f"3g {analysis.move}  3s " in str(analysis)
    assert all(part in analysis._repr_html_() for part in ("<img", str(analysis.move)))


def test_several_lines_end_on_distinct_boards():
    lines = Engine(nodes=2000).analyse(MIDDLE, lines=4).lines
    assert len({played(MIDDLE.copy(), line.move).key() for line in lines}) == 4
    assert [line.value for line in lines] == sorted((line.value for line in lines), reverse=True)
    last_step = stepped(position("Rb4"), "Rb4n Rb5n Rb6n")
    lines = Engine(nodes=500).analyse(last_step, lines=99).lines
    assert (len(lines), str(lines[0].move)) == (len(last_step.legal_moves()), "Rb7n")
    assert [line.win_in == 1 for line in lines[:2]] == [True, False]


@pytest.mark.parametrize("evaluate", [None, zeros])
@pytest.mark.parametrize(
    ("board", "win_in", "plies"),
    [
        (position("Rb4"), 1, 1),
        (position("Ed4 rc4", rabbits="Rh1"), 1, 1),
        (position("Rb2"), 2, 3),
        (position("ra2"), -1, 2),
        (Board.from_pieces({"e6": "r", "g5": "M", "g4": "R"}, "silver"), -1, 2),
    ],
)
def test_proofs_carry_their_distance(evaluate, board, win_in, plies):
    analysis = Engine(evaluate, nodes=10).analyse(board)
    assert (analysis.win_in, analysis.value, len(analysis.line)) == (win_in, np.sign(win_in), plies)
    winner = played(board.copy(), *analysis.line).outcome().winner
    assert (winner == board.to_move) == (win_in > 0)


@pytest.mark.parametrize("nodes", [1, 8, 300])
def test_the_only_defences_are_found_with_any_nodes(nodes):
    board = position("ra2 Cf2")
    board.play(Engine(zeros, nodes=nodes).analyse(board).move)
    assert board.forced_win(1) is None


def test_a_rare_defence_is_kept_while_thousands_of_other_turns_are_refuted():
    board = Board.parse(table("turns-real.tsv")[12]["position"])
    assert board.passed().goal_move()
    for nodes in (1000, 3000, 15_000, 30_000):
        analysis = Engine(nodes=nodes).analyse(board)
        assert (after := played(board.copy(), analysis.move)).forced_win(1) is None
        assert analysis.value > -1 or analysis.win_in or after.forced_win(2)


@pytest.mark.parametrize("evaluate", [None, zeros])
@pytest.mark.parametrize(
    "text",
    [
        "g [  r d   h C H  c      r   HChcR RMe  E  rr    D RRmR D    R     ]",
        "s [r     r Rrr cE rrHcd  e  hR    R      rrC   C RDR               ]",
    ],
)
def test_the_side_that_is_ahead_leaves_no_win_in_two(evaluate, text):
    board = Board.parse(text)
    board.play(Engine(evaluate, nodes=20_000).analyse(board).move)
    assert board.forced_win(2) is None


@pytest.mark.parametrize("nodes", [30, 100, 200])
@pytest.mark.parametrize(
    "text",
    [
        "s [r     r Rrr cE rrHcd  e  hR    R      rrC   C RDR               ]",
        "g [.r.rr.rrr.r......d..r.c...mE.h....hc.RR....e..R.......R..RR.....]",
    ],
)
def test_a_search_too_short_to_find_a_defence_spoils_the_winning_reply(text, nodes):
    board = Board.parse(text)
    board.play(Engine(nodes=nodes).analyse(board).move)
    assert board.forced_win(2) is None


def test_the_longest_defence():
    # Gold can stop the near rabbit, and then cannot stop the far ones.
    board = position("ra2 Cf2 rh6 rg6", rabbits="Rd1")
    analysis = Engine(nodes=100_000).analyse(board)
    assert (analysis.win_in, len(analysis.line)) == (-2, 4)


@pytest.mark.parametrize("nodes", [5, 5000])
def test_no_turn_is_played_after_which_few_pieces_are_all_frozen(nodes):
    board = Board.from_pieces({"c8": "r", "f7": "d", "e8": "M", "c5": "R"}, "silver")
    board.play(Engine(zeros, nodes=nodes).analyse(board).move)
    assert board.forced_win(1) is None


def test_it_knows_the_history():
    board = position("Rb4 ra5 rb5 rc4 ra3 eh8 Ch1 dh2 dg1", "s", rabbits="")
    played(board, "eh8w", "Rb4w", "eg8e", "Ra4e", "eh8w", "Rb4w")
    stepped(board, "eg8w ef8e eg8e")
    assert str(Engine(zeros, nodes=50).analyse(board).move) == "pass"


class Counting:
    def __init__(self):
        self.sizes = []

    def __call__(self, observations):
        self.sizes.append(len(observations))
        return hashed(observations)


def test_a_python_evaluator_gets_batches_from_one_board():
    counting, padded = Counting(), Counting()
    analysis = Engine(counting, nodes=4000, batch_size=32).analyse(MIDDLE)
    assert (np.median(counting.sizes), max(counting.sizes)) == (32, 32)
    assert sum(counting.sizes) == analysis.nodes
    Engine(padded, nodes=50, batch_size=7, pad=True).analyse(MIDDLE)
    assert set(padded.sizes) == {7}


def test_nodes_are_kept_from_turn_to_turn_and_orders_of_steps_share_them():
    engine, board = Engine(nodes=50_000), MIDDLE.copy()
    first = engine.analyse(board)
    played(board, *first.line[:2])
    again, fresh = engine.analyse(board, nodes=1), Engine(nodes=1).analyse(board)
    assert again.line[:2] == first.line[2:4]
    assert again.depth > 8 > 4 >= fresh.depth
    # A lone rabbit each and one cat give few boards, reached in many ways.
    sparse = stepped(position("Cd4 ch7 dg8 ea8", rabbits="Ra1 rh8"), "Ra1n")
    seen = []

    def noting(observations):
        seen.extend(row.tobytes() for row in observations if row[1].any() and row[18:21].any())
        return zeros(observations)

    Engine(noting, nodes=300).analyse(sparse)
    assert len(set(seen)) == len(seen) > 50


def test_a_failing_evaluator_leaves_the_engine_usable():
    answers = [lambda o: 1 / 0, lambda o: (zeros(o)[0] - np.inf, zeros(o)[1]), zeros]
    engine = Engine(lambda observations: answers[0](observations), nodes=20)
    for error in (ZeroDivisionError, ValueError):
        with pytest.raises(error):
            engine.analyse(MIDDLE)
        answers.pop(0)
    assert engine.analyse(MIDDLE).move in MIDDLE.legal_moves()


def test_limits_and_refusals():
    assert [repr(e) for e in (Engine(), Engine(nodes=9), Engine(Network(0), 1.0, 9, 2))] == [
        "Engine(time=1)",
        "Engine(nodes=9)",
        f"Engine(network {repr(Network(0))[9:17]}, time=1, nodes=9, threads=2)",
    ]
    assert repr(Engine(time=None)) == repr(Engine())
    assert Engine(time=0).analyse(MIDDLE).move in MIDDLE.legal_moves()
    assert Engine(time=0.05, nodes=10**9, threads=2).analyse(MIDDLE).nodes < 10**9
    assert Engine(nodes=50).analyse(Board()).move.is_setup
    for options in ({"time": -1}, {"nodes": 0}, {"threads": 0}, {"memory": 0}):
        with pytest.raises(ValueError, match=next(iter(options))):
            Engine(**options)
    with pytest.raises(ValueError, match="the game is over"):
        Engine().analyse(position("Ra8"))
    with pytest.raises(TypeError, match="must be a Board"):
        Engine().analyse("g []")


def test_as_a_player():
    engine = pickle.loads(pickle.dumps(Engine(nodes=128)))
    assert (
        play_match(engine, GreedyPlayer(), games=6, seed=0, start=Board(), max_turns=40).wins >= 5
    )
    assert play_match(Engine(nodes=128), Engine(nodes=4), games=10, seed=0, max_turns=40).wins >= 7
    assert len(set(engine.choose([Board()] * 30, seed=0))) > 1


def test_the_time_limit_cuts_a_descent_of_slow_leaves_short():
    # Silver is nearly immobilized, so each leaf is slow. One whole descent has over 450 of them.
    board = Board.parse("s [                   H  C   M  H  r E   D CD RRrR RRR  e R     R  ]")
    analysis = Engine().analyse(board, time=0.01)
    assert analysis.move in board.legal_moves()
    assert analysis.nodes < 400
