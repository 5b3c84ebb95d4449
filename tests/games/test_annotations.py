"""Comments, marks and variations, and the forms in which other programs save games."""

import copy
import io
import pickle
import random
import re

import pytest
from helpers import everything, played, position, random_board, shared
from hypothesis import given, settings
from hypothesis import strategies as st
from in_process import command

import arimaa
from arimaa import Board, Dataset, Game, ParseError, read_games
from arimaa._games.game import whole_turns
from arimaa._reviews.annotating import remove_engine_notes

OPENING = str(Game.from_board(Board.standard()))
# What a reader could take for something else.
TRAPS = [
    "}",
    "{",
    "\\",
    "\\n",
    "\n",
    "\n\n",
    '"',
    "#",
    "(",
    ")",
    "[",
    "]",
    "1-0",
    "*",
    " ",
    "-=+=-",
    ";",
]
TRAPS += ["1g Ra1", "Event: x", '[Event "x"]', "a, movelist, b", "moves=1g ", "[%emt 0:00:07]"]
TRAPS += ["\n\n1g Ra1", "\n\n 1g Ra1", '\n \n[Event "x"]']
TRAPS += ["Position", "g [", "\x0c", "\ufeff", "\u2028", "takeback", "id\tmovelist"]
LETTERS = st.characters(exclude_categories=["Cs"], exclude_characters="\r\0")
TEXT = st.lists(st.sampled_from(TRAPS) | st.text(LETTERS, max_size=3), max_size=5).map("".join)
MARKS = st.sampled_from(["", "", "!", "?", "!!", "??", "!?", "?!", "$14", "?! $15"])


def going_on(board, plies, rng):
    end = board.ply + plies
    while board.ply < end and not board.outcome():
        board.step(rng.choice(board.legal_actions()))
    return Game.from_board(board)


@st.composite
def games(draw, board=None, depth=0):
    board = board or draw(st.sampled_from([Board(), position("Ed4 ed7 rc4", "s")])).copy()
    first, rng = board.ply, random.Random(draw(st.integers(0, 99)))
    game = going_on(board, draw(st.integers(depth > 0, 4)), rng)
    game.comment = draw(TEXT).strip()
    for ply in range(first, len(game.moves)):
        note = game.annotations[ply]
        note.comment, note.mark = draw(TEXT).strip(), draw(MARKS)
        for _ in range(draw(st.sampled_from([0, 0, 1, 2])) * (depth < 2)):
            continues = ply + 1 == len(game.moves) and not game.outcome and draw(st.booleans())
            note.variations.append(draw(games(game.board(ply + continues), depth + 1)))
    return game


def tree(game):
    notes = ((n.comment, n.mark, list(map(tree, n.variations))) for n in game.annotations)
    return game.moves, game.comment, list(notes)


@settings(max_examples=30)
@given(games(), games())
def test_annotated_games_round_trip(first, second):
    both = [game for game in (first, second) if game.moves]
    for game in (first, second):
        for again in (Game.parse(str(game)), pickle.loads(pickle.dumps(game))):
            assert (tree(again), again) == (tree(game), game)
    for write in (str, Game.pgn):
        file = io.BytesIO("\n".join(map(write, both)).encode())
        assert list(map(tree, read_games(file, errors="raise"))) == list(map(tree, both))
    assert list(map(tree, Dataset.from_games(both).games())) == list(map(tree, both))


@settings(max_examples=100)
@given(
    st.dictionaries(st.sampled_from(["Event", "Position", "annotated", "movelist", "a_b"]), TEXT),
    st.sampled_from([Board(), Board.standard(), position("Ed4"), played(position("Ed4"), "Ed4n")]),
)
def test_any_tags_read_back(tags, board):
    game = Game.from_board(board, tags)
    for text, added in [(str(game), {}), (game.pgn(), {"Result": "*"})]:
        found = [
            (again.tags, again.board()) for again in read_games(io.StringIO(text), errors="raise")
        ]
        assert found == [(tags | added, board)] * bool(text)
    if game.moves:
        game.annotations[0].mark = "!"
        assert next(Dataset.from_games(game).games()) == game


def test_many_tags_read_back():
    game = Game.from_board(Board.standard(), {f"tag{number}": "x" for number in range(2000)})
    assert list(read_games(io.StringIO(str(game)))) == [game]


