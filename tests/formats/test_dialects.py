"""Endings, comments and puzzles as other programs write them."""

import copy
import io
import pickle

import pytest
from helpers import position, shared

from arimaa import Board, Game, ParseError, read_games

OPENING = str(Game.from_board(Board.standard()))
PIECES = "Rb5 Ed4 rg4 ee7 rh8"


def read(text):
    return list(read_games(io.StringIO(text), errors="raise"))


def test_a_file_joined_from_two_encodings():
    games = read_games(shared("records") / "two-encodings.pgn", errors="raise")
    assert [game.tags["White"] for game in games] == ["Дмитрий", "José"]


def test_the_files():
    names = ["end-word", "semicolon", "two-marks", "variation-result"]
    names = [*(f"{name}.pgn" for name in names), "one-setup.txt", "viewer-puzzle.txt"]
    files = [shared("records") / name for name in names]
    word, semicolon, marks, result, one, viewer = read_games(files, errors="raise")
    assert (len(word.moves), str(word.outcome)) == (3, "gold wins (time)")
    assert (len(semicolon.moves), semicolon.annotations[2].comment) == (4, "a quiet start")
    assert "Ha3n ?! $15 {Too early.}" in marks.pgn()
    (other,) = result.annotations[2].variations
    assert (len(result.moves), result.outcome) == (4, None)
    assert str(other.outcome) == "silver wins (time)"
    assert one.board(0) == position(PIECES, rabbits="")
    assert list(map(str, one.moves)) == ["Rb5n"]
    assert (viewer.board(), viewer.moves) == (position(PIECES, "s", rabbits=""), ())


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("2s timeout 1-0", "gold wins (time)"),
        ("2s\nForfeit\n1-0", "gold wins (forfeit)"),
        ("2s timeout {no forfeit}\n1-0", "gold wins (time)"),
        ("(2g Md2n 2s forfeit) 2s resigns 1-0", "gold wins (resignation)"),
        ("\n0-1 t", "silver wins (time)"),
        ("0-1 f {gone}", "silver wins (forfeit)"),
    ],
)
def test_endings(text, outcome):
    games = read(f"{OPENING}2g Ee2n {text}\n" * 2)
    assert [(len(game.moves), str(game.outcome)) for game in games] == [(3, outcome)] * 2


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ("\n0-1 t\n)", "silver wins (time)"),
        (" 0-1 t)", "silver wins (time)"),
        (" 1-0\n)", "gold wins (unknown)"),
        ("\n1-0 r )", "gold wins (resignation)"),
        ("\n0-1 t {slow}\n)", "silver wins (time)"),
        ("\n2s timeout\n1-0)", "gold wins (time)"),
        (" *)", "None"),
    ],
)
def test_a_variations_result_is_its_own(ending, outcome):
    first, second = read(f"{OPENING}2g Ee2n (2g Md2n{ending}\n2s ed7s\n*\n" * 2)
    for game in (
        second,
        Game.parse(first.pgn()),
        copy.copy(first),
        pickle.loads(pickle.dumps(first)),
    ):
        assert (len(game.moves), game.outcome) == (4, None)
        assert str(game.annotations[2].variations[0].outcome) == outcome


def test_semicolons():
    text = f'; by hand\n[Event "a; b"] ; club\n{OPENING}2g Ee2n; not Md2n {{ 1-0\n; or (\n'
    (game,) = read(text + "2s ed7s {c; d}\n1-0 ; at last")
    assert (game.tags, game.comment) == ({"Event": "a; b", "Result": "1-0"}, "by hand")
    comments = [note.comment for note in game.annotations[2:]]
    assert comments == ["not Md2n { 1-0 or (", "c; d at last"]
    assert read(f"Round 1; board 2\n;;;\n{OPENING};;;\n") == [Game.parse(OPENING)]


@pytest.mark.parametrize("set_ups", ["1w %s 1b pass", "1w %s 1b", "1w %s", "1g pass 1s %s"])
@pytest.mark.parametrize("pieces", [PIECES, "Ra1 Ed2 rh8"])
@pytest.mark.parametrize(("then", "side"), [("", "g"), (" 2w pass 2b", "s")])
def test_a_position_in_one_set_up(set_ups, pieces, then, side):
    assert Game.parse(set_ups % pieces + then).board() == position(pieces, side, rabbits="")


@pytest.mark.parametrize("separator", ["\n&", "&"])
def test_the_viewers_variables(separator):
    fields = [f"movelist=1w {PIECES}%0d1b pass%0D2w Rb5n%0d2b ", "wplayer=Zo%C3%AB"]
    text = separator.join(["mode=selfPlay", *fields, "chat=Stop & think:\n1+1=2%13\n\n"])
    for game in (games := read(text + "--END--\n" + text)):
        assert (game.board(0), len(game.moves)) == (position(PIECES, rabbits=""), 1)
        assert game.tags["wplayer"] == "Zoë"
        assert game.tags["chat"].startswith("Stop & think:\n1+1=2")
    assert len(games) == 2


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (OPENING + "2g Ee2n (2g Md2n 0-1 2s ed7s)", "goes on after its result"),
        (OPENING + "2g timeout 2s ed7s", "after the end of the game"),
        ("1g Rb5 Ed4 1s pass", "b5"),
    ],
)
def test_slips(text, reason):
    with pytest.raises(ParseError, match=reason):
        Game.parse(text)
