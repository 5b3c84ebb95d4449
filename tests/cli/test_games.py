"""`arimaa games`, and `arimaa info` on recorded games."""

import pytest
from helpers import command, played, shared

import arimaa
from arimaa import Board, Game
from arimaa._cli.main import main

GAMES = [
    Game.from_board(played(Board.standard(), *moves), {"White": gold, "Result": result})
    for gold, result, *moves in [
        ("Ann", "1-0", "Ee2n Ee3n", "ed7s"),
        ("Bo\x1b[2J", "0-1", "Hb2n"),
        ("Ann", "1-0", "Ee2n Ee3n"),
    ]
]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "all.pgn").write_text("\n".join(game.pgn() for game in GAMES))
    (tmp_path / "one.txt").write_text(str(GAMES[0]))
    (tmp_path / "board.txt").write_text(str(Board.standard().mirrored()))

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        said = capsys.readouterr()
        return said.err if status else [" ".join(line.split()) for line in said.out.splitlines()]

    return run


def test_games_and_moves(run):
    assert run("games", "all.pgn", "--player", "ann", "--pieces", "Ed4 ee6") == [
        "1 game of ann with Ed4 ee6",
        "at gold result plies",
        "mirrored 3g Ann gold wins (unknown) 4",
    ]
    assert run("games", "all.pgn", "--position", "board.txt", "--moves")[1:] == [
        "move games wins losses score",
        "Ed2n Ed3n 2 2 0 100%",
        "Hg2n 1 0 1 0%",
    ]
    assert run("games", "all.pgn", "--moves")[2] == "DHCMECHD RRRRRRRR 3 2 1 67%"
    assert run("games", "all.pgn", "--position", "one.txt")[0] == "1 game with this position"
    lines = run("games", "all.pgn", "--position", "one.txt", "--ply", "2s", "--limit", 1)
    assert (lines[0], lines[-1]) == ("2 games with this position", "and 1 more")


@pytest.mark.parametrize("name", ["a.pgn", "a.txt", "a.parquet"])
def test_the_games_found_are_written(run, name):
    assert run("games", "all.pgn", "--player", "Ann", "--out", name) == [f"{name} holds 2 games"]
    assert "holds" in run("games", "one.txt", "--out", name, status=1)
    assert [game.moves for game, _ in arimaa.Explorer(name).games()] == [
        game.moves for game in GAMES[::2]
    ]
    run("games", "all.pgn", "--out", name, "--overwrite")
    assert run("info", name)[0] == "games 3"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--pieces", "Eb9"], "Eb9"),
        (["--pieces", "Eb3", "--moves"], "are for games"),
        (["--position", "all.pgn"], "all.pgn has 3"),
        (["--position", "one.txt", "--ply", "9g"], "no position 9g"),
        (["--position", "board.txt", "--ply", "2g"], "needs a game"),
        (["--limit", "-1"], "--limit"),
        (["--out", "a.html"], r"not a .html file"),
        ([], "nowhere"),
    ],
)
def test_a_mistake_is_named_before_the_games_are_read(run, arguments, words):
    assert words in run("games", "nowhere", *arguments, status=1)


def test_info(run, tmp_path):
    assert run("info", "all.pgn") == [
        "games 3",
        "results gold 2 (66.7%), silver 1 (33.3%)",
        "endings unknown 3 (100.0%)",
        "lengths min 3, median 3, mean 3.3, max 4 plies",
        r"players 2; most games: Ann (2), Bo\x1b[2J (1)",
    ]
    arimaa.Dataset.from_games(GAMES, "data")
    assert run("info", "data")[3:] == run("info", "all.pgn")[1:4]
    assert run("info", "data", "all.pgn")[0] == "games 6"
    (tmp_path / "empty").mkdir()
    assert run("info", "empty") == ["games 0", "rows 0", "shards 0"]
    assert "games    3" in command("info", "/dev/stdin", input=GAMES[0].pgn() * 3).stdout


def test_info_counts_what_does_not_replay(run):
    assert run("info", shared("archives"))[:2] == ["games 159", "skipped 3"]
