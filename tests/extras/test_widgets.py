"""What the widgets decide in Python, which needs no browser."""

import pytest
from helpers import position

import arimaa
from arimaa.notebook import PlayWidget, PuzzleWidget, ReplayWidget


def test_arguments_and_the_still_picture():
    game = arimaa.Game.from_board(arimaa.Board.standard())
    still = ReplayWidget(game)._repr_mimebundle_()[0]["image/svg+xml"]
    assert still == game.board().svg(size=440)
    assert [PlayWidget(color="Silver", flipped=f)._view["flipped"] for f in (None, False)] == [1, 0]
    assert PlayWidget(level=3).game.tags["Black"] == "Engine(level=3)"
    for options, reason in [
        ({"color": "white"}, '"gold" or "silver"'),
        ({"level": 11}, "at most 10"),
        ({"level": 1, "opponent": arimaa.GreedyPlayer()}, "one or the other"),
    ]:
        with pytest.raises(ValueError, match=reason):
            PlayWidget(**options)
    with pytest.raises(ValueError, match="no puzzles"):
        PuzzleWidget([])


def test_a_game_names_the_levels_that_played():
    play = PlayWidget(board=arimaa.Board.standard(), level=1, seed=0)
    for messages, levels in [
        ([{"do": "move", "from": "e2", "to": "e3"}, {"do": "end"}], [1]),
        ([{"do": "level", "level": 2}], [1]),
        ([{"do": "move", "from": "d2", "to": "d3"}, {"do": "end"}], [1, 2]),
        ([{"do": "undo"}], [1]),
        ([{"do": "new"}], [2]),
        ([{"do": "undo"}], [1]),
    ]:
        for message in messages:
            play._receive(message)
        assert play.game.tags["Black"] == " and ".join(f"Engine(level={n})" for n in levels)


def test_a_solution_is_shown_where_all_would_take_too_long(monkeypatch):
    monkeypatch.setattr("arimaa._puzzles.puzzle.MAX_BOARDS", 1)
    widget = PuzzleWidget(puzzle := arimaa.Puzzle(position("Rb3"), "win in two"))
    widget._receive({"do": "solution"})
    caption, _, move = widget._view["caption"].removesuffix(".").partition(": ")
    assert (caption, puzzle.accepts(move)) == ("A solution", True)


@pytest.mark.parametrize("start", [arimaa.Board.standard(), position("Ed4 Dh2 ed7")])
def test_a_move_can_be_tried_after_the_last_and_where_there_is_none(start):
    replay = ReplayWidget(start, engine=arimaa.Engine(nodes=20))
    replay._receive({"do": "show", "index": start.ply})
    for do in ("try", "move", "end"):
        replay._receive({"do": do, "from": "h2", "to": "h3"})
    assert (replay._view["line"], replay.board.ply) == (1, start.ply + 1)
    assert [entry["depth"] for entry in replay._about["entries"]] == [0] * start.ply + [1, 1]
    replay._receive({"do": "back"})
    assert replay.board == start
