"""Game, and recorded games as training rows."""

import pickle

import pytest
from helpers import everything, played, position, random_board, shared, table, texts
from hypothesis import given, settings
from hypothesis import strategies as st

from arimaa import Board, Color, Dataset, Game, Outcome, ParseError, Termination, read_games

GOLD, SILVER = Color
OPENING = str(Game.from_board(Board.standard()))
BY_RULES = ("goal", "elimination", "immobilization")


def whole_turns(seed):
    board = random_board(seed)
    if board.steps_so_far:
        board.undo()
    return board


def rewrites_the_same(game):
    for write in (str, Game.pgn):
        again = Game.parse(write(game))
        assert write(again) == write(game)
        assert (again.moves, again.outcome, again.board()) == (
            game.moves,
            game.outcome,
            game.board(),
        )
    assert Game.parse(str(game)) == pickle.loads(pickle.dumps(game)) == game


def test_the_archives():
    recent = list(read_games(shared("archives/allgames202602.txt"), errors="raise"))
    assert (len(recent), sum(len(game.moves) for game in recent)) == (98, 7054)
    with pytest.warns(UserWarning, match="skipped") as warned:
        old = list(reader := read_games(shared("archives/allgames2002.txt")))
    assert (len(old), reader.skipped) == (61, 3)
    assert [str(warning.message).partition("allgames2002.txt, ")[2] for warning in warned] == [
        "line 18: game 55: move 22g rg4n Cg3n rg5n Cg4n: the cat on g3 is frozen by the dog on h3",
        "line 34: game 32: move 15g rd4n De4w rd5n Dd4n: "
        "the dog on d4 is frozen by the horse on c4",
        "line 48: game 46: move 22g Hb3s Hb2s rc1n Hb1e: the game is over: silver won by goal",
    ]
    for game in recent + old:
        assert game.outcome.winner == "wb".index(game.tags["result"])
        if game.outcome.termination in BY_RULES:
            assert game.board().outcome() == game.outcome
        rewrites_the_same(game)
    endings = {game.tags["termination"]: game.outcome.termination for game in recent + old}
    assert list(map(endings.get, "gemtri")) == [*BY_RULES, "time", "resignation", "illegal_move"]


def test_the_move_lists():
    files = sorted(shared("movelists").glob("[0-9]*.txt"))
    games = {int(file.stem): next(read_games(file, errors="raise")) for file in files}
    counts = "28 9 76 75 129 77 65 73 137 128 122 71 61 106 154 109 78 82 134 92 17"
    assert [len(game.moves) for game in games.values()] == list(map(int, counts.split()))
    for row in table("movelists/expected-positions.tsv"):
        number, side = int(row["before_move"][:-1]), row["before_move"][-1]
        board = games[int(row["game"])].board(2 * number - 2 + (side == "s"))
        squares = "".join(" " * int(c) if c.isdigit() else c for c in row["fen_rank8_first"])
        assert board.short() == f"{side} [{squares.replace('/', '')}]"
    for game in games.values():
        rewrites_the_same(game)
    assert texts(Dataset.from_games(games.values())) == sorted(map(str, games.values()))
    for game in read_games(shared("movelists/roundrobin.pgn"), errors="raise"):
        assert game.outcome == game.board().outcome() is not None
        assert len(game.moves) == int(game.tags["PlyCount"])


def test_the_diagrams():
    for row in table("diagrams/expected.tsv"):
        text = shared(f"diagrams/{row['file']}").read_bytes().decode()
        if row["position"] == "refuse":
            with pytest.raises(ParseError, match=r"line 8: .* between two files"):
                Board.parse(text)
        else:
            assert Board.parse(text).short() == row["position"]


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.dictionaries(st.from_regex(r"[a-k]\w{0,5}", fullmatch=True), st.text()),
)
def test_games_round_trip_with_any_tags(seed, tags):
    board = whole_turns(seed)
    game = Game.from_board(board, tags)
    assert (game.board(), game.board().moves, game.board(0)) == (board, board.moves, Board())
    rewrites_the_same(game)


@pytest.mark.parametrize("termination", Termination)
@pytest.mark.parametrize("winner", [GOLD, SILVER, None])
def test_any_outcome_round_trips(winner, termination):
    outcome = Outcome(winner, termination)
    game = Game.from_board(played(position("Ed4", "s"), "rh8s"), outcome=outcome)
    assert (game.outcome, game.board(0)) == (outcome, position("Ed4", "s"))
    rewrites_the_same(game)


