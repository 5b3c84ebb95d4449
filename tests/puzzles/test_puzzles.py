"""Puzzles against brute force, their file, and their commands."""

import itertools
import pickle
import re

import pytest
from brute_force import solutions
from helpers import played, position, shared
from in_process import command

import arimaa
from arimaa import Board, Game, Puzzle, find_puzzles, read_puzzles, solve, write_puzzles

GOAL = Puzzle(position("Ra7 Db5 ca8 Cb7"), "goal", "a lesson")
SMALL = [
    GOAL,
    Puzzle(position("Rb3"), "win in two"),
    Puzzle(position("Ed3 ra3 Cf7"), "defence"),
    Puzzle(position("Ed3 cc5 dg5", "g"), "capture"),
    Puzzle(position("ed6 Cc4 Dg4", "s"), "capture"),
]


def ends(board, moves):
    return sorted(played(board.copy(), move).short() for move in moves)


@pytest.mark.parametrize("puzzle", SMALL, ids=repr)
def test_the_solutions_are_those_of_brute_force(puzzle):
    expected = solutions(puzzle.board, puzzle.kind)
    assert 0 < len(expected) < len(puzzle.board.legal_moves())
    assert ends(puzzle.board, puzzle.solutions) == ends(puzzle.board, expected)
    assert [move for move in puzzle.board.legal_moves() if puzzle.accepts(move)] == expected


def test_any_order_of_steps_is_accepted_and_an_illegal_move_is_named():
    puzzle = Puzzle(position("Ra6 Dg2"), "goal")
    assert puzzle.accepts("Dg2n Ra6n Ra7n")
    assert puzzle.accepts("Ra6n Dg2n Ra7n")
    assert not puzzle.accepts("Ra6n")
    with pytest.raises(arimaa.IllegalMoveError, match="Ra6s"):
        puzzle.accepts("Ra6s")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((Board(), "goal"), "start of a turn"),
        ((position("Ra8"), "goal"), "not over"),
        ((GOAL.board, "mate"), "kind must be 'goal' or"),
        (("g [...]", "goal"), "must be a Board"),
    ],
)
def test_what_is_no_puzzle(arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        Puzzle(*arguments)


@pytest.fixture(scope="module")
def found():
    games = arimaa.read_games(shared("archives/allgames202602.txt"))
    return find_puzzles(itertools.islice(games, 2))


def test_real_games_give_each_kind_with_the_solutions_of_brute_force(found):
    firsts = {puzzle.kind: puzzle for puzzle in reversed(found)}
    assert firsts.keys() == {"goal", "win in two", "defence", "capture"}
    for puzzle in firsts.values():
        assert re.fullmatch(r"game 6691\d\d \(\w+ against \w+\), \d+[gs]", puzzle.source)
        assert ends(puzzle.board, puzzle.solutions) == ends(
            puzzle.board, solutions(puzzle.board, puzzle.kind)
        )
    assert all(0 < len(puzzle.solutions) <= 12 for puzzle in found)
    assert solve(arimaa.Engine(nodes=2000), found).score > 0.7
    assert solve(arimaa.RandomPlayer(), found).score < 0.2


def test_a_puzzle_that_would_take_hours_is_left_out_or_refused(tmp_path):
    cramped = "g [....hEer....HDrR.c....R.......C.R.r......D.d..R...RR.R..........]"
    assert arimaa.Engine(nodes=1000).analyse(Board.parse(cramped)).win_in == 2
    assert find_puzzles(Game.from_board(Board.parse(cramped))) == []
    (tmp_path / "long.tsv").write_text(f"position\tkind\n{cramped}\twin in two\n")
    with pytest.raises(arimaa.ParseError, match=r"line 2.*takes too long"):
        read_puzzles(tmp_path / "long.tsv")


def test_kinds_and_repeats():
    assert find_puzzles(Game.from_board(position("Ra4"))) == []
    game = Game.from_board(hard := position("Ra6 Db7 ca8 rc8 dc7"))
    assert [(p.board, p.kind, p.source) for p in find_puzzles([game, game])] == [
        (hard, "goal", "game 1, 2g")
    ]
    assert find_puzzles(game, "capture") == []
    with pytest.raises(TypeError, match="must be Games, not str"):
        find_puzzles("games.pgn")


def test_a_score():
    class Quitter(arimaa.GreedyPlayer):
        def choose(self, boards, *, seed):
            if boards[0].to_move == arimaa.Color.SILVER:
                raise arimaa.ForfeitError("no")
            return super().choose(boards, seed=seed)

    result = solve(Quitter(), [GOAL, SMALL[4]])
    assert (result.score, result.missed, result.moves[1]) == (0.5, [SMALL[4]], None)
    assert str(result).splitlines()[1:] == ["        goal: 1 of 1", "     capture: 0 of 1"]
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize("source", ['=1+1\t"x"\ny', "'=a", "'tis", " a\rb", "\u00e9 <b>"])
def test_the_file_gives_them_back(tmp_path, source):
    puzzles = [*SMALL, Puzzle(GOAL.board, "goal", source)]
    write_puzzles(puzzles[:2], path := tmp_path / "suite.tsv")
    write_puzzles(puzzles, path)
    assert read_puzzles(path) == puzzles
    assert '\t"=' not in path.read_text("utf-8")
    with pytest.raises(FileExistsError, match="holds something else"):
        write_puzzles(puzzles[1:], path)
    assert read_puzzles(path) == puzzles


def test_a_file_that_could_not_be_read_back_is_not_written(tmp_path):
    for puzzle, words in [
        (Puzzle(Board.standard(), "goal"), "no move solves <Puzzle: goal"),
        (Puzzle(GOAL.board, "goal", "x" * 200_000), "source may have"),
    ]:
        with pytest.raises(ValueError, match=words):
            write_puzzles([GOAL, puzzle], tmp_path / "suite.tsv")
    assert list(tmp_path.iterdir()) == []


def test_playing_on_its_board_leaves_a_puzzle_as_it_was():
    puzzle = Puzzle(position("Ra6"), "goal")
    puzzle.board.play(puzzle.solutions[0])
    assert (puzzle.board, puzzle.accepts("Ra6n Ra7n")) == (position("Ra6"), True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_file_from_a_spreadsheet(tmp_path, encoding, delimiter):
    rows = [["My suite"], ["Kind", "Note", "Position"], [], [" Goal", "", GOAL.board.short()], [""]]
    text = "\r\n".join(delimiter.join(row) for row in rows)
    (path := tmp_path / "suite.csv").write_bytes(text.encode(encoding))
    assert read_puzzles(path) == [Puzzle(GOAL.board, "goal")]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("g [R]\tgoal", "line 3: .*64"),
        (f"{GOAL.board.short()}\tmate", "line 3: kind must be .* not 'mate'"),
        (f"{GOAL.board.short()}\tgoal\tRa7s", "line 3: .*Ra7s"),
        (f"{GOAL.board.short()}\tgoal\tRh1n", "line 3: Rh1n does not solve this goal puzzle"),
        (f"{Board.standard().short()}\tgoal", "line 3: no move solves"),
        (f'{GOAL.board.short()}\tgoal\t\t"a\n{GOAL.board.short()}\tgoal', "line 3: a quote is out"),
    ],
)
def test_a_malformed_file_is_named(tmp_path, row, words):
    (path := tmp_path / "bad.tsv").write_text(f"position\tkind\tsolutions\n\n{row}\n")
    with pytest.raises(arimaa.ParseError, match=f"bad.tsv, {words}"):
        read_puzzles(path)
    path.write_text(row)
    with pytest.raises(arimaa.ParseError, match=r"bad\.tsv: found no header row"):
        read_puzzles(path)


