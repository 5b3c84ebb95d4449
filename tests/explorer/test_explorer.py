"""The explorer, held against a plain loop over the games."""

import pickle
import warnings
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import played, position, shared, stepped, zeros
from hypothesis import given
from hypothesis import strategies as st

import arimaa
from arimaa import Board, Color, Dataset, Explorer, Game, Move, Outcome, Termination


def shown(board):
    return board.short(), board.in_setup


def flipped(text):
    """The mirror image of what `shown` gives."""
    short, in_setup = text
    ranks = (short[first : first + 8][::-1] for first in range(3, 67, 8))
    return f"{short[:3]}{''.join(ranks)}]", in_setup


def check_against_a_loop(games):
    explorer, boards = Explorer(games), [list(game.boards()) for game in games]
    # For a position: each game's first ply there, and the games that go on to each next position.
    plies, nexts, examples = defaultdict(dict), defaultdict(lambda: defaultdict(dict)), {}
    for number, game in enumerate(games):
        texts = list(map(shown, boards[number]))
        for ply, (board, here) in enumerate(zip(boards[number], texts, strict=True)):
            examples[here], examples[flipped(here)] = board, board.mirrored()
            plies[here].setdefault(number, ply)
            plies[flipped(here)].setdefault(number, ply)
            if ply < len(game.moves):
                move, after = game.moves[ply], texts[ply + 1]
                seen = [(here, after, move), (flipped(here), flipped(after), move.mirrored())]
                for before, end, written in seen:
                    end = min(end, flipped(end)) if here == flipped(here) else end
                    nexts[before][end].setdefault(number, []).append(str(written))
    winners = [game.outcome and game.outcome.winner for game in games]
    for here, board in examples.items():
        # The rows stand for the games, as replaying one for each position would be slow.
        assert explorer.games(board)._rows[:, :2].tolist() == [*map(list, plies[here].items())]
        found, expected = list(explorer.moves(board)), nexts[here].values()
        assert len(found) == len(expected)
        assert [each.games for each in found] == sorted(map(len, expected), reverse=True)
        for players in expected:
            ways = {way for ways in players.values() for way in ways}
            (match,) = (each for each in found if Move(str(each.move)) in set(map(Move, ways)))
            results = [winners[number] for number in players]
            wins, losses = results.count(board.to_move), results.count(board.to_move.opponent)
            assert match[1:] == (len(players), wins, losses)
            assert match.move.is_setup or str(match.move) in ways
    return explorer, examples


@pytest.fixture(scope="module")
def recorded():
    with warnings.catch_warnings(action="ignore"):
        return list(arimaa.read_games([shared(n) for n in ("archives", "movelists", "records")]))


def without_events(game):
    game = pickle.loads(pickle.dumps(game))
    game.tags.pop("events", None)
    return game


def test_every_position_of_the_recorded_games(recorded):
    explorer, examples = check_against_a_loop(recorded)
    assert len(explorer) == len(recorded) > 180
    assert len(examples) > 15_000
    assert list(explorer.games()) == [(without_events(game), 0) for game in recorded]
    assert any("events" in game.tags for game in recorded)


@pytest.mark.parametrize("pieces", ["ma3 Eb3", "Ed5", "Ee6 ed6", "hb3 Ec4 Ra2", "Ra8", "Ea1 Eb1"])
def test_patterns_in_the_recorded_games(recorded, pieces):
    def has(board):
        return all(str(board[word[1:]]) == word[0] for word in pieces.split())

    expected = []
    for game in recorded:
        plies = (ply for ply, b in enumerate(game.boards()) if has(b) or has(b.mirrored()))
        if (ply := next(plies, None)) is not None:
            expected.append((game.moves, ply))
    assert [(game.moves, ply) for game, ply in Explorer(recorded).games(pieces=pieces)] == expected
    assert bool(expected) == (pieces != "Ea1 Eb1")


def test_players_of_the_recorded_games(recorded):
    explorer, seats = Explorer(recorded), [(g, g.gold.lower(), g.silver.lower()) for g in recorded]
    for name in explorer.info()["players"]:
        own = [g for g, *names in seats if name.lower() in names]
        assert [g.moves for g, _ in explorer.games(player=name.upper())] == [g.moves for g in own]
        as_gold = [g for g in own if g.gold.lower() == name.lower() and g.board(0) == Board()]
        setups = explorer.moves(Board(), player=name)
        assert sum(each.games for each in setups) == sum(bool(game.moves) for game in as_gold)


