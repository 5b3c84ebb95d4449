"""`analyse(tree=True)` shows the numbers of the search, each for the right side."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import hashed, played, position, stepped, table

import arimaa
from arimaa import Board, Engine, IllegalMoveError


def tree_of(board, nodes=1500, **options):
    return Engine(nodes=nodes, **options).analyse(board, tree=True).tree


def walk(root, most=150):
    """Nodes with their edges, breadth first over the edges that have visits or come first."""
    nodes = [root]
    for node in nodes:
        edges = node.edges
        yield node, edges
        taken = [e for e in edges if e.visits or (e is edges[0] and e.win_in)]
        nodes += [node.child(edge.action) for edge in taken[: min(3, most - len(nodes))]]


def text(root):
    return repr([(node.visits, node.value, node.win_in, edges) for node, edges in walk(root, 40)])


def first_edges(node):
    """The first edge of each node to the end of the turn."""
    edges = [node.edges[0]]
    while (node := node.child(edges[-1].action)).board.steps_so_far:
        edges.append(node.edges[0])
    return edges


def outside(kind):
    return [Board.parse(row["position"]) for row in table("analysis.tsv") if row["kind"] == kind]


BOARDS = {
    "opening": Board.standard,
    "mid-turn": lambda: stepped(Board.standard(), "Ee2n"),
    "set-up": Board,
    "silver far ahead": lambda: position("Cd2 Ra2 ee6 md6 hb6 hg6 ra7", "s"),
    "goal threat": lambda: position("Ed3 Dg3 Ra2 ee5 rf4"),
}


@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.parametrize("options", [{}, {"threads": 2}, {"evaluate": hashed}, {"memory": 1}])
def test_visits_add_up_and_the_first_edges_are_the_move(name, options):
    board = BOARDS[name]()
    nodes = 10_000 if "memory" in options else 1500
    analysis = Engine(nodes=nodes, **options).analyse(board, tree=True)
    turn = first_edges(analysis.tree)
    assert [edge.action for edge in turn] == board.move_to_actions(analysis.move)
    assert turn[-1].value == analysis.value
    for node, edges in walk(analysis.tree, 60):
        assert sorted(edge.action for edge in edges) == node.board.legal_actions()
        if node.visits and node.win_in is None:
            assert node.visits == sum(edge.visits for edge in edges) + (len(edges) > 1)
            assert sum(edge.prior for edge in edges) == pytest.approx(1, abs=1e-4)
            assert all(math.isnan(edge.value) == (edge.visits == 0) for edge in edges)


@pytest.mark.parametrize("temperature", [1.0, 1.5])
def test_priors_are_the_networks_softmax(temperature):
    network = arimaa.Network.builtin()
    root = tree_of(Board.standard(), params={"policy_temperature": temperature})
    # The network sees the order of a turn's steps, and a node has the priors of its first order.
    one_order = [(node, edges) for node, edges in walk(root, 400) if node.board.steps_left > 2]
    assert {node.board.ply for node, _ in one_order} > {root.board.ply}
    for node, edges in one_order:
        logits = network.evaluate(node.board)[0][0, [edge.action for edge in edges]]
        softmax = np.exp((logits - logits.max()) / temperature)
        # A level is 9% wide, and the power of two that is made from it up to 6% high.
        expected = pytest.approx(softmax / softmax.sum(), rel=0.16, abs=1e-4)
        assert [edge.prior for edge in edges] == expected


def add_log_prior_gains(gains, corrected, plain):
    """For each much visited position of `plain`, how much likelier its choice is in `corrected`."""
    if plain.visits >= 30 and corrected.visits and plain.board.key() not in gains:
        priors = {edge.action: edge.prior for edge in corrected.edges}
        gains[plain.board.key()] = math.log(priors[plain.edges[0].action] / plain.edges[0].prior)
        for edge in plain.edges:
            add_log_prior_gains(gains, corrected.child(edge.action), plain.child(edge.action))


def test_what_a_search_learns_of_the_policy_foretells_the_choices_of_the_next_turn():
    by_position, board, opponent = {}, Board.standard(), Engine(nodes=50)
    engine = Engine(nodes=8000)
    for _ in range(12):
        board.play(engine.play(board))
        board.play(opponent.play(board))
        corrected = engine.analyse(board, nodes=2000, tree=True).tree
        plain = tree_of(board, 2000, params={"correction_rate": 0})
        add_log_prior_gains(by_position, corrected, plain)
    gains = list(by_position.values())
    assert np.mean(gains) > 3 * np.std(gains) / math.sqrt(len(gains))


def test_values_are_for_the_mover_and_change_sign_with_the_turn():
    movers = set()
    for node, edges in walk(tree_of(BOARDS["silver far ahead"]()), 400):
        sign = 1 if node.board.to_move == arimaa.Color.SILVER else -1
        movers.add(sign)
        assert sign * node.value > 0.3
        assert all(sign * edge.value > 0.3 for edge in edges if edge.visits and not edge.win_in)
    assert movers == {1, -1}


def test_every_order_of_a_moves_steps_leads_to_its_node():
    root = tree_of(Board.standard(), 100, evaluate=hashed)
    untried = 0
    for one, other in itertools.permutations(root.edges, 2):
        node, swapped = (
            root.child(x.action).child(y.action) for x, y in [(one, other), (other, one)]
        )
        if node.board == swapped.board:
            assert (node.visits, repr(node.edges)) == (swapped.visits, repr(swapped.edges))
            edges = root.child(one.action).edges
            untried += node.visits and any(e.action == other.action and not e.visits for e in edges)
    assert untried


def test_a_position_that_was_not_searched_has_no_numbers():
    node = tree_of(Board.standard(), 10).after("Da2n Da3n").after("ed7s")
    assert (node.visits, node.win_in) == (0, None)
    assert math.isnan(node.value)
    assert all(math.isnan(edge.prior) and math.isnan(edge.value) for edge in node.edges)


def check_proofs(root):
    """Compares every short proof with the exact solver, and returns how many there were."""
    checked = 0
    for node, edges in walk(root, 40):
        board = node.board
        if node.win_in in (1, 2):
            assert node.value == 1
            assert board.forced_win(node.win_in)
        for edge in (edge for edge in edges if edge.win_in in (1, 2, -1, -2)):
            after = node.child(edge.action).board
            assert edge.value == np.sign(edge.win_in)
            if outcome := after.outcome():
                assert (outcome.winner == board.to_move) == (edge.win_in > 0)
            elif (after.to_move == board.to_move) == (edge.win_in > 0):
                assert after.forced_win(abs(edge.win_in))
            else:
                continue
            checked += 1
    return checked


def test_a_solvers_win_is_shown_without_visits():
    board = position("Ra6 Ed4 ee5")
    analysis = Engine().analyse(board, tree=True)
    assert (analysis.tree.visits, analysis.tree.value, analysis.tree.win_in) == (0, 1, 1)
    assert {edge.win_in for edge in first_edges(analysis.tree)} == {1}
    end = analysis.tree.after(analysis.move)
    assert (end.value, end.win_in, end.edges) == (-1, 0, [])
    assert check_proofs(analysis.tree)


def test_every_action_of_a_lost_position_loses():
    analysis = Engine().analyse(position("Ea7 rd2 ee5"), tree=True)
    assert {(edge.value, edge.win_in) for edge in analysis.tree.edges} == {(-1, -1)}
    assert analysis.tree.after(analysis.move).win_in == 1


def test_proofs_inside_the_search_agree_with_the_solver():
    assert check_proofs(tree_of(BOARDS["goal threat"](), 3000))


@pytest.mark.parametrize(("kind", "index"), [("distance", 0), ("win in three", 4)])
def test_a_shortened_proof_is_shown_with_the_true_values(kind, index):
    board = outside(kind)[index]
    analysis = Engine(nodes=200_000).analyse(board, tree=True)
    assert analysis == Engine(nodes=200_000).analyse(board)
    turn = first_edges(analysis.tree)
    assert [edge.action for edge in turn] == board.move_to_actions(analysis.move)
    assert {analysis.tree.win_in, *(edge.win_in for edge in turn)} == {analysis.win_in}
    assert analysis.tree.after(analysis.move).win_in == 1 - analysis.win_in
    check_proofs(analysis.tree)


def test_asking_for_the_tree_changes_no_search():
    asked, plain, board = Engine(nodes=800), Engine(nodes=800), Board.standard()
    for _ in range(6):
        analysis = plain.analyse(board)
        assert analysis.tree is None
        assert asked.analyse(board, tree=True) == analysis
        board.play(analysis.move)


def test_a_tree_outlasts_whatever_the_engine_and_the_board_do_next():
    engine, board = Engine(nodes=800), Board.standard()
    analysis = engine.analyse(board, tree=True)
    before = text(analysis.tree)
    assert engine.analyse(board, tree=True).tree.visits > analysis.tree.visits
    for each in (board, analysis.board, analysis.tree.board):
        each.play(analysis.move)
    engine.analyse(board)
    engine.close()
    assert text(analysis.tree) == text(pickle.loads(pickle.dumps(analysis)).tree) == before


def test_threads_that_share_an_engine_get_their_own_trees():
    boards = [played(Board.standard(), move) for move in ("Ee2n", "Md2n", "Da2n", "Hb2n")]
    engine = Engine(nodes=800)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda board: engine.analyse(board, tree=True).tree, boards)
    assert [text(tree) for tree in found] == [text(tree_of(board, 800)) for board in boards]


def test_each_deeper_analysis_has_its_own_tree():
    deeper = Engine().analysis(Board.standard(), tree=True)
    first, second = next(deeper), next(deeper)
    assert first.nodes <= first.tree.visits < second.tree.visits
    assert first.nodes < second.nodes <= second.tree.visits


def test_an_analysis_that_was_pickled_without_a_tree_has_none():
    analysis = Engine(nodes=10).analyse(Board.standard())
    del analysis.__dict__["tree"]
    assert pickle.loads(pickle.dumps(analysis)).lines[0].tree is None


def test_steps_are_written_as_in_a_move():
    root = tree_of(position("Ed4 cc4 ee7"), 50)
    assert "cc4s cc3x" in [edge.step for edge in root.edges]
    assert root.child("cc4s").board == root.child("cc4s cc3x").board
    assert root.child("Ed4e").child("pass").board == root.after("Ed4e").board
    for shown in (str(root), root._repr_html_()):
        assert all(edge.step in shown for edge in root.edges)
    assert repr(root) == f"<SearchNode: gold to move: {root.visits} visits, {root.value:+.2f}>"


def test_bad_input_is_refused():
    engine, board = Engine(nodes=10), Board.standard()
    for call in (
        lambda: engine.analyse(board, lines=2, tree=True),
        lambda: engine.analyse(board, moves=["Ee2n"], tree=True),
        lambda: engine.analysis(board, lines=2, tree=True),
    ):
        with pytest.raises(ValueError, match="one search among all moves"):
            call()
    with pytest.raises(TypeError, match="tree must be True or False"):
        engine.analyse(board, tree=3)
    root = engine.analyse(board, tree=True).tree
    for action in (272, "pass", "Ee2s", "Ee2n Ee3n", ""):
        with pytest.raises(IllegalMoveError):
            root.child(action)
    with pytest.raises(IllegalMoveError):
        root.after("Ee2s")
    with pytest.raises(ValueError, match="action"):
        root.child(-1)
    with pytest.raises(TypeError):
        root.child(1.5)
