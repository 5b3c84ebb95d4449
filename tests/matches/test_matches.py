"""Sequential tests, clocks, tournaments, and files that resume."""

import os
import pickle
import random
import signal
import subprocess
import sys
import threading
import time

import pytest
from helpers import command, is_running, position

import arimaa
from arimaa import (
    Board,
    GreedyPlayer,
    RandomPlayer,
    SearchPlayer,
    play_match,
    read_games,
    tournament,
)
from arimaa._searchers.clock import Clock, TimeControl
from arimaa._searchers.turns import on_the_clock

TWO = RandomPlayer(), RandomPlayer()


class Counting(RandomPlayer):
    """Is interrupted after so many actions. That is no setting, so its fingerprint stays."""

    def __init__(self, actions_allowed=None):
        self.actions, self.most = 0, actions_allowed

    def choose(self, boards, *, seed=None):
        self.actions += len(boards)
        if self.most is not None and self.actions > self.most:
            raise KeyboardInterrupt
        return super().choose(boards, seed=seed)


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

    match = play_match(Counting(), Counting(), 100, names=names, out=out)
    assert out.read_bytes().startswith(saved)
    assert sorted(int(game.tags["Round"]) for game in read_games(out)) == [*range(1, 101)]
    assert all(
        a.moves[:2] == b.moves[:2] for a, b in zip(match.games[::2], match.games[1::2], strict=True)
    )
    assert play_match(Counting(0), Counting(0), 100, names=names, out=out) == match
    assert (
        play_match(Counting(0), Counting(0), 100, names=names[::-1], out=out).wins == match.losses
    )
    assert play_match(Counting(0), Counting(0), 10, names=names, out=out).games == match.games[:10]


def test_a_file_cut_off_anywhere_resumes(tmp_path):
    out, options = tmp_path / "match.pgn", {"max_turns": 1, "start": position("Ed4 ed7"), "seed": 0}
    play_match(*TWO, 2, out=out, **options)
    whole = out.read_bytes()
    resaved = b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")
    for data in [*(whole[:end] for end in range(len(whole))), whole[:-30] + bytes(30), resaved]:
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


def test_a_clock(monkeypatch):
    now = [0.0]

    class Slow(RandomPlayer):
        def choose(self, boards, *, seed=None):
            now[0] += 5 * (boards[0].steps_left == 4)
            return super().choose(boards, seed=seed)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    for control, plies, ending in [
        ("2s/10s", 2 + 6, "time"),
        ("2s/1/100/0/0/4s", 2, "time"),
        ("5s/0/100/0/4t", 2 + 6, "score"),
        ("5s/0/100/0/12s", 2 + 4, "score"),
    ]:
        (game,) = play_match(Slow(), RandomPlayer(), 1, time_control=control, seed=0).games
        assert (len(game.moves), game.outcome.termination) == (plies, ending)
        assert ending != "time" or (game.outcome.winner, game.tags["Reason"][:11]) == (
            1,
            "a turn took",
        )
        assert game.tags["TimeControl"] == control
    clock = Clock(TimeControl.parse("4s/10s/50/11s"), (10, 10))
    assert clock.after(0, 3, ends_turn=True).reserves == (10.5, 10)
    assert clock.after(1, 0, ends_turn=True).reserves == (10, 11)
    with pytest.raises(ValueError, match="not a time control"):
        play_match(*TWO, time_control="fast")


def test_an_engine_takes_its_time_from_the_clock():
    """Its own limit would take far longer than a test may."""
    match = play_match(
        arimaa.Engine(time=1000), RandomPlayer(), 1, time_control="0s/5s", max_turns=4
    )
    assert match.games[0].outcome.termination == "score"


def test_engines_play_the_same_games_in_threads():
    def games(concurrency):
        engine = arimaa.Engine(nodes=40)
        return play_match(engine, Counting(), 6, seed=0, max_turns=8, concurrency=concurrency).games

    assert games(3) == games(None)
    before = threading.active_count()
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        play_match(arimaa.Engine(time=1000), RandomPlayer(), 6, concurrency=2)
    assert threading.active_count() == before


