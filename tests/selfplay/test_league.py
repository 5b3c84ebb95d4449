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

    with pytest.raises(arimaa.IllegalMoveError, match="Cheat's action 272"):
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


def test_an_outside_engine_records_games_and_plays_a_move(tmp_path):
    (tmp_path / "log").write_text("go\n" * 3)
    with arimaa.AEIPlayer([sys.executable, "-c", ENGINE, tmp_path / "log"], grace=60) as engine:
        assert indices(self_play(engine, 2, max_turns=2)) == [0, 1]
        assert engine.play(Board.standard()) in Board.standard().legal_moves()


class Bot:
    def play(self, board, *, clock, seed):
        return arimaa.RandomPlayer().play(board, seed=seed)


SHORT = {"max_turns": 6, "seed": 0}


@pytest.mark.parametrize(
    "player", [arimaa.GreedyPlayer(), Bot(), arimaa.Engine(level=1), arimaa.Engine(time=9, nodes=4)]
)
def test_any_player_records_games(player):
    data = self_play(player, 3, **SHORT)
    rows = everything(data)
    assert np.array_equal(rows.policy, np.eye(273)[rows.action])
    assert np.array_equal(rows.policy_weight, rows.action_mask.sum(1) > 1)
    assert (set(rows.to_move), np.array_equal(rows.search_value, rows.value)) == ({0, 1}, True)
    assert (indices(data), len(set(texts(data)))) == ([0, 1, 2], 3)
    assert sum(len(game.actions) for game in data.games()) == len(rows.action)
    assert all(game.outcome == game.board().score() for game in data.games())


@pytest.mark.parametrize("learner", [Bot(), arimaa.GreedyPlayer()])
@pytest.mark.parametrize(
    ("opponent", "options"),
    [
        (Bot(), {}),
        (arimaa.RandomPlayer(), {}),
        (zeros, {"simulations": 2}),
        (arimaa.Network(0), {}),
    ],
)
def test_a_player_learns_against_any_opponent(learner, opponent, options):
    data = self_play(learner, 4, opponent=opponent, start=Board.standard(), **options, **SHORT)
    rows, is_learners = learners_rows(data)
    assert np.array_equal(rows.policy_weight, is_learners & (rows.action_mask.sum(1) > 1))
    names = [game.tags[("White", "Black")[int(game.tags["index"]) % 2]] for game in data.games()]
    assert names == ["Bot" if isinstance(learner, Bot) else "GreedyPlayer()"] * 4


@pytest.mark.parametrize(
    "setting",
    {
        **{"simulations": 3, "algorithm": "puct", "temperature": 0, "full_search_share": 0.5},
        **{"cheap_simulations": 1, "resign": -0.9, "played_out_share": 1, "batch_size": 2},
        **{"pad": True, "dtype": np.uint8, "channels_last": True, "cache_size": 0, "threads": 1},
    }.items(),
)
def test_a_setting_that_cannot_apply_to_a_player_is_refused(tmp_path, setting):
    with pytest.raises(ValueError, match=rf"^{setting[0]} .* Bot "):
        self_play(Bot(), 1, tmp_path / "games", **dict([setting]))
    assert not (tmp_path / "games").exists()


def test_a_players_games_resume(tmp_path):
    self_play(Bot(), 2, own := tmp_path / "own", **SHORT)
    with pytest.raises(ValueError, match="resume=True"):
        self_play(Bot(), 4, own, **SHORT)
    whole = self_play(Bot(), 4, **SHORT)
    assert texts(self_play(Bot(), 4, own, resume=True, **SHORT)) == texts(whole)

    def ours(games, temperature=0, **changes):
        player = arimaa.SearchPlayer(simulations=0, temperature=temperature)
        return self_play(player, games, tmp_path / "ours", **SHORT | changes)

    assert (indices(ours(2)), indices(ours(3))) == ([0, 1], [0, 1, 2])
    for name, value in {"temperature": 1, "max_turns": 5, "opponent": zeros}.items():
        with pytest.raises(ValueError, match=name):
            ours(4, **{name: value})
    for other in (None, arimaa.GreedyPlayer()):
        with pytest.raises(ValueError, match="class SearchPlayer"):
            self_play(other, 4, tmp_path / "ours", **SHORT)
