"""Recorded games as training rows."""

import numpy as np
import pytest
from helpers import everything, played, position, texts

import arimaa
from arimaa import Board, Dataset, Game, self_play

OPENING = str(Game.from_board(Board.standard()))


@pytest.mark.parametrize(
    ("result", "ending", "value", "weight"),
    [("b", "r", -1, 1), ("w", "t", 1, 0), ("w", "f", 1, 0), ("d", "n", 0, 0), ("u", "a", 0, 0)],
)
def test_what_a_result_is_worth(result, ending, value, weight):
    game = Game.parse(f"result: {result}\ntermination: {ending}\n{OPENING}2g Ee2n")
    rows = everything(Dataset.from_games([game]))
    assert rows.value.tolist() == [value] * 8 + [-value] * 8 + [value] * 2
    assert set(rows.value_weight) == {weight}
    assert np.array_equal(rows.policy, np.eye(273)[rows.action])


def test_imported_and_self_play_rows_are_alike_and_mix(tmp_path):
    own = arimaa.self_play(games=5, out=tmp_path, simulations=0, seed=0)
    a, b = everything(own), everything(Dataset.from_games(own.games()))
    for name in ("observation", "action_mask", "action", "value", "policy_weight", "ply"):
        # A set-up's text does not say which of two like pieces was placed first.
        assert np.array_equal(getattr(a, name)[a.ply > 1], getattr(b, name)[b.ply > 1])
    with pytest.warns(UserWarning, match="skipped game 7: it has no move"):
        mixed = Dataset.from_games([*own.games(), Game.parse("id: 7\n1g")], out=tmp_path)
    assert texts(mixed) == texts(own)


def test_a_goal_that_the_moves_do_not_show_is_not_learnt():
    scored = Game.from_board(played(position("Ra7"), "Ra7n"), {"result": "b", "termination": "g"})
    for game in (Game.parse(f"result: w\ntermination: g\n{OPENING}"), scored):
        with pytest.warns(UserWarning, match=r"the moves do not show that \w+ wins \(goal\)"):
            assert not everything(Dataset.from_games([game])).value_weight.any()


def test_set_ups_that_no_player_chose_teach_nothing():
    players = arimaa.RandomPlayer(), arimaa.RandomPlayer()
    drawn = arimaa.play_match(*players, 2, seed=0).games
    again = [arimaa.Game.parse(game.pgn()) for game in drawn]
    given = self_play(games=2, start=Board.standard(), simulations=0).games()
    for games in (drawn, again, given):
        rows = everything(Dataset.from_games(games))
        assert not rows.policy_weight[rows.ply < 2].any()
        assert rows.policy_weight[rows.ply == 2].all()
    own = everything(Dataset.from_games(arimaa.play_match(*players, 2, start=Board()).games))
    assert own.policy_weight[own.ply < 2].all()
