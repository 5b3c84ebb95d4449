import random

import numpy as np
import pytest
from helpers import command, played, position, random_board, stepped, zeros

import arimaa
from arimaa import Board, GreedyPlayer, RandomPlayer, SearchPlayer, play_match


def turn(player, board):
    ply = board.ply
    while board.ply == ply:
        board.step(player.choose([board], seed=0)[0])
    return board


@pytest.mark.parametrize("player", [RandomPlayer(), GreedyPlayer(), SearchPlayer(zeros, 4)])
def test_players_act_legally_at_any_moment(player):
    boards = [board for seed in range(40) if not (board := random_board(seed)).outcome()]
    before = [board.copy() for board in boards]
    actions = player.choose(boards, seed=1)
    assert isinstance(player, arimaa.Player)
    assert (boards, actions.dtype) == (before, np.int64)
    assert np.array_equal(actions, player.choose(boards, seed=1))
    assert all(a in board.legal_actions() for a, board in zip(actions, boards, strict=True))


def test_greedy_takes_a_goal_and_a_piece():
    assert turn(GreedyPlayer(), position("Rb4 Ee5 mf5")).outcome().termination == "goal"
    assert "m" not in turn(GreedyPlayer(), position("Ee5 mf5")).short()
    assert turn(GreedyPlayer(), stepped(position("Rb5"), "Rh1n")).outcome().termination == "goal"


def test_greedy_allows_a_goal_only_if_it_must():
    rng, threatened = random.Random(0), 0
    for _ in range(40):
        squares = rng.sample([file + rank for file in "abde" for rank in "2345"], 5)
        board = position(" ".join(p + s for p, s in zip("rrCEm", squares, strict=True)))
        replies = (played(board.copy(), move) for move in board.legal_moves())
        safe = [not (r.goal_move() or (r.outcome() and r.outcome().winner)) for r in replies]
        threatened += any(safe) and not all(safe)
        assert (turn(GreedyPlayer(), board).goal_move() is None) == any(safe)
    assert threatened > 10


def test_search_beats_random_and_more_search_beats_less():
    assert play_match(SearchPlayer(), RandomPlayer(), games=50, seed=0).score >= 0.98
    strong, weak = SearchPlayer(simulations=64), SearchPlayer(simulations=2)
    assert play_match(strong, weak, games=60, seed=0).score >= 0.65


def test_colours_alternate_over_varied_setups_and_calls_are_batched():
    sizes = []

    class Watching(RandomPlayer):
        def choose(self, boards, *, seed):
            sizes.append(len(boards))
            return super().choose(boards, seed=seed)

    match = play_match(Watching(), RandomPlayer(), games=9, seed=0, max_turns=20)
    assert [game.tags["White"] == "Watching()" for game in match.games] == [True, False] * 4 + [
        True
    ]
    starts = [game.board(2).short() for game in match.games]
    assert (starts[0:8:2], len(set(starts))) == (starts[1:8:2], 5)
    assert {len(game.moves) for game in match.games} == {22}
    assert match.wins == sum(game.outcome.winner == i % 2 for i, game in enumerate(match.games))
    assert np.median(sizes) >= 8
    assert play_match(Watching(), RandomPlayer(), games=9, seed=0, max_turns=20) == match


def test_players_may_set_up_themselves():
    match = play_match(RandomPlayer(), RandomPlayer(), games=2, start=Board(), max_turns=1)
    assert [len(game.moves) for game in match.games] == [3, 3]


def test_a_faulty_player_is_named_and_finished_games_are_kept():
    class Faulty(RandomPlayer):
        def choose(self, boards, *, seed):
            return super().choose(boards, seed=seed) if len(boards) > 1 else [256]

    with pytest.raises(
        arimaa.IllegalMoveError, match=r"Faulty\(\), in game \d: action 256"
    ) as caught:
        play_match(GreedyPlayer(), Faulty(), games=4, seed=0)
    assert caught.value.match.games
    with pytest.raises(TypeError, match="choose and close"):
        play_match(RandomPlayer, RandomPlayer())


def test_the_match_command(tmp_path):
    script = tmp_path / "mine.py"
    script.write_text("import arimaa\ndef make(n): return arimaa.SearchPlayer(simulations=int(n))")
    shown = command(
        "match", f"{script}:make:3", "random", "--games", 4, "--out", tmp_path / "a.pgn"
    )
    assert "SearchPlayer(simulations=3) against RandomPlayer(): 4-0" in shown.stdout
    winners = {g.tags["Round"]: g.outcome.winner for g in arimaa.read_games(tmp_path / "a.pgn")}
    assert winners == {"1": 0, "2": 1, "3": 0, "4": 1}
    assert "'best' is not a player" in command("match", "best", "random").stderr


def test_repeated_games_count_once():
    quiet, options = (
        SearchPlayer(simulations=4, algorithm="puct"),
        {"start": Board(), "max_turns": 4},
    )
    once, often = (play_match(quiet, quiet, games, **options) for games in (2, 10))
    assert often.elo_interval == pytest.approx(once.elo_interval)
    assert "2 distinct games" in repr(often)
    once, often = (arimaa.tournament({"a": quiet, "b": quiet}, n, **options) for n in (2, 10))
    assert often.intervals["a"] == pytest.approx(once.intervals["a"])
    strong, weak = SearchPlayer(None, 0), SearchPlayer(arimaa.Network(0), 0)
    swept = play_match(strong, weak, 40, sprt=(0, 200), start=Board.standard())
    assert (swept.wins, swept.verdict) == (40, None)