def test_the_written_form():
    game = Game.parse(f"{OPENING}2g Ee2n 2s ed7s")
    plain = str(game)
    assert (any(game.annotations), str(game), len(game.annotations)) == (False, plain, 4)
    note = game.annotations[2]
    game.comment, note.mark, note.comment, note.value = "A lesson", "?!", "a } and a \\", -0.25
    note.variations.append(Game.parse(f"{OPENING}2g Md2n"))
    game.annotations[3].variations.append(Game.parse(f"{plain}3g Ee3n"))
    assert str(game) == (
        f"{{A lesson}}\n{OPENING}2g Ee2n ?! {{a \\}} and a \\\\ [%value -0.250]}}\n(\n2g Md2n\n)\n"
        "2s ed7s\n(\n3g Ee3n\n)\n"
    )
    assert copy.deepcopy(game).annotations[2].value == -0.25
    assert game != Game.parse(plain)


def test_looser_forms():
    text = (
        f"{OPENING}2g Ee2n!! {{ one }} {{two}} (2g Md2n? (2w Da2n) 2b ed7s)\n\n2s ed7s {{gone}}\n"
    )
    game = Game.parse(text + '3g takeback\n2s me7s $2\n"an old\ncomment"\n3g resigns {sad}')
    assert [(note.comment, note.mark) for note in game.annotations[2:]] == [
        ("one two", "!!"),
        ("an old\ncomment sad", "$2"),
    ]
    (other,) = game.annotations[2].variations
    assert str(other.annotations[2].variations[0].moves[2]) == "Da2n"
    renumbered = Game.parse(f"Position: {position('Ed4').short()}\n7g Ed4n [7g Ed4s 7s rh8s]")
    assert len(renumbered.annotations[0].variations[0].moves) == 2
    assert Game.parse(f'The "final {{round\n{OPENING}') == Game.parse(OPENING)


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("2g Ee2n {open\n\n2s ed7s", "line 3: a comment that begins on this line does not end"),
        ("2g Ee2n\n(\n2g Md2n", "line 4: this variation does not end"),
        ("2g Ee2n\n)", "line 4: .* closes no variation"),
        ("2g Ee2n (2g Md2n]", "closes no variation"),
        ("2g Ee2n (2s ed7s) 2s me7s", "a variation of 2g must begin with that move's label"),
        ("2g Ee2n {a\nb}\n(\n2g Ra1s\n)", "line 5: in a variation, move 2g Ra1s"),
        ("2g Ee2n {a\nb}\n2s ra8n", "line 5: move 2s"),
        ("2g Ee2n (2g)", "needs a move"),
        ("2g Ee2n" + " (2g Md2n" * 33 + ")" * 33, "nested 32 deep"),
    ],
)
def test_bad_annotations(moves, reason):
    with pytest.raises(ParseError, match=reason):
        Game.parse(OPENING + moves)


def test_limits_and_wrong_edits(monkeypatch):
    deepest = Game.parse(OPENING + "2g Ee2n" + " (2g Md2n" * 32 + ")" * 32)
    assert pickle.loads(pickle.dumps(deepest)) == deepest
    game = Game.parse(OPENING + "2g Ee2n")
    for variation, reason in [
        (game, "nested"),
        (Game.parse(OPENING), "then more"),
        ("2g", "a Game"),
    ]:
        game.annotations[2].variations = [variation]
        with pytest.raises((TypeError, ValueError), match=reason):
            str(game)
    for name, value in [("mark", "good"), ("comment", None), ("value", 2)]:
        with pytest.raises((TypeError, ValueError), match=name):
            setattr(game.annotations[0], name, value)
    monkeypatch.setattr("arimaa._formats.branches.MAX_PLIES", 29)
    with pytest.raises(ValueError, match="too many moves"):
        pickle.dumps(deepest)
    with pytest.raises(ParseError, match="29 plies in all"):
        Game.parse(OPENING + "2g Ee2n" + " (2g Md2n)" * 10)


def record(name):
    (game,) = read_games(shared("records") / name, errors="raise")
    return game