def test_games_that_cross_repeat_and_pass_symmetric_positions():
    starts = [position("Ca1 Ch1", rabbits="Rb2 Rg2 rb7 rg7"), position("Ca1", "s")]
    data = arimaa.self_play(zeros, 200, simulations=0, seed=0, max_turns=6, start=starts)
    games = list(data.games())
    explorer, _ = check_against_a_loop(games)
    assert explorer.moves(starts[1])[0].games > 2
    assert [(g, g.game_id) for g, _ in Explorer(data).games()] == [(g, g.game_id) for g in games]


def game(*moves, winner=None, mirrored=False, **tags):
    board = played(Board.standard(), *moves)
    outcome = None if winner is None else Outcome(winner, Termination.RESIGNATION)
    return Game.from_board(board.mirrored() if mirrored else board, tags, outcome)


GAMES = [
    game("Ee2n Ee3w Ed3n Ed4e", winner=Color.GOLD, White="Ann", Black="Bo"),
    game("Hb2n", "ed7s", White="Bo", Black="Ann"),
    game("Ee2n Ee3n", winner=Color.SILVER, mirrored=True, White="Bo"),
    game("Ee2n Ee3n", winner=Color.GOLD),
]


def test_a_move_is_one_by_any_steps_and_is_written_for_the_board_asked_about():
    explorer, board = Explorer(GAMES), Board.standard()
    first, second = explorer.moves(board)
    assert (str(first.move), *first[1:], first.score) == ("Ee2n Ee3n", 3, 2, 1, 2 / 3)
    assert (*second, second.score) == (Move("Hb2n"), 1, 0, 0, None)
    assert [str(each.move) for each in explorer.moves(board.mirrored())] == ["Ed2n Ed3n", "Hg2n"]
    assert [each[1:] for each in explorer.moves(board, player="bo")] == [(1, 0, 0), (1, 0, 1)]
    assert list(explorer.games(board, player=" ANN")) == [(GAMES[0], 2), (GAMES[1], 2)]
    assert [each.games for each in explorer.moves(Board())] == [4]
    assert len(explorer.games(board.passed())) == len(explorer.moves(board.passed())) == 0


def test_a_game_counts_once_for_each_move_in_a_position():
    there_and_back = "Ee2n", "ed7s", "Ee3s", "ed6n"
    explorer = Explorer([game(*there_and_back, "Ee2n"), game(*there_and_back, "Hb2n")])
    assert [(str(m.move), m.games) for m in explorer.moves(Board.standard())] == [
        ("Ee2n", 2),
        ("Hb2n", 1),
    ]
    assert [ply for _, ply in explorer.games(Board.standard())] == [2, 2]


def test_a_handicap_and_notes_are_kept():
    handicap = Game.parse("1g Ra1 Ed2 {few}\n1s ra8 ee7\n2g Ed2n ? (2g Ra1n)\n2s ee7s")
    explorer, _ = check_against_a_loop([handicap])
    assert explorer.games(pieces="Ee3")[0] == (handicap, 3)
    assert "...E.... R......." in repr(explorer.moves(Board()))


def test_every_kind_of_source(tmp_path):
    (text := tmp_path / "text").mkdir()
    (file := text / "a.pgn").write_text("\n".join(each.pgn() for each in GAMES))
    data = Dataset.from_games(GAMES, tmp_path / "data")
    Explorer(GAMES).save(saved := tmp_path / "saved.parquet")
    (shard,) = (tmp_path / "data").iterdir()
    paths = [file, text, shard, shard.parent, shard.parent.as_uri(), saved]
    with file.open() as opened:
        sources = [*paths, opened, data, arimaa.read_games(file), Explorer(GAMES).games(), *GAMES]
        assert [g.moves for g, _ in Explorer(sources).games()] == 11 * [g.moves for g in GAMES]
    assert [len(Explorer(each)) for each in (GAMES[0], iter(GAMES), data, saved)] == [1, 4, 4, 4]
    assert Explorer(Explorer(GAMES).games(player="Ann")).info()["players"] == {"Ann": 2, "Bo": 2}
    Explorer(text).save(text / "index.parquet")
    with pytest.warns(UserWarning, match="index.parquet"):
        assert len(Explorer(text)) == 4


def test_no_games(tmp_path):
    Explorer([]).save(path := tmp_path / "none.parquet")
    explorer = Explorer(path)
    for found in explorer.moves(Board()), explorer.games(pieces="Ra1", player="a"):
        assert (list(found), repr(found)[:2]) == ([], "0 ")
        assert "<table" not in found._repr_html_()
    assert explorer.info()["games"] == 0


