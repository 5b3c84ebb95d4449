"""Positions and verdicts from outside the project."""

import os
import zlib

import pytest
from helpers import action, table

import arimaa
from arimaa import Board

# Set EVERY_POSITION=1 to check all the tables' positions, and not only a spread of them.
STRIDE = 1 if os.environ.get("EVERY_POSITION") else 25


def summary(ends, mover):
    """The table's moves, digest and can_goal for a set of short forms."""
    squares = [end[2:] for end in ends]
    scored = any("R" in end[1:9] if mover == "g" else "r" in end[57:65] for end in squares)
    return len(squares), sum(zlib.crc32(end.encode()) for end in squares) % 2**32, int(scored)


def by_moves(board):
    ends = []
    for move in board.legal_moves():
        board.play(move)
        ends.append(board.short())
        board.undo()
    assert len(set(ends)) == len(ends)
    return ends


def by_actions(board):
    ends, seen, mover = set(), set(), board.to_move

    def explore():
        actions = board.legal_actions()
        assert actions or board.outcome(), "the mask led into a dead end"
        for number in actions:
            board.step(number)
            if board.to_move != mover:
                ends.add(board.short())
            elif (key := board.key()) not in seen:
                seen.add(key)
                explore()
            board.undo_step()

    explore()
    return ends


@pytest.mark.parametrize("ends_of", [by_moves, by_actions])
@pytest.mark.parametrize("name", ["real", "crowded", "records"])
def test_turns(name, ends_of):
    rows = table(f"turns-{name}.tsv")
    assert len(rows) == {"real": 300, "crowded": 700, "records": 6}[name]
    for row in sorted(rows, key=lambda row: int(row["moves"]))[::STRIDE]:
        board = Board.parse(row["position"])
        assert board.short() == row["position"]
        found = summary(ends_of(board), row["position"][0])
        assert found[0] == int(row["moves"]), row
        if name != "records":
            assert found[1:] == (int(row["digest"]), int(row["can_goal"])), row
            assert len(board.legal_actions()) == int(row["first_steps"]), row


def accepts(attempt, *arguments):
    try:
        attempt(*arguments)
    except arimaa.IllegalMoveError:
        return False
    return True


def by_mask(board, move):
    mover, steps = board.to_move, [step for step in move.split() if not step.endswith("x")]
    for step in steps + ["pass"] * (len(steps) < 4):
        number = action(board, step)
        if board.to_move != mover:
            return False
        if number not in board.legal_actions():
            assert not accepts(board.step, number)
            return False
        board.step(number)
    return True


def test_verdicts():
    rows = table("verdicts.tsv")
    assert len(rows) == 51
    for row in rows:
        board, move, legal = Board.parse(row["position"]), row["move"], row["legal"] == "1"
        assert (move in board.legal_moves()) == legal, row
        assert accepts(board.move_to_actions, move) == legal, row
        by_steps = board.copy()
        only_the_text_is_wrong = row["case"] in ("wrong piece letter", "false capture token")
        assert by_mask(by_steps, move) == (legal or only_the_text_is_wrong), row
        assert accepts(board.play, move) == legal, row
        assert board.short() == (by_steps.short() if legal else row["position"])
