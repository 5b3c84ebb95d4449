"""What a review says of forced wins, checked against the rules."""

import re

import pytest
from brute_force import solutions
from helpers import played, position, shared, table
from stand_ins import random_game

import arimaa
from arimaa import Board, Engine, Game, Move
from arimaa._reviews import backward_analysis
from arimaa._reviews.annotating import annotate
from arimaa._reviews.pv import PV


def reviewed(board, *moves, nodes=3000):
    """The first move's mark, sentence and annotation."""
    game = Engine().annotate(Game.from_board(played(board.copy(), *moves)), nodes=nodes)
    note = game.annotations[0]
    return note.mark, note.text, note


def move_in(sentence, pattern):
    return Move.parse(re.fullmatch(pattern.replace("MOVE", r"([\w ]+)"), sentence)[1])


def test_a_missed_goal_is_marked_though_the_game_is_still_won():
    board = position("Ra6")
    mark, sentence, note = reviewed(board, "Ra6n")
    goal = move_in(sentence, r"Misses a goal: MOVE\.")
    assert (mark, note.value, note.variations[0].moves[0]) == ("?!", 1, goal)
    assert played(board, goal).outcome().termination == "goal"
    assert reviewed(position("Ra6"), "Ra6n Ra7n")[:2] == ("", "")


def test_a_missed_win_by_elimination():
    board = position("Ec5 rc4 ea8", rabbits="Rh1")
    win = move_in(reviewed(board, "Rh1n")[1], r"Misses a win by elimination: MOVE\.")
    assert played(board, win).outcome().termination == "elimination"


def test_a_missed_win_in_two_at_any_limit():
    board = position("Rb3")
    mark, sentence, _ = reviewed(board, "Rh1w", nodes=1)
    win = move_in(sentence, r"Misses a win in two: MOVE\..*")
    assert "?" in mark
    assert win in solutions(board, "win in two")


def test_the_real_win_in_two_that_the_value_hid():
    (row,) = (row for row in table("analysis.tsv") if row["kind"] == "review")
    board = Board.parse(row["position"])
    mark, sentence, _ = reviewed(board, "Rc1w" if "Rc1w" in board.legal_moves() else "Cb1w")
    assert "?" in mark
    assert arimaa.Puzzle(board, "win in two").accepts(
        move_in(sentence, r"Misses a win in two: MOVE\..*")
    )


def test_an_allowed_goal_and_one_that_nothing_prevents():
    board = position("Eb2 ra3")
    mark, sentence, _ = reviewed(board, "Eb2e Ec2e Ed2e")
    goal = move_in(sentence, r".*Allows a goal: MOVE\..*")
    assert ("?" in mark, bool(solutions(board, "defence"))) == (True, True)
    assert played(board, "Eb2e Ec2e Ed2e", goal).outcome().winner == arimaa.Color.SILVER

    board = position("ra2 Eh7")
    mark, sentence, _ = reviewed(board, "Rh1n")
    assert (mark, sentence, solutions(board, "defence")) == (
        "",
        "Nothing prevents a goal: ra2s.",
        [],
    )


def hopeless(board, excluded, divisor):
    """A search that proves nothing, and has no hope for gold."""
    return PV((board.legal_moves()[0],), (-0.95, 0.95)[board.to_move])


def test_an_allowed_win_in_two_and_one_that_nothing_prevents(monkeypatch):
    board = position("Ed4 ra6 eh7", rabbits="Rh1")
    mark, sentence, _ = reviewed(board, away := "Ed4e Ee4e Ef4e Eg4e")
    win = move_in(sentence, r".*Allows a win in two: MOVE\..*")
    assert "?" in mark
    assert win in solutions(played(board, away), "win in two")

    board = position("ra6 rg6 rh6 rf6 cg7 ch7 df7")
    mark, sentence, _ = reviewed(board, "Rh1w")
    assert re.fullmatch(r"Nothing prevents a win in two: [\w ]+\.", sentence)
    assert mark == ""
    for after in (played(board.copy(), move) for move in board.legal_moves()):
        assert after.forced_win(2) or after.outcome().winner == arimaa.Color.SILVER
    monkeypatch.setattr(backward_analysis, "_MAX_FOR_DEFENCE", 1)
    (note,) = annotate(Game.from_board(played(board, "Rh1w")), hopeless, "", False).annotations
    assert re.fullmatch(r"Allows a win in two: [\w ]+\. No defence was found\.", note.text)
    assert (note.mark, note.variations) == ("", [])