def test_a_tournament(tmp_path):
    players = {"<b>random": RandomPlayer(), "greedy": GreedyPlayer(), "search": SearchPlayer()}
    table = tournament(players, 6, seed=0, out=tmp_path / "t.pgn")
    assert list(table.ratings) == ["search", "greedy", "<b>random"]
    assert (table.anchor, table.ratings["greedy"], len(table.games)) == ("greedy", 0, 18)
    assert all(low <= table.ratings[name] <= high for name, (low, high) in table.intervals.items())
    assert "&lt;b&gt;random" in table._repr_html_()
    assert pickle.loads(pickle.dumps(table)) == table

    more = {"new": RandomPlayer(), **dict(reversed(players.items()))}
    gauntlet = tournament(more, 6, gauntlet="search", anchor="new", out=tmp_path / "t.pgn")
    assert [match.players[0] for match in gauntlet.matches] == ["search"] * 3
    assert (gauntlet.ratings["new"], len(list(read_games(tmp_path / "t.pgn")))) == (0, 24)
    with pytest.raises(KeyboardInterrupt) as caught:
        tournament({"a": RandomPlayer(), "b": RandomPlayer(), "c": Counting(0)}, 100)
    assert [len(match.games) for match in caught.value.tournament.matches] == [26, 0, 0]
    for given, options, reason in [
        ([*TWO], {}, "a dict from names"),
        ({"a": TWO[0]}, {}, "two players"),
        (players, {"anchor": "x"}, "anchor must be"),
        (players, {"gauntlet": "x"}, "gauntlet must be"),
        (players | {"x": None}, {}, "choose and close"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            tournament(given, **options)


def test_a_tournament_killed_at_twenty_random_moments(tmp_path):
    out, rng = tmp_path / "t.pgn", random.Random(0)
    line = ["tournament", "a=random", "b=random", "search:0", "--games", 500, "--out", out]
    line += ["--max-turns", 20]
    out.touch()
    for _ in range(20):
        before = out.read_bytes()
        process = subprocess.Popen([sys.executable, "-m", "arimaa", *map(str, line)])
        while out.stat().st_size < len(before) + 2000 and process.poll() is None:
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert out.read_bytes().startswith(before.rpartition(b"\n\n[MatchSeed")[0])
    assert command(*line).stdout.splitlines()[1].split()[:5] == [
        "1",
        "search:0",
        "+0",
        "anchor",
        "1000",
    ]
    games = list(read_games(out, errors="raise"))
    found = sorted(
        (*sorted([g.tags["White"], g.tags["Black"]]), int(g.tags["Round"])) for g in games
    )
    pairs = [("a", "b"), ("a", "search:0"), ("b", "search:0")]
    assert found == [(*pair, number) for pair in pairs for number in range(1, 501)]
    assert len({((int(game.tags["Round"]) - 1) // 2, game.moves[:2]) for game in games}) == 250


RECORDING = """
import os, sys, time, arimaa
log, board = open(f"{sys.argv[1]}/{os.getpid()}", "w", buffering=1), None
for line in sys.stdin:
    log.write(line)
    kind, _, rest = line.strip().partition(" ")
    if kind == "newgame": board = arimaa.Board()
    if kind == "makemove": board.play(rest)
    if kind == "go": time.sleep(float(sys.argv[2])); print("bestmove", board.legal_moves()[0])
    print({"aei": "aeiok", "isready": "readyok"}.get(kind, ""), flush=True)
"""


@pytest.mark.parametrize("concurrency", [None, 2])
def test_an_outside_engine_plays_one_game_at_a_time(tmp_path, concurrency):
    options = {"max_turns": 6, "time_control": "30s/1", "concurrency": concurrency}
    with arimaa.AEIPlayer([sys.executable, "-c", RECORDING, tmp_path, "0"]) as player:
        match = play_match(player, RandomPlayer(), 4, **options)
    logs = [text for file in tmp_path.iterdir() if (text := file.read_text()).startswith("aei")]
    assert {game.outcome.termination for game in match.games} == {"score"}
    assert len(logs) == (concurrency or 1)
    counts = ["".join(logs).count(f"\n{word}") for word in ("newgame", "go", "makemove")]
    assert counts == [4, 12, 2 * 6 + 2 * 7]
    assert all("setoption name tcmove value 30\n" in log for log in logs)
    # One copy of the engine may have played only silver.
    assert all("setoption name sreserve value 60\n" in log for log in logs)
    assert "".join(logs).count("setoption name greserve value 60\n") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_no_engine_outlives_us(tmp_path, name):
    (script := tmp_path / "engine.py").write_text(RECORDING)
    (logs := tmp_path / "logs").mkdir()
    line = ["match", f"aei:{sys.executable} {script} {logs} 200", "random", "--concurrency", "2"]
    process = subprocess.Popen([sys.executable, "-m", "arimaa", *line, "--move-time", "200"])
    while sum("\ngo" in file.read_text() for file in logs.iterdir()) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.Signals[name])
    process.wait(20)
    deadline = time.monotonic() + 20
    while any(map(is_running, os.listdir(logs))) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(map(is_running, os.listdir(logs)))


@pytest.mark.parametrize("concurrency", [1, 2])
def test_an_engine_that_never_shakes_hands_is_an_error(concurrency):
    failed = command(
        "match", f"aei:{sys.executable} -c pass", "random", "--concurrency", concurrency
    )
    assert failed.returncode == 1
    assert "does not speak AEI" in failed.stderr
    assert "Elo" not in failed.stdout


def test_an_engine_with_swapped_colours_is_told_its_own_reserve(tmp_path, monkeypatch):
    told, player = [], arimaa.AEIPlayer([sys.executable, "-c", RECORDING, tmp_path, "0"])
    board = position("Ed4 ed7", "s")
    monkeypatch.setattr(
        player, "_think", lambda b, given, _: (told.append(given), (b.legal_moves()[0], {}))[1]
    )
    with player, on_the_clock(player, board, Clock(TimeControl.parse("1s/9s"), (3, 7))):
        player.choose([board])
    assert (told[0]["greserve"], told[0]["sreserve"]) == (7, 3)


def test_resuming_under_a_name_that_is_not_unicode(tmp_path):
    options = {"games": 2, "max_turns": 1, "out": tmp_path / "a.pgn", "names": ("\udcff", "b")}
    first, again = (play_match(Counting(most), Counting(most), **options) for most in (None, 0))
    assert (first.wins, first.elo_interval) == (again.wins, again.elo_interval)
