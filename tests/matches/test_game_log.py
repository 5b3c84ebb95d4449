"""A match's file is resumed by the same match only."""

import os
import re
import sys
import warnings

import pytest
from helpers import hashed, position, stepped, zeros
from stand_ins import as_match, as_tournament

from arimaa import (
    AEIPlayer,
    Board,
    Engine,
    Network,
    RandomPlayer,
    SearchPlayer,
    play_match,
    read_games,
    tournament,
)
from arimaa._searchers.fingerprints import object_fingerprint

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


class Weighted(RandomPlayer):
    def __init__(self, weight):
        self.weight = weight


@pytest.mark.parametrize("play", [as_match, as_tournament])
@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda n: SearchPlayer(None, 0, temperature=n), "a with temperature 0, not 1"),
        (lambda n: SearchPlayer(Network(n), 0), r"a with evaluator Network \w+, not Network"),
        (lambda n: SearchPlayer([zeros, hashed][n], 0), "a with other evaluator weights"),
        (lambda n: Engine(time=n + 10, nodes=8), "a with time 10, not 11"),
        (Weighted, "a with weight 0, not 1"),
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
    players = Weighted(0), Weighted(1)
    play_match(*players, 2, **options)
    assert_refused("weight 0, not 1", play_match, *players[::-1], 2, **options)


def test_a_fingerprint_is_written_once_and_guards_the_games_without_it(options):
    as_match(Weighted(0), 4, **options)
    text = options["out"].read_text()
    assert (text.count("Settings "), text.count("Fingerprint ")) == (2, 8)
    options["out"].write_text(text[text.index("[MatchSeed", 1) :])
    assert_refused("a with other settings", as_match, Weighted(1), 4, **options)
    assert len(as_match(Weighted(0), 4, **options).games) == 4
    assert_refused("a with weight 0, not 1", as_match, Weighted(1), 4, **options)


def test_no_fingerprint_is_taken_without_a_file():
    class Private(RandomPlayer):
        def _fingerprint(self):
            raise AssertionError

    assert "WhiteFingerprint" not in as_match(Private(), 1, max_turns=1).games[0].tags


@pytest.mark.parametrize("play", [as_match, as_tournament])
def test_a_file_without_fingerprints_resumes_by_name(options, play):
    play(Weighted(0), 2, **options)
    old = re.sub(r"\[\w+(Fingerprint|Settings) .*\n", "", options["out"].read_text())
    options["out"].write_text(old)
    with pytest.warns(UserWarning, match="by name alone") as said:
        play(Weighted(0), 4, **options)
    assert (len(said), options["out"].read_text().startswith(old)) == (1, True)
    with warnings.catch_warnings(action="error"):
        play(Weighted(0), 4, **options)
    assert_refused("weight 0, not 1", play, Weighted(1), 4, **options)


@pytest.mark.filterwarnings("ignore:.*by name alone")
def test_games_of_an_earlier_built_in_network_are_read_but_not_added_to(options):
    match = as_match(SearchPlayer(simulations=2), 2, **options)
    old = re.sub(r"\[\w+(Fingerprint|Settings) .*\n", "", options["out"].read_text())
    options["out"].write_text(old)
    assert as_match(SearchPlayer(simulations=2), 2, **options).wins == match.wins
    assert_refused(
        "an earlier built-in network", as_match, SearchPlayer(simulations=2), 4, **options
    )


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


ENGINE = """
import sys, arimaa
open("engine.txt", "a").write("started")
arimaa.serve_aei(arimaa.RandomPlayer())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="runs a script by its first line")
def test_an_outside_engine_is_known_by_its_command_options_and_files(tmp_path, options):
    program = tmp_path / "bot"
    files = {"bot": f"#!{sys.executable}{ENGINE}", "net": "1", "book": "1", "tables": "1"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    program.chmod(0o755)
    line = ["./bot", "--weights=net", "use:tables", "--log", "engine.txt"]
    given = {"options": {"book": "book", "hash": 8}, "cwd": tmp_path, "move_time": 20}

    def play(line=line, timed=None, **changes):
        with AEIPlayer(line, **given | changes) as player:
            as_match(player, 1, **options | (timed or {}))

    def refused(reason, *arguments, **changes):
        with pytest.raises(ValueError, match=reason):
            play(*arguments, **changes)

    play()
    play()
    refused("move_time 20, not 30", move_time=30)
    refused("option hash 8, not 9", options={"book": "book", "hash": 9})
    refused("command ./bot .*, not ./bot .* -v", [*line, "-v"])
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
        refused(f"checksum of (./)?{name} ")
        (tmp_path / name).write_text(text)
    timed = {"time_control": "20s/1", "out": tmp_path / "timed.pgn"}
    play(timed=timed)
    play(timed=timed, move_time=30)


def test_an_engine_that_loaded_an_older_file_is_restarted(tmp_path):
    (net := tmp_path / "net").write_text("1")
    with AEIPlayer([sys.executable, "-c", "input()", net]) as player:
        while net.stat().st_ctime <= player._engine.started:
            net.write_text("2")
        object_fingerprint(player)
        assert player._engine is None