def real_moves(game, first, end, nodes):
    """The review of a few moves from an archive game."""
    whole = list(arimaa.read_games(shared("archives/allgames202602.txt")))[game]
    board = played(Board.parse(whole.board(first).short()), *whole.moves[first:end])
    return Engine(nodes=nodes).annotate(Game.from_board(board))


def test_a_slower_win_keeps_its_value_if_only_the_solver_proves_it():
    game = real_moves(0, 102, 104, nodes=20)
    slower, reply = game.annotations
    assert reply.text.startswith("Nothing prevents a win in two")
    assert (slower.mark, slower.value, "turning point" in game.comment) == ("?!", 1, False)


@pytest.mark.parametrize("nodes", [1, 10, 50])
def test_the_better_line_avoids_the_win_that_a_move_allows(nodes):
    (note,) = real_moves(10, 103, 104, nodes).annotations
    assert note.text.startswith("Allows a win in two")
    assert note.variations[0].board(1).forced_win(2) is None


def test_a_move_that_loses_at_once():
    board = position("Ed4 eb7 md7 hg7", rabbits="Rc2 rh8")
    mark, sentence, _ = reviewed(board, "Rc2n")
    assert ("?" in mark, sentence.startswith("Loses at once, by elimination. B")) == (True, True)


def test_sentences_are_replaced_unless_a_person_has_changed_them():
    engine, game = Engine(nodes=100), Game.from_board(played(position("Ra6"), "Ra6n"))
    game.comment, game.annotations[0].comment = "My game.", "Oops."
    once = engine.annotate(game)
    assert engine.annotate(Game.parse(str(once))) == once
    reflowed = Game.parse(str(once).replace("Oops.\n", "Oops. ").replace(" a goal", "\na goal"))
    assert engine.annotate(reflowed) == once
    assert once.text.startswith("My game.\nGold: accuracy 100%; 1 inaccuracy")
    once.annotations[0].comment = once.annotations[0].comment.replace("Misses", "I missed")
    assert engine.annotate(once).annotations[0].text == (
        "Oops.\nI missed a goal: Ra6n Ra7n.\nMisses a goal: Ra6n Ra7n."
    )


def test_every_missed_and_allowed_win_in_two_at_the_ends_of_real_games():
    allows = "(Allows|Nothing prevents) a (goal|win in two|win by)"
    counts = {"Misses": 0, "Allows": 0}
    games = list(arimaa.read_games(shared("archives/allgames202602.txt")))
    for whole in games[:2] + games[4:8]:
        start = Board.parse(whole.board(max(len(whole.moves) - 7, 2)).short())
        game = Game.from_board(played(start, *whole.moves[max(len(whole.moves) - 7, 2) :]))
        game = Engine().annotate(game, nodes=50)
        for ply, (move, note) in enumerate(zip(game.moves, game.annotations, strict=True)):
            before, after = game.board(ply), game.board(ply + 1)
            kind = "goal" if before.forced_win(1) else "win in two"
            is_missed = before.forced_win(2) and not arimaa.Puzzle(before, kind).accepts(move)
            assert bool(is_missed) == bool(re.search("Misses a (win|goal)", note.comment))
            assert bool(after.forced_win(2)) == bool(re.search(allows, note.text))
            for word in (
                word for word in counts if re.search(f"{word} a (goal|win in two)", note.text)
            ):
                counts[word] += 1
                assert "?" in note.mark or "No defence" in note.text
    assert min(counts.values()) > 0, counts


def test_the_solvers_work_is_bounded_by_the_games_length(monkeypatch):
    asked = []

    def exhausted(board, boards):
        asked.append(boards)
        return None, boards

    monkeypatch.setattr(backward_analysis._core, "win_in_two", exhausted)
    Engine(nodes=2).annotate(random_game(12))
    assert sum(asked) <= backward_analysis._RESERVE + 10 * backward_analysis.FORWARD_BOARDS
    assert min(asked) >= backward_analysis.FORWARD_BOARDS
