"""Annotating a game again, and the work that it takes."""

import copy
import pickle
import random
import re

import pytest
from helpers import played, position
from stand_ins import quiet_move, random_game

import arimaa
from arimaa import Analysis, Dataset, Engine, Game, Network
from arimaa._reviews.annotating import annotate
from arimaa._reviews.pv import PV


def judge(value, board):
    """Stands in for an engine that gives the mover this value, so each move loses twice that."""
    move = quiet_move(board, random.Random(f"{value} {board.ply}"))
    return Analysis(board, (move,), value, None, 1, 4, 0.0)


def annotated(game, value, boards=None):
    """A move that leaves the game keeps its value, however far it is searched."""
    boards = boards or [game.board(ply) for ply in range(len(game.moves) + 1)]
    own = {board.ply: board.moves for board in boards}

    def search(board, excluded, divisor):
        moves = board.moves
        shared = next(ply for ply in range(len(moves), -1, -1) if own.get(ply) == moves[:ply])
        found = judge(value * (-1) ** (len(moves) - shared), board)
        return PV(found.line, found.value, found.win_in)

    return annotate(game, search, "arimaa 1.0 (stand-in)", False)


GAME = random_game(6)


WAYS = {
    "memory": lambda game: game,
    "pgn": lambda game: Game.parse(game.pgn().replace('[Result "*"]\n', "").removesuffix("*\n")),
    "pickle": lambda game: pickle.loads(pickle.dumps(game)),
    "dataset": lambda game: next(Dataset.from_games(game).games()),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("value", [0, 0.2])
def test_annotating_again_replaces_the_engines_notes(way, value):
    weak = annotated(GAME, 0.4)
    assert [(n.mark, len(n.variations)) for n in weak.annotations[2:]] == [("??", 2)] * 4
    stored = WAYS[way](weak)
    assert annotated(stored, value) == annotated(GAME, value)
    assert stored == weak


@pytest.mark.parametrize("way", WAYS)
def test_a_persons_edits_stay(way):
    game = annotated(random_game(10), 0.4)
    notes = game.annotations
    notes[2].mark, notes[3].value, notes[4].comment = "?", 0.5, "Written over."
    notes[5].variations[0].annotations[6].comment = "Why?"
    notes[6].variations[0].annotations[6].mark = "??"
    board = (ours := notes[7].variations[0]).board()
    longer = Game.from_board(played(board, quiet_move(board, random.Random(0))))
    longer.annotations[7].comment, notes[7].variations = ours.annotations[7].comment, [longer]
    notes[8].variations[0].comment = "An introduction."
    notes[9].variations[0].annotations[9].value = 0.25
    again = annotated(WAYS[way](game), 0)
    for result in (again, annotated(annotated(again, 0.4), 0)):
        notes = result.annotations
        assert [note.mark for note in notes[2:]] == ["?"] + [""] * 7
        assert [note.value for note in notes[2:]] == [0, 0.5] + [0] * 6
        assert notes[4].comment.startswith("Written over. [%value")
        assert [len(note.variations) for note in notes[2:]] == [0] * 3 + [1] * 5
        lines = {ply: notes[ply].variations[0] for ply in range(5, 10)}
        assert (lines[5].annotations[6].comment, lines[6].annotations[6].mark) == ("Why?", "??")
        assert (lines[7].moves, lines[8].comment) == (longer.moves, "An introduction.")
        assert [line.annotations[ply].value for ply, line in lines.items()] == [None] * 4 + [0.25]


def test_a_persons_notes_stay_where_the_engine_agreed():
    game = copy.copy(GAME)
    better = annotated(GAME, 0.4).annotations[2].variations[0]
    note = game.annotations[2]
    note.mark, note.value, note.variations = "??", 0.4, [Game.from_board(better.board())]
    agreed = annotated(game, 0.4)
    for found in (agreed.annotations[2], annotated(agreed, 0).annotations[2]):
        assert (found.mark, found.variations[0]) == (note.mark, note.variations[0])
        assert not any(other.moves[2] == better.moves[2] for other in found.variations[1:])
        assert found.comment.startswith("[%oldvalue +0.400]")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("plies", [[3], range(1, 6)])
def test_an_unsigned_value_stays_in_the_comment_once(way, plies):
    game = copy.copy(GAME)
    for ply in plies:
        game.annotations[ply].comment = "Mine [%value 0.12345]"
    once = annotated(game, 0)
    expected = "Mine [%oldvalue 0.12345] [%value +0.000] [%auto value=+0.000]"
    assert {once.annotations[ply].comment for ply in plies} == {expected}
    assert annotated(annotated(WAYS[way](once), 0.4), 0) == once


def test_of_unsigned_notes_only_the_values_are_replaced():
    old = Game.parse(re.sub(r" \[%auto.*?\]", "", str(annotated(GAME, 0.4))))
    for before, after in zip(old.annotations[1:], annotated(old, 0).annotations[1:], strict=True):
        assert (after.value, after.mark, after.variations) == (0, before.mark, before.variations)


def test_the_engines_variations_read_back():
    game = Game.from_board(played(position("Ed4 mc4 Ha1 eh7"), "Ha1n", "eh7s"))
    found = Engine().annotate(game, nodes=300)
    assert re.search(r"\(\n[^)]*[cf][36]x", str(found))
    assert Game.parse(str(found)) == found
    assert Engine().annotate(Game.parse(str(found)), nodes=300) == found


class CountingRecord:
    """Counts the plies that a record replays or writes."""

    def __init__(self, record, work):
        self.record, self.work = record, work

    def __getattr__(self, name):
        return getattr(self.record, name)

    def __len__(self):
        return len(self.record)

    def board(self, ply):
        self.work.append(ply % (len(self) + 1))
        return self.record.board(ply)

    def text(self, first, end):
        self.work.append(end - first)
        return self.record.text(first, end)


def test_the_work_is_linear_in_the_games_length():
    def work(plies):
        game, done = random_game(plies), []
        boards = [game.board(ply) for ply in range(plies + 1)]
        game._record = CountingRecord(game._record, done)
        for _ in range(2):
            game = annotated(game, 0.4, boards)
            assert game.pgn().count("(") == 2 * (plies - 2) + 1
        assert isinstance(game._record, CountingRecord)
        return sum(done)

    assert work(60) <= 3.1 * work(20)


def test_a_games_notes_do_not_depend_on_earlier_games():
    engine = Engine(nodes=200)
    engine.analyse(GAME.board(2), nodes=5000)
    assert engine.annotate(GAME) == Engine(nodes=200).annotate(GAME)


@pytest.mark.parametrize("tags", [{}, {"Annotator": "Ann (coach)"}, {"annotator": "Ann"}])
def test_the_engine_is_named_once_after_any_person(tags):
    game = Game.from_board(played(position("Ed4"), "Ed4n"), tags)
    once = Engine(nodes=20).annotate(game)
    again = Engine(Network(0), 9, 1000).annotate(Game.parse(str(once)), 2.5, 10)
    name, ours = next(iter(tags), "Annotator"), f"arimaa {arimaa.__version__}"
    assert once.tags == {name: "; ".join([*tags.values(), f"{ours} (20 nodes)"])}
    assert re.fullmatch(rf"(Ann[^;]*; )?{ours} \(network \w+, 10 nodes, 2.5 s\)", again.tags[name])
    assert again.tags[name].startswith(tuple(tags.values()) or ours)


def test_no_bookkeeping_reaches_a_reader(tmp_path):
    game = Game.from_board(played(position("Ra6"), "Ra6n"))
    (review,) = arimaa.annotate_games(Engine(nodes=20), [game], tmp_path / "out.pgn")
    assert all(word in review.pgn() for word in ("[%auto", "AnalysisJob"))
    for shown in (review.html(), review._repr_html_(), review.text, review.annotations[0].text):
        assert not re.search(r"\[%(auto|value)|AnalysisJob", shown)
