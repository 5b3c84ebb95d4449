import pickle
import random
import signal
import time

import pytest
from in_process import command, forked
from stand_ins import Counting

from arimaa import (
    GreedyPlayer,
    RandomPlayer,
    SearchPlayer,
    read_games,
    tournament,
)

TWO = RandomPlayer(), RandomPlayer()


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
        (players | {"x": None}, {}, "a play or a choose"),
    ]:
        with pytest.raises((TypeError, ValueError), match=reason):
            tournament(given, **options)


def test_a_tournament_killed_at_twenty_random_moments(tmp_path):
    out, rng = tmp_path / "t.pgn", random.Random(0)
    line = ["tournament", "a=random", "b=random", "search:0", "--games", 500, "--out", out]
    line += ["--max-turns", 8]
    out.touch()
    for _ in range(20):
        before = out.read_bytes()
        process = forked(lambda: command(*line).returncode)
        while out.stat().st_size < len(before) + 2000 and process.is_alive():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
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
