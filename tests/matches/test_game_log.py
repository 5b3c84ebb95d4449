"""A match's file is resumed by the same match only."""

import os
import re

import pytest
from helpers import hashed, position, stepped, zeros
from stand_ins import as_match, as_tournament

from arimaa import (
    Board,
    Engine,
    Network,
    RandomPlayer,
    SearchPlayer,
    play_match,
    read_games,
    tournament,
)

TWO = RandomPlayer(), RandomPlayer()


def test_a_file_cut_off_anywhere_resumes(tmp_path):
    out, options = tmp_path / "match.pgn", {"max_turns": 1, "start": position("Ed4 ed7"), "seed": 0}
    play_match(*TWO, 2, out=out, **options)
    whole = out.read_bytes()
    resaved = b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")
    ends = range(0, len(whole), int(os.environ.get("CUT_STRIDE", 5)))
    for data in [*(whole[:end] for end in ends), whole[:-30] + bytes(30), resaved]:
        out.write_bytes(data)
        match = play_match(*TWO, 3, out=out, **options)
        assert sorted(game.pgn() for game in read_games(out, errors="raise")) == [
            g.pgn() for g in match.games
        ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, "another seed"),
        ({"names": ("a", "c")}, "games of . against ."),
        ({"max_turns": 3}, "MaxTurns 2, not 3"),
        ({"time_control": "1s"}, "TimeControl None, not 1s"),
        ({"start": Board.standard()}, "other starting boards"),
        ("my notes", "something other than"),
        ('[MatchSeed "a"]\n1g Ra1\n1-0\n', "not from a match"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, change, reason):
    options = {"seed": 0, "names": ("a", "b"), "max_turns": 2, "out": tmp_path / "match.pgn"}
    play_match(*TWO, 2, **options)
    if isinstance(change, str):
        options["out"].write_text(change)
    before = options["out"].read_bytes()
    with pytest.raises(ValueError, match=reason):
        play_match(*TWO, 4, **options | ({} if isinstance(change, str) else change))
    assert options["out"].read_bytes() == before


def test_two_runs_cannot_share_a_file(tmp_path):
    class Nested(RandomPlayer):
        def choose(self, boards, *, seed=None):
            play_match(*TWO, 1, out=tmp_path / "a.pgn")

    with pytest.raises(BlockingIOError, match="another process"):
        play_match(Nested(), RandomPlayer(), 1, out=tmp_path / "a.pgn")


@pytest.fixture
def options(tmp_path):
    return {"seed": 0, "max_turns": 2, "out": tmp_path / "games.pgn"}


def assert_refused(reason, play, *arguments, **options):
    before = options["out"].read_bytes()
    with pytest.raises(ValueError, match=reason):
        play(*arguments, **options)
    assert options["out"].read_bytes() == before


def warm(temperature):
    return SearchPlayer(None, 0, temperature=temperature)


@pytest.mark.parametrize("play", [as_match, as_tournament])
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (warm, "a with temperature 0, not 1"),
        (lambda n: SearchPlayer(Network(n), 0), r"a with evaluator Network \w+, not Network"),
        (lambda n: SearchPlayer([zeros, hashed][n], 0), "a with other evaluator policy"),
        (lambda n: Engine(time=n + 10, nodes=8), "a with time 10, not 11"),
    ],
)
def test_a_changed_player_is_refused(options, play, make, reason):
    play(make(0), 2, **options)
    with options["out"].open("a") as file:
        file.write('[MatchSeed "1')
    assert_refused(reason, play, make(1), 4, **options)
    games = play(make(0), 4, **options).games
    assert sorted(g.pgn() for g in games) == sorted(g.pgn() for g in read_games(options["out"]))


def test_players_that_swap_names_are_refused(options):
    players = warm(0), warm(1)
    play_match(*players, 2, **options)
    assert_refused("temperature 0, not 1", play_match, *players[::-1], 2, **options)


def test_a_fingerprint_is_written_once_and_guards_the_games_without_it(options):
    as_match(warm(0), 4, **options)
    text = options["out"].read_text()
    assert (text.count("Settings "), text.count("Fingerprint ")) == (2, 8)
    options["out"].write_text(text[text.index("[MatchSeed", 1) :])
    assert_refused("a with other settings", as_match, warm(1), 4, **options)
    assert len(as_match(warm(0), 4, **options).games) == 4
    assert_refused("a with temperature 0, not 1", as_match, warm(1), 4, **options)


def test_no_fingerprint_is_taken_without_a_file(monkeypatch):
    monkeypatch.setattr(RandomPlayer, "_fingerprint", None)
    assert "WhiteFingerprint" not in as_match(RandomPlayer(), 1, max_turns=1).games[0].tags


@pytest.mark.parametrize("play", [as_match, as_tournament])
def test_a_file_without_fingerprints_resumes_on_the_users_word(options, play):
    play(warm(0), 2, **options)
    old = re.sub(r"\[\w+(Fingerprint|Settings) .*\n", "", options["out"].read_text())
    options["out"].write_text(old)
    for games in 2, 4:
        assert_refused("no full record.*resume=True", play, warm(0), games, **options)
        play(warm(0), 4, resume=True, **options)
    assert options["out"].read_text().startswith(old)
    assert_refused("temperature 0, not 1", play, warm(1), 4, resume=True, **options)


def test_a_match_and_a_tournament_share_a_file_only_with_players_in_common(options):
    match = as_match(RandomPlayer(), 4, **options)
    strangers = dict(zip("xyz", [RandomPlayer()] * 3, strict=True))
    assert_refused("games of . against .", tournament, strangers, 4, **options)
    assert as_tournament(RandomPlayer(), 4, **options).matches[0].losses == match.wins
    assert as_match(RandomPlayer(), 4, **options) == match
    assert len(list(read_games(options["out"]))) == 12


def test_the_sequential_test_may_change_between_runs(options):
    options |= {"max_turns": 400}
    whole = as_match(SearchPlayer(None, 0), 30, **options)
    tested = as_match(SearchPlayer(None, 0), 30, sprt=(0, 200), **options)
    assert (tested.games, tested.verdict) == (whole.games, "H1")


@pytest.mark.parametrize(
    "starts",
    [(None, Board()), (position("Ed4"), stepped(position("Ed4"), "Ed4n"))],
    ids=["set-ups", "steps"],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_start_that_gives_more_or_less_of_the_game_is_refused(options, starts, order):
    before, after = starts[::order]
    as_match(RandomPlayer(), 2, start=before, **options)
    assert_refused("other starting boards", as_match, RandomPlayer(), 2, start=after, **options)


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: re.sub(rb"\n(1-0|0-1)", rb" \1", data),
        lambda data: data[:-6] + b"\nmy notes\n",
        lambda data: data + b"my notes",
        lambda data: bytes(999),
        lambda data: b"scores\n1-0\n",
    ],
)
def test_what_a_match_did_not_write_is_never_cut_off(options, edit):
    as_match(RandomPlayer(), 2, **options)
    options["out"].write_bytes(edit(options["out"].read_bytes()))
    assert_refused("something other than", as_match, RandomPlayer(), 4, **options)