@pytest.mark.filterwarnings("error")
def test_games_that_other_programs_saved():
    for name, mark, comment in [
        ("annotated.pgn", "!?", "Takes the centre. [%emt 0:00:07]"),
        ("quotes-brackets.txt", "", "takes the centre"),
    ]:
        note = (game := record(name)).annotations[2]
        assert (len(game.moves), note.mark, note.comment) == (4, mark, comment)
        assert [str(other.moves[2]) for other in note.variations] == ["Ha2n"]
    assert record("annotated.pgn").outcome.winner == arimaa.Color.GOLD
    game = record("long-tag.txt")
    assert (len(game.moves), game.tags["Event"]) == (4, "Practice")
    assert game.tags["Chat"] == "good luck\n2g was a slip"
    game = record("composed.txt")
    assert game.board(0) == position("Rb5 Dc4 rg6 ch4", "s", rabbits="")
    assert list(map(str, game.moves)) == ["rg6s"]
    game = record("gamestate.txt")
    assert (len(game.moves), game.outcome, "one" in game._repr_html_()) == (4, None, True)
    assert len(record("title-with-comma.txt").moves) == 9
    game = record("lost-by-illegal-move.pgn")
    assert (len(game.moves), str(game.outcome)) == (6, "silver wins (illegal move)")
    assert game.tags["IllegalMove"] == "4g Ed5n"


def test_positions_and_imports_that_other_programs_saved(tmp_path):
    folder = shared("records")
    for name, side in [("setposition.txt", "s"), ("star-traps.txt", "g")]:
        assert Board.parse((folder / name).read_text()) == position("ra8 Ed5 Rh1", side, rabbits="")
        assert "to move" in command("analyse", folder / name, "--nodes", 9).stdout
    rated = command("import", folder / "side-ratings.pgn", "--min-rating", 2000, "--out", tmp_path)
    assert "imported 1 games" in rated.stdout
    with pytest.warns(UserWarning, match=r"do not show that silver wins \(score\)"):
        assert not everything(
            Dataset.from_games(record("score-against-tag.pgn"))
        ).value_weight.any()
    start = "--start", folder / "first-position-mistyped.txt"
    refused = command("self-play", "--games", 1, "--out", tmp_path, *start)
    assert "line 1: this line holds no position" in refused.stderr


def test_slips_are_not_taken_for_those_forms():
    with pytest.raises(ParseError, match="not on a3"):
        Game.parse(OPENING.replace("Ra1", "Ra3"))
    lost = '[ResultCode "i"]\n[Result "%s"]\n' + OPENING
    for text in (lost % "1-0" + "2g Ra1s", lost % "0-1" + "2g Ra1s 2s ed7s 3g Ee2n"):
        with pytest.raises(ParseError, match="Ra1s"):
            Game.parse(text)


@pytest.mark.parametrize(
    "tags",
    [
        "Gold=a Silver=b GoldRating=2100 SilverRating=2200 GoldType=human SilverType=program",
        "White=a Black=b WhiteElo=2100 BlackElo=2200 WhiteType=Human BlackType=bot",
        "wusername=a busername=b wrating=2100 brating=2200 wtype=h btype=b",
    ],
)
def test_every_spelling_of_the_players(tmp_path, tags):
    game = Game.from_board(Board.standard(), dict(tag.split("=") for tag in tags.split()))
    assert all(text in game._repr_html_() for text in ("Gold", "a (2100)", "Silver", "b (2200)"))
    (tmp_path / "game").write_text(str(game))
    filters = "--min-rating", 2100, "--players", "mixed", "--out", tmp_path / "out"
    assert "imported 1 games" in command("import", tmp_path / "game", *filters).stdout


def test_the_engine_finds_the_mistake(tmp_path):
    board = position("Rb5 Ed1 ee8 md7 ch7 dg7 hf7 rf8 re7", rabbits="Rh1 rh8")
    game = Game.from_board(played(board, "Ed1n", "rh8w", "Rb5n Rb6n Rb7n"), {"Event": "x"})
    game.annotations[0].comment, before = "mine", copy.copy(game)
    found = arimaa.Engine().annotate(game, nodes=2000)
    assert (game.annotations[1:], found.moves, found.tags["Event"]) == (
        before.annotations[1:],
        game.moves,
        "x",
    )
    assert [(note.mark, note.value) for note in found.annotations[1:]] == [("??", 1), ("", 1)]
    assert found.annotations[0].comment.startswith("mine\nMisses a goal: Rb5n Rb6n Rb7n. [%value")
    goal, defence = (note.variations[0] for note in found.annotations[:2])
    assert goal.outcome.termination == "goal"
    assert defence.board(2).goal_move() is None
    again = arimaa.Engine().annotate(found, nodes=2000)
    assert again.annotations == found.annotations

    others = [Game.from_board(whole_turns(random_board(seed, 60))) for seed in (0, 5)]
    (tmp_path / "games").write_text("".join(each.pgn() for each in (game, *others)))
    command("analyse", tmp_path / "games", "--nodes", 2000, "--out", tmp_path / "out")
    written = list(read_games(tmp_path / "out", errors="raise"))
    assert [each.moves for each in written] == [each.moves for each in (game, *others)]
    assert tree(written[0]) == tree(found)
    assert "Allows a goal: " in command("analyse", tmp_path / "games", "--nodes", 500).stdout
    assert "not positions" in command("analyse", board.short(), "--out", tmp_path / "out").stderr