def test_saving_loses_no_game(tmp_path):
    Explorer(GAMES[:2]).save(path := tmp_path / "a.parquet")
    Explorer([path, *GAMES[2:]]).save(path)
    with pytest.raises(FileExistsError, match="holds other games"):
        Explorer(GAMES[1:]).save(path)
    for explorer in Explorer(path), pickle.loads(pickle.dumps(Explorer(GAMES))):
        assert [each for each, _ in explorer.games(Board.standard())] == GAMES
    Dataset.from_games(GAMES, tmp_path / "data")
    with pytest.raises(ValueError, match="is a dataset"):
        explorer.save(tmp_path / "data" / "a.parquet")


def test_the_stored_format(tmp_path):
    Explorer(Game.parse("1g Ra1 Ed2\n1s ra8 ee7\n2g Ed2n Ed3e")).save(path := tmp_path / "a")
    table = pq.read_table(path)
    assert table.schema.metadata[b"arimaa.explorer"] == b"1"
    assert table.to_pylist() == [
        dict.fromkeys(["game_id", "winner", "termination", "start"])
        | {"gold": "", "silver": "", "plies": 3, "tags": "{}"}
        | {"moves": bytes([2, 80 + 11, 0, 2, 80 + 12, 0, 2, 11, 64 + 19])}
    ]


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    Explorer(GAMES).save(path := tmp_path / "a.parquet")
    whole, table = path.read_bytes(), pq.read_table(path)
    end = pq.read_metadata(path).row_group(0).column(8).dictionary_page_offset
    for content in whole[:-9], whole[: end - 1] + bytes([whole[end - 1] ^ 1]) + whole[end:]:
        path.write_bytes(content)
        with pytest.raises(arimaa.DatasetError, match=r"a\.parquet"):
            Explorer(path)
    for changed, words in [
        (table.replace_schema_metadata({"arimaa.explorer": "2"}), "needs a newer release"),
        (table.drop_columns("moves"), "columns"),
    ]:
        pq.write_table(changed, path)
        with pytest.raises(arimaa.DatasetError, match=words):
            Explorer(path)


@given(st.lists(st.binary(max_size=5)), st.binary(max_size=1), st.booleans())
def test_any_bytes_as_moves_give_an_answer_or_an_error(moves, rest, is_set_up):
    table = Explorer(GAMES[0])._table
    board = Board.standard() if is_set_up else Board()
    packed = b"".join(bytes([len(move)]) + move for move in moves) + rest
    row = table.to_pylist()[0] | {"moves": packed, "start": board.short()}
    try:
        explorer = Explorer(pa.Table.from_pylist([row], table.schema))
        explorer.games(pieces="Ra4")
        found = list(explorer.moves(board))
        ((again, _),) = explorer.games(board)
    except (arimaa.DatasetError, arimaa.ParseError):
        return
    assert [each.move for each in found] == list(again.moves[:1])


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda e: e.moves(stepped(Board.standard(), "Ee2n")), ValueError, "whole turns"),
        (lambda e: e.games("Eb3"), TypeError, "board must be a Board"),
        (lambda e: e.games(Board(), pieces="Eb3"), ValueError, "not both"),
        (lambda e: e.games(pieces="Eb3 mb3"), arimaa.ParseError, "different squares"),
        (lambda e: e.games(pieces="Eb3n"), arimaa.ParseError, "Eb3n"),
        (lambda e: e.games(pieces=""), arimaa.ParseError, "such as"),
        (lambda e: e.games(pieces=["Eb3"]), TypeError, "pieces must be a str"),
        (lambda e: e.games(player=1), TypeError, "player must be a str"),
        (lambda e: e.games()[4], IndexError, "out of range"),
        (lambda e: Explorer(e.moves(Board())), TypeError, "made of games"),
        (lambda e: Explorer([Board()]), TypeError, "not Board"),
        (lambda e: Explorer("nowhere"), FileNotFoundError, "nowhere"),
    ],
)
def test_bad_arguments(ask, error, words):
    with pytest.raises(error, match=words):
        ask(Explorer(GAMES))


def test_findings_are_tables_in_which_text_stays_text():
    name = "<b>$x$\x1b[2J\n\ud800"
    explorer = Explorer([*GAMES, *20 * [game(White=name, id=name)]])
    found = explorer.games(board := Board.standard())
    board.play("Ee2n")
    assert found._repr_html_() == explorer.games(Board.standard())._repr_html_()
    lines = repr(found).splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("24 games with this position", "and 4 more", 23)
    assert ["mirrored 2g" in line for line in lines[2:6]] == [False, False, True, False]
    assert repr(found[20:]).startswith("4 of 24 games with this position\n")
    for each in explorer, found, explorer.games(player=name), explorer.moves(board, player=name):
        page = each._repr_html_()
        assert ("&lt;b&gt;$x$" in page, "<b>$x$" in page) == (True, False)
        assert repr(each).replace("\n", "").isprintable()
        page.encode()
    assert len(explorer.games(player=name)) == 20
