"""`arimaa games`, and `arimaa info` on recorded games."""

import os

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
    assert run("games", "all.pgn", "--position", GAMES[1].board().short())[0].startswith("1 game")
    lines = run("games", "all.pgn", "--position", "one.txt", "--ply", "2s", "--limit", 1)
    assert (lines[0], lines[-1]) == ("2 games with this position", "and 1 more")


@pytest.mark.parametrize("name", ["a.pgn", "a.txt", "a.parquet"])
def test_the_games_found_are_written(run, name):
    (said,) = run("games", "all.pgn", "--player", "Ann", "--out", name)
    assert said.startswith(f"{name} holds 2 games")
    assert "holds" in run("games", "one.txt", "--out", name, status=1)
    assert [game.moves for game, _ in arimaa.Explorer(name).games()] == [
        game.moves for game in GAMES[::2]
    ]
    run("games", "all.pgn", "--out", name, "--overwrite")
    assert run("info", name)[0] == "games 3"


def test_text_keeps_an_archives_logs_and_a_saved_explorer_says_that_it_does_not(run, monkeypatch):
    monkeypatch.setattr("arimaa._cli.games._BATCH_GAMES", 7)
    archive = shared("archives") / "allgames202602.txt"
    logged = [game for game in arimaa.read_games(archive) if "bot_8" in (game.gold, game.silver)]
    assert all(game.tags["events"] for game in logged)
    assert run("games", archive, "--player", "bot_8", "--out", "a.txt") == ["a.txt holds 11 games"]
    assert list(arimaa.read_games("a.txt")) == logged
    assert "without an archive's `events`" in run("games", "a.txt", "--out", "a.parquet")[0]
    assert run("games", "a.parquet", "all.pgn", "--out", "b.pgn") == ["b.pgn holds 14 games"]


def test_text_is_not_written_into_its_own_input(run):
    for source in ("all.pgn", "."):
        arguments = "games", source, "--player", "Ann", "--out", "all.pgn", "--overwrite"
        assert "part of the input" in run(*arguments, status=1)


@pytest.mark.parametrize("name", ["info", "games"])
def test_the_folder_above_a_dataset_gets_one_hint(run, tmp_path, name):
    arimaa.Dataset.from_games(GAMES, "run/games")
    (tmp_path / "run" / "state.json").write_text("{}")
    (said,) = run(name, "run", status=1).splitlines()
    assert said.endswith(f"name {os.path.join('run', 'games')}")


def test_an_error_has_no_escape_codes(run):
    assert r"\x1b[2J" in run("games", "all.pgn", "--out", "\x1b[2J/a.pgn", status=1)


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
    arimaa.Explorer(GAMES).save("empty/saved.parquet")
    assert run("info", "empty") == ["games 0", "skipped 1"]
    assert "games    3" in command("info", "/dev/stdin", input=GAMES[0].pgn() * 3).stdout


def test_info_counts_what_does_not_replay(run):
    assert run("info", shared("archives"))[:2] == ["games 159", "skipped 3"]