def test_the_commands(tmp_path):
    (games := tmp_path / "game.pgn").write_text(
        Game.from_board(position("Ra6 Db7 ca8 rc8 dc7")).pgn()
    )
    suite = tmp_path / "suite.tsv"
    assert "has 1 puzzle: goal 1" in command("puzzles", games, "--out", suite).stdout
    assert "solved 1 of 1" in command("solve", "engine:level10", suite).stdout
    assert f"{games}: found no header" in command("solve", "greedy", games).stderr
    piped = command("puzzles", games).stdout
    assert "solved 1 of 1" in command("solve", "engine:level10", "-", input=piped).stdout


@pytest.mark.parametrize("zeros", [0, 5])
@pytest.mark.parametrize("cut", [0, 1, 90, -1])
def test_a_file_that_a_crash_cut_short_is_completed(tmp_path, monkeypatch, cut, zeros):
    monkeypatch.setattr("arimaa._puzzles.finding.puzzles_in", lambda *_: SMALL[2:])
    (games := tmp_path / "game.pgn").write_text(Game.from_board(GOAL.board).pgn())
    command("puzzles", games, "--out", suite := tmp_path / "suite.tsv")
    header, first, second, _ = (whole := suite.read_bytes()).splitlines(keepends=True)
    suite.write_bytes(header + first + second[:cut] + bytes(zeros))
    assert "has 3 puzzles" in command("puzzles", games, "--out", suite).stdout
    assert suite.read_bytes() == whole