FOUR = OPENING + "2g Ee2n\n2s ed7s\n"


@pytest.mark.parametrize(
    ("text", "games", "skipped"),
    [
        (f'{FOUR}{{oops\n*\n\n[Event "b"]\n{FOUR}*\n\n{FOUR}{{fine}}\n', 2, 1),
        (f"{{Round 1\n{FOUR}\n{FOUR}", 2, 0),
        (f"{FOUR}(\n2s me7s\n\n{FOUR}\n{FOUR}", 2, 1),
        (f"Event: -=+=- Cup\n{FOUR}\nEvent: b\n{FOUR}", 2, 0),
        (f"{FOUR}\nWhat a move, Ee2n!\n\n{FOUR}\n(?)\n\n{FOUR}\n!!!\n{FOUR}", 4, 0),
        (f"(1g is gold)\n{FOUR}", 1, 0),
        (f"moves=\n{FOUR}", 1, 0),
        (f"BZh1: x\n{FOUR}", 1, 0),
        ("Position: none\n\n" + "{\n" * 50_000 + FOUR, 1, 0),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore:skipped")
def test_a_stray_sign_costs_no_other_game(text, games, skipped):
    reader = read_games(io.BytesIO(text.encode()))
    found = list(reader)
    assert (len(found), reader.skipped) == (games, skipped)
    assert {(len(game.moves), game.annotations[3].mark) for game in found} == {(4, "")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{{A}}\n{FOUR}{{B}}\n{FOUR}", [("A", ""), ("B", "")]),
        (f"{FOUR}{{A}}\n\n{FOUR}", [("", "A"), ("", "")]),
        (f'{FOUR}1-0\n{{A}}\n\n[Event "b"]\n{FOUR}', [("", "A"), ("", "")]),
        (f"{FOUR}\n{{A}}\n\nEvent: b\n{FOUR}", [("", "A"), ("", "")]),
        (f"{FOUR}1-0 {{A}}\n{FOUR[:-1]} 0-1 {{B}}", [("", "A"), ("", "B")]),
    ],
    ids=range(5),
)
def test_whose_comment_it_is(text, expected):
    games = list(read_games(io.StringIO(text), errors="raise"))
    assert [(game.comment, game.annotations[3].comment) for game in games] == expected
    assert [game.tags["Result"] for game in games if game.outcome] == re.findall("1-0|0-1", text)


def test_a_new_comment_keeps_the_value():
    note = Game.parse(FOUR + "{old [%emt 0:00:07] [%value 0.25]}").annotations[3]
    note.comment = "new"
    assert (note.comment, note.value) == ("new [%value 0.25]", 0.25)
    note.comment = "[%value -0.5] own"
    assert (note.comment, note.value) == ("[%value -0.5] own", -0.5)
    note.comment, note.value = "", None
    assert (note.comment, note.value) == ("", None)


def test_a_notes_text_has_no_commands():
    note = Game.parse(FOUR + "{[%clk 0:10] Too [%emt 0:07] slow [sic]. [%value 0.25]}").annotations[
        3
    ]
    assert (note.text, note.value) == ("Too slow [sic].", 0.25)


def test_a_value_that_was_kept_is_still_the_engines():
    game = Game.from_board(played(position("Rb5 ee8"), "Rb5w", "rh8w"))
    review = arimaa.Engine(nodes=100).annotate(game)
    review.annotations[1].comment = "mine"
    assert review.annotations[1].value is not None
    remove_engine_notes(review, range(2))
    assert review.annotations[1].comment == "mine"


def test_a_note_on_a_shared_move_is_refused_unless_the_game_has_it():
    game = Game.parse(FOUR + "(2s me7s)")
    game.annotations[3].variations[0].annotations[2].comment = "mine"
    for save in (str, Game.pgn, Game.html, pickle.dumps, copy.copy, Dataset.from_games):
        with pytest.raises(ValueError, match="at ply 3 has a note at ply 2"):
            save(game)
    game.annotations[2].comment = "mine"
    assert Game.parse(str(game)).annotations[2].comment == "mine"
