import functools

import numpy as np
import pytest
from in_process import command
from stand_ins import Counting

import arimaa
from arimaa import (
    Board,
    GreedyPlayer,
    RandomPlayer,
    SearchPlayer,
    play_match,
    read_games,
)

TWO = RandomPlayer(), RandomPlayer()


def test_players_have_names():
    networks = [SearchPlayer(arimaa.Network(seed), 0) for seed in (0, 1)]
    for players in (networks, TWO):
        match = play_match(*players, 2, max_turns=1)
        assert len(set(match.players)) == 2
        assert tuple(game.tags["White"] for game in match.games) == match.players
    assert play_match(*TWO, 1, names=("old", "new")).games[0].tags["Black"] == "new"
    with pytest.raises(ValueError, match="two different strings"):
        play_match(*TWO, names=("a", "a"))


def test_a_sequential_test_stops_the_match(tmp_path):
    players, options = (SearchPlayer(simulations=0), RandomPlayer()), {"sprt": (0, 100), "seed": 0}
    ahead = play_match(*players, 10_000, out=tmp_path / "a.pgn", concurrency=4, **options)
    assert (ahead.verdict, ahead.llr > 2.94, len(ahead.games) < 60) == ("H1", True, True)
    assert "H1 accepted" in repr(ahead)
    assert play_match(*players, 10_000, out=tmp_path / "a.pgn", **options) == ahead
    assert play_match(*players[::-1], 10_000, **options).verdict == "H0"
    assert "undecided" in play_match(*players, 2, **options)._repr_html_()
    assert "H0 accepted" in command("match", "random", "search:0", "--sprt", 0, 100).stdout
    for bad in [(20, 0), (0,), 5, (0, 20, 0.9, 0.05)]:
        with pytest.raises(ValueError, match=r"sprt|error rate"):
            play_match(*TWO, sprt=bad)


def test_an_interrupted_match_keeps_its_games_and_resumes(tmp_path):
    whole, out, names = Counting(), tmp_path / "match.pgn", ("a", "b")
    play_match(whole, RandomPlayer(), 100, seed=0)
    with pytest.raises(KeyboardInterrupt) as caught:
        play_match(Counting(0.4 * whole.actions), Counting(), 100, names=names, out=out)
    partial = caught.value.match
    assert 20 < len(partial.games) < 50
    assert partial.wins == sum(
        game.tags[["White", "Black"][game.outcome.winner]] == "a" for game in partial.games
    )
    saved = out.read_bytes()
    assert sorted(game.pgn() for game in read_games(out)) == sorted(g.pgn() for g in partial.games)

    match = play_match(Counting(), Counting(), 100, names=names, out=out, resume=True)
    assert out.read_bytes().startswith(saved)
    assert sorted(int(game.tags["Round"]) for game in read_games(out)) == [*range(1, 101)]
    assert all(
        a.moves[:2] == b.moves[:2] for a, b in zip(match.games[::2], match.games[1::2], strict=True)
    )
    read = functools.partial(play_match, Counting(0), Counting(0), out=out, resume=True)
    assert read(100, names=names) == match
    assert read(100, names=names[::-1]).wins == match.losses
    assert read(10, names=names).games == match.games[:10]


def test_resuming_under_a_name_that_is_not_unicode(tmp_path):
    options = {"games": 2, "max_turns": 1, "out": tmp_path / "a.pgn", "names": ("\udcff", "b")}
    first, again = (
        play_match(Counting(most), Counting(most), resume=True, **options) for most in (None, 0)
    )
    assert (first.wins, first.elo_interval) == (again.wins, again.elo_interval)


def test_colours_alternate_over_varied_setups_and_calls_are_batched():
    sizes = []

    class Watching(RandomPlayer):
        def choose(self, boards, *, seed):
            sizes.append(len(boards))
            return super().choose(boards, seed=seed)

    match = play_match(Watching(), RandomPlayer(), games=9, seed=0, max_turns=20)
    assert [game.tags["White"] == "Watching" for game in match.games] == [True, False] * 4 + [True]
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

    with pytest.raises(arimaa.IllegalMoveError, match=r"Faulty, in game \d: action 256") as caught:
        play_match(GreedyPlayer(), Faulty(), games=4, seed=0)
    assert caught.value.match.games
    with pytest.raises(TypeError, match="a play or a choose"):
        play_match(RandomPlayer, RandomPlayer())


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