def test_boards_keep_their_history():
    shuffled = played(Board.standard(), "Ee2n", "ed7s", "Ee3s", "ed6n", "Ee2n", "ed7s", "Ee3s")
    game = Game.parse(str(Game.from_board(shuffled)))
    assert "ed6n" not in game.board().legal_moves()
    assert game.board(2) == game.board(-8) == Board.standard()
    with pytest.raises(IndexError):
        game.board(10)
    shuffled.step(8)
    with pytest.raises(ValueError, match="whole turns"):
        Game.from_board(shuffled)


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("2w Ee2n\n2b", ["Ee2n"]),
        ("2g Ee2n\n Ee3n\n2s d7s pass", ["Ee2n Ee3n", "ed7s"]),
        ("2g\n Ee2n # a comment: 1-0\n", ["Ee2n"]),
        ("2g Ee2n\n2s takeback\n2g Md2n", ["Md2n"]),
        ("2G. Ee2N 2S. ed7S", ["Ee2n", "ed7s"]),
        ("2g Cc2n\\n2s", ["Cc2n Cc3x"]),
        ("2g takeback\n1s takeback\n" + OPENING, []),
    ],
)
def test_move_list_quirks(text, moves):
    assert list(map(str, Game.parse(OPENING + text).moves[2:])) == moves


@pytest.mark.parametrize("word", ["resign", "resigns", "lost"])
def test_a_resignation_names_no_loser(word):
    assert Game.parse(f"{OPENING}2g {word}").outcome == Outcome(None, Termination.RESIGNATION)
    assert Game.parse(f"Result: b\n{OPENING}2s {word}").outcome.winner == SILVER


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Event: x\n\n" + OPENING + "2g Ra1n", "line 5: move 2g Ra1n: a2 is occupied"),
        (OPENING + "2s ed7s", "line 3: move 2s ed7s: it is gold's turn"),
        (OPENING + "2g ee2n", "is a gold elephant, not a silver elephant"),
        (OPENING + "2g Ee2n oops", 'line 3: move 2g: "oops" is not a step'),
        (OPENING + "2g resigns\n2s ed7s", "after the end of the game"),
        ("1g takeback", "no move to take back"),
        ("Ee2n", "where a move's label"),
        (OPENING * 2, "line 3: a second game"),
        ('[Result "1-0"]\n' + OPENING + "0-1", "the Result tag says 1-0"),
        ("Dear reader", "found no moves"),
    ],
)
def test_bad_games(text, reason):
    with pytest.raises(ParseError, match=reason):
        Game.parse(text)


def test_old_games_go_on_past_todays_ending():
    start = Game.from_board(position("Rc2 Ea1 rh4", rabbits=""))
    text = f"result: w\ntermination: t\n{start}2g Rc2n Rc3x\n2s rh4s\n3g Ea1n\n"
    for date in ("", "startts: 1100000000\n", '[Date "2008.06.30"]\n'):
        game = Game.parse(date + text)
        assert game.outcome == Outcome(GOLD, Termination.TIME)
        assert set(game.board().pieces()) == {"a2", "h3"}
        for board in (game.board(1), game.board(), pickle.loads(pickle.dumps(game.board()))):
            assert (board.outcome(), board.legal_actions()) == (Outcome(SILVER, "elimination"), [])
    data = Dataset.from_games([game])
    rows = everything(data)
    assert (rows.value.tolist(), rows.value_weight.tolist()) == ([-1, -1], [1, 1])
    assert list(data.games()) == [game]
    with pytest.raises(ParseError, match="the game is over: silver won by elimination"):
        Game.parse("startts: 1300000000\n" + text)
    with pytest.raises(ParseError, match="the game is over: silver won by goal"):
        Game.parse(text + "3s rh3s rh2s\n4g Ea2n")


def test_an_old_third_repetition_was_played_and_lost():
    text = OPENING + "2g Ee2n 2s ed7s 3g Ee3s 3s ed6n 4g Ee2n 4s ed7s 5g Ee3s 5s ed6n"
    game = Game.parse(text)
    assert game.outcome == game.board().outcome() == Outcome(GOLD, Termination.REPETITION)
    assert everything(Dataset.from_games([game])).ply.max() == 8
    with pytest.raises(ParseError, match="third repetition"):
        Game.parse("Date: 2020-01-01\n" + text)


@pytest.mark.parametrize("missing", [" Md2", " me7"])
def test_a_handicap(missing):
    game = Game.parse(OPENING.replace(missing, "") + "2g Ee2n\n2s ed7s")
    assert [len(game.board(ply).pieces()) for ply in (0, 1, 2)] == [0, 15 + (missing == " me7"), 31]
    assert Board.parse(str(game.board(1))) == game.board(1)
    data = Dataset.from_games([game])
    assert (everything(data).ply.tolist(), list(data.games())) == ([2, 2, 3, 3], [game])
    rewrites_the_same(game)


@pytest.mark.parametrize(
    "tags",
    [
        '[Termination "time forfeit"]',
        "termination: Timeout",
        '[Termination "normal"]\n[ResultCode "t"]',
    ],
)
def test_other_words_for_a_loss_on_time(tags):
    assert Game.parse(f"{tags}\n{OPENING}1-0").outcome == Outcome(GOLD, Termination.TIME)
