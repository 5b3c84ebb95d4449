import sys

import numpy as np
import pytest
from helpers import everything, position, texts, zeros

import arimaa
from arimaa import Board, Color, self_play


def learners_rows(data):
    rows = everything(data)
    sides = {game.game_id: Color[game.tags["Learner"].upper()] for game in data.games()}
    return rows, rows.to_move == [sides[game_id] for game_id in rows.game_id.tolist()]


@pytest.mark.parametrize(
    ("opponent", "name"),
    [(zeros, "zeros"), (arimaa.Network(0), "Network "), (arimaa.RandomPlayer(), "RandomPlayer()")],
)
def test_only_the_learner_teaches(opponent, name):
    data = self_play(games=12, opponent=opponent, simulations=4, seed=0)
    for game in data.games():
        side = Color(int(game.tags["index"]) % 2)
        names = game.tags["White"], game.tags["Black"]
        assert (game.tags["Learner"], game.outcome.winner) == (str(side), side)
        assert names[side] in repr(arimaa.Network.builtin())
        assert names[side.opponent].startswith(name)
    rows, is_learners = learners_rows(data)
    assert np.array_equal(rows.policy_weight > 0, is_learners & (rows.action_mask.sum(1) > 1))
    assert (rows.policy[is_learners].max(1) < 0.99).mean() > 0.3
    again = self_play(games=12, opponent=opponent, simulations=4, seed=0, threads=1)
    assert texts(again) == texts(data)


def test_each_side_has_its_own_evaluator_and_cache():
    def sure(value):
        return lambda planes: (np.zeros((len(planes), 273)), np.full(len(planes), value))

    options = {"simulations": 0, "max_turns": 4, "start": Board.standard(), "names": ("a", "b")}
    data = self_play(sure(0.5), 200, opponent=sure(-0.25), batch_size=64, **options)
    rows, is_learners = learners_rows(data)
    assert set(rows.search_value[is_learners & (rows.policy_weight > 0)]) == {0.5}
    assert {(game.tags["Learner"], game.tags["White"]) for game in data.games()} == {
        ("gold", "a"),
        ("silver", "b"),
    }


def test_an_opponent_that_misbehaves():
    class Cheat(arimaa.RandomPlayer):
        def choose(self, boards, *, seed=None):
            return [272] * len(boards)

    with pytest.raises(arimaa.IllegalMoveError, match="the opponent's"):
        self_play(games=2, opponent=Cheat(), simulations=0)
    for arguments in ({"opponent": "greedy"}, {"opponent": arimaa.GreedyPlayer}):
        with pytest.raises(TypeError, match=r"must be an evaluator|a player is an object"):
            self_play(games=2, **arguments)


class Forfeiting(arimaa.RandomPlayer):
    """Forfeits any game whose board meets `when`."""

    def __init__(self, when):
        self._rule = when

    def choose(self, boards, *, seed=None):
        for index, board in enumerate(boards):
            if self._rule(board):
                raise arimaa.ForfeitError("out of time", index)
        return super().choose(boards, seed=seed)


def indices(data, forfeited=False):
    games = (g for g in data.games() if (g.outcome.termination == "forfeit") == forfeited)
    return sorted(int(game.tags["index"]) for game in games)


@pytest.mark.parametrize("evaluate", [None, zeros])
@pytest.mark.parametrize("batch_size", [1, 256])
def test_a_forfeit_costs_only_its_game(tmp_path, caplog, evaluate, batch_size):
    boards = [position(f"E{file}{rank}") for file in "abdeg" for rank in "2457"]
    boards[6] = boards[7] = position("Ed4 ma7")
    # In the middle of its first turn: the second of game 6, and the first of game 7.
    player = Forfeiting(
        lambda board: arimaa.Piece.parse("m") in board.pieces().values() and board.steps_left == 3
    )
    options = {"simulations": 0, "max_turns": 4, "seed": 0, "batch_size": batch_size}
    data = self_play(evaluate, 20, tmp_path, start=boards, opponent=player, **options)
    assert (indices(data), indices(data, True)) == ([*range(6), *range(8, 20)], [6])
    assert caplog.messages == ["Forfeiting forfeited a game: out of time"] * 2
    forfeited = data.filter(lambda game: game.outcome.termination == "forfeit")
    (game,), rows = forfeited.games(), everything(forfeited)
    assert (game.outcome.winner, rows.action.tolist()) == (Color.GOLD, list(game.actions))
    assert (rows.value_weight.any(), rows.policy_weight.any()) == (False, True)


def test_an_opponent_that_forfeits_every_game():
    with pytest.raises(arimaa.ForfeitError, match="forfeits every game: out of time"):
        self_play(games=10**9, opponent=Forfeiting(lambda board: True), simulations=0)


# It logs what it is sent, and dies at its third turn, once.
ENGINE = """
import sys, arimaa
log = open(sys.argv[1], "a+", buffering=1)
for line in sys.stdin:
    log.write(line)
    word, _, rest = line.strip().partition(" ")
    if word == "newgame":
        board = arimaa.Board()
    elif word == "makemove":
        board.play(rest)
    elif word == "go":
        log.seek(0)
        if log.readlines().count(line) == 3:
            break
        after = board.copy()
        while after.ply == board.ply:
            after.step(after.legal_actions()[0])
        print("bestmove", after.moves[-1], flush=True)
    elif word in ("aei", "isready", "quit"):
        print({"aei": "aeiok", "isready": "readyok"}.get(word) or sys.exit(), flush=True)
"""


def test_an_outside_engine_follows_one_game_at_a_time(tmp_path):
    with arimaa.AEIPlayer([sys.executable, "-c", ENGINE, tmp_path / "log"], grace=60) as engine:
        data = self_play(games=4, opponent=engine, simulations=0, max_turns=6, seed=0)
    assert (indices(data, True), indices(data)) == ([0], [1, 2, 3])
    # Each game of eight moves is sent once.
    assert (tmp_path / "log").read_text().count("makemove") <= 4 * 8
