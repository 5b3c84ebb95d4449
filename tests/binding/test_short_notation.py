"""Short notation, wherever a move's text meets a board."""

import contextlib
import itertools
import random
import re

import pytest
from helpers import played, position, shared, stepped, table

import arimaa
from arimaa import END_TURN, Board, Game, IllegalMoveError, Move, ParseError

TRAPS = ("c3", "f3", "c6", "f6")
SET_UPS = str(Game.from_board(Board.standard()))


@pytest.mark.parametrize(
    ("pieces", "text", "meant"),
    [
        ("Ee2", "Ee2nnn", "Ee2n Ee3n Ee4n"),
        ("Ee2", "Ee5", "Ee2n Ee3n Ee4n"),
        ("Ee2", "e2e4", "Ee2n Ee3n"),
        ("Ee2", "Ee", "Ee2e"),
        ("Ee2", "EE2NN pass", "Ee2n Ee3n"),
        ("Ee2 Da2", "Ee2n Da3", "Ee2n Da2n"),
        ("Ee2 Da2", "Da2nn Ee2w", "Da2n Da3n Ee2w"),
        ("Da2 Dh2", "Da4", "Da2n Da3n"),
        ("Cc2", "Cx", "Cc2n Cc3x"),
        ("Cc2", "Cc3", "Cc2n Cc3x"),
        ("Ec4 rc5", "rx", "rc5n rc6x Ec4n"),
        ("Ec4 rc5", "rc6x", "rc5n rc6x Ec4n"),
        ("Ed4 re4", "rf4", "re4e Ed4e"),
        ("Ed4 re4", "Ed5 rd4", "Ed4n re4w"),
    ],
)
def test_what_a_text_means(pieces, text, meant):
    board = position(pieces)
    moves = board.legal_moves()
    assert text in moves
    assert moves.index(text) == moves.index(meant)
    assert board.move_to_actions(text) == board.move_to_actions(meant)
    assert str(board.play(text)) == meant


@pytest.mark.parametrize(
    ("pieces", "text", "cause"),
    [
        ("Da2 Dc2", "Db2", 'Db2 is illegal: it is ambiguous, and may mean "Da2e" or "Dc2w"$'),
        ("Ed4 re4", "Ee4", "ambiguous.*re4n Ed4e"),
        ("Ed4 Md2 Hf2", "Ed4d4 Ed5d4", "ambiguous.* more$"),
        ("Ee2", "Ee7", "no legal move takes a gold elephant to e7"),
        ("Ee2 Re1", "e1e5", "no legal move takes a piece from e1 to e5: .*e2"),
        ("Ca4 eb4", "a4a6", "the cat on a4 is frozen"),
        ("Ee2", "e2f6", "further than a turn's four steps"),
        ("Ee2", "Ee3 Mx", "no legal move removes a gold camel"),
        ("Ee2 Da2", "Ee5 Da4", "no legal move does them all"),
        ("Ra4", "Ra4ss", "the rabbit on a4 cannot step backward"),
        ("Ca4 eb4", "Ca4nn", "the cat on a4 is frozen"),
        ("Ee2", "Ee2", "describes no change, and pieces are placed only during set-up"),
        ("Ee2", "Ee3n", "there is no piece on e3"),
        ("Ed4 re4", "re4e", "the push is unfinished"),
        ("Ee2", "Ee2n Ee3n Ee4n Ee5n Ee6n", "fifth step"),
    ],
)
def test_a_refusal_names_its_cause(pieces, text, cause):
    board = position(pieces)
    assert text not in board.legal_moves()
    with pytest.raises(ValueError, match=r"illegal|not a legal|fifth"):
        board.legal_moves().index(text)
    with pytest.raises(IllegalMoveError, match=cause):
        board.play(text)
    assert board == position(pieces)


@pytest.mark.parametrize(
    "text",
    [
        *["e5", "E", "x", "nn", "Ee9", "Ee2nnnnn", "Ee2xn", "Ee5 pass Ee5", "Ee2nn what", "Éx"],
        pytest.param("Ee2nn " * 10**6, id="many words"),
        pytest.param("E" + "n" * 10**6, id="many steps"),
    ],
)
def test_text_that_is_no_move(text):
    with pytest.raises(ParseError) as raised:
        Board.standard().play(text)
    assert len(str(raised.value)) < 200


def test_set_ups_are_not_short_notation():
    with pytest.raises(IllegalMoveError, match="lacks 15"):
        Board().play("Ee2")
    with pytest.raises(ParseError, match="mixes placements and steps"):
        Board().play("Ee2 Ra1n")
    for move in (Move.parse("Ee5"), str(Board.standard().moves[0])):
        with pytest.raises(IllegalMoveError, match="only during set-up"):
            Board.standard().play(move)
    with pytest.raises(ParseError, match="only a board can read short notation"):
        Move.parse("Ee2nnn")


def test_history_can_forbid_a_text_but_not_change_its_meaning():
    board = played(position("Ed4 ea6"), "Ed5", "ea5", "Ed4", "ea6", "Ed5", "ea5", "Ed4")
    with pytest.raises(IllegalMoveError, match="third repetition"):
        board.play("ea6")
    with pytest.raises(IllegalMoveError, match="the game is over"):
        played(position("Ra7"), "Ra8").play("ee5")


def test_mid_turn_it_describes_the_remaining_steps():
    assert str(stepped(Board.standard(), "e2n").play("Ee5")) == "Ee3n Ee4n"
    assert str(stepped(Board.standard(), "e2n").play("Ee3")) == "pass"


def test_recorded_games():
    (game,) = arimaa.read_games(shared("records") / "short-notation.txt", errors="raise")
    assert [str(game.board()[square]) for square in ("e5", "g3", "d5", "b6")] == list("EDed")
    short = Game.parse(f"{SET_UPS}2g Ee2nn {{Up}} (2g Md4! 2s es)\n2s ed6\nhb7ss")
    full = "2g Ee2n Ee3n {Up} (2g Md2n Md3n! 2s ed7s) 2s ed7s hb7s hb6s"
    assert short == Game.parse(SET_UPS + full)
    with pytest.raises(ParseError, match="line 3: move 2g Re3: it is ambiguous"):
        Game.parse(f"{SET_UPS}2g Re3")


def test_puzzles_and_analysis():
    puzzle = arimaa.Puzzle(position("Ra5"), "goal")
    assert puzzle.accepts("Ra8")
    assert not puzzle.accepts("Ra5nn")
    (line,) = arimaa.Engine(nodes=20).analyse(Board.standard(), moves=["Ee5", "Ee2nnn"]).lines
    assert str(line.move) == "Ee2n Ee3n Ee4n"


def readings(board, text):
    """The boards that a text may lead to, if it names few enough."""
    try:
        return {played(board.copy(), text).short()}
    except IllegalMoveError as error:
        listed = re.findall('"(.*?)"', str(error)) if "ambiguous" in str(error) else []
        return {played(board.copy(), move).short() for move in listed}


def test_real_positions_agree_with_their_legal_moves():
    rng, resolved = random.Random(0), 0
    for row in rng.sample(table("turns-real.tsv"), 12):
        board = Board.parse(row["position"])
        moves, before = board.legal_moves(), board.short()[3:-1]
        ends = [(len(move.steps), played(board.copy(), move).short()) for move in moves]
        squares = [file + rank for rank in "87654321" for file in "abcdefgh"]
        for _ in range(25):
            after = rng.choice(ends)[1][3:-1]
            new = [i for i in range(64) if after[i] not in (" ", before[i])]
            wanted = [(i, after[i]) for i in new if squares[i] not in TRAPS and rng.random() < 0.8]
            if rng.random() < 0.2 and before[i := rng.randrange(16)] == " ":
                wanted.append((i, rng.choice("EMHDCRemhdcr")))
            if not wanted:
                continue
            fitting = ends
            for i, letter in wanted:
                fitting = [pair for pair in fitting if pair[1][3 + i] == letter]
            fewest = min((steps for steps, _ in fitting), default=0)
            shortest = {end for steps, end in fitting if steps == fewest}
            found = readings(board, " ".join(letter + squares[i] for i, letter in wanted))
            assert found <= shortest
            assert bool(found) == bool(shortest)
            resolved += len(found) == 1
    assert resolved > 150


def every_turn(board, taken=()):
    """The steps of each way to finish the turn, in every order, with the board that it ends on."""
    side = board.to_move
    for action in board.legal_actions():
        board.step(action)
        if board.to_move == side:
            yield from every_turn(board, (*taken, action))
        else:
            yield (*taken, action), board.short()
        board.undo_step()


def stories(board, move):
    """For each piece: its letter, its squares, its numbered steps, and whether it is captured."""
    at = {square: [str(piece), [square], [], False] for square, piece in board.pieces().items()}
    every = list(at.values())
    for number, step in enumerate(move.steps):
        story = at[step.target] = at.pop(step.origin)
        story[1].append(step.target)
        story[2].append((number, step))
        if step.captured:
            at.pop(step.trap)[3] = True
    return every


def are_true(words, every):
    used = -1
    for letter, square, fate in words:
        subjects = [s for s in every if letter in ("", s[0]) and square in ("", *s[1])]
        if fate == "x" or fate[-1].isdigit():
            if not any(s[3] if fate == "x" else s[1][-1] == fate for s in subjects):
                return False
            continue
        ends = []
        for _, _, steps, _ in subjects:
            left = fate
            for number, step in steps:
                fits = left != fate or square in ("", step.origin)
                if left and number > used and step.direction == left[0] and fits:
                    left = left[1:]
                    ends += [] if left else [number]
        if not ends:
            return False
        used = min(ends)
    return True


def random_word(rng, every):
    letter, squares, steps, captured = rng.choice([s for s in every if s[2] or s[3]] * 3 + every)
    directions = "".join(step.direction for _, step in steps if rng.random() < 0.8)
    fate = rng.choice(["x" if captured or rng.random() < 0.1 else "", directions, directions])
    square = rng.choice(squares)
    return *rng.choice([(letter, ""), ("", square), (letter, square)]), fate or squares[-1]


@pytest.mark.parametrize(
    ("pieces", "side", "steps"),
    [
        ("Eb5 rc5 rb6 cc6", "g", ""),
        ("hb3 Rc3 Cc2 Rb2 ra3", "s", ""),
        ("Ed4 Dd3 Dc3 rc4 re4 cf3 df4", "g", "d4n"),
        ("md6 rc6 Rd5 Ce6 Ec5 rg6", "s", "e6s"),
    ],
)
def test_every_kind_of_word_agrees_with_a_walk_through_all_turns(pieces, side, steps):
    board, rng = stepped(position(pieces, side), steps), random.Random(0)
    turns = []
    for actions, end in every_turn(board.copy()):
        move = board.actions_to_move(actions)
        every = stories(board, move)
        rank = len(actions) - (END_TURN in actions), sum(s[1][0] != s[1][-1] for s in every)
        turns.append((rank, end, every))
    turns.sort(key=lambda turn: turn[0])
    tried = 0
    for _ in range(120):
        words = [random_word(rng, rng.choice(turns)[2])]
        like = rng.choice(turns)[2]
        words = words[: rng.random() < 0.2] + [random_word(rng, like) for _ in range(2)]
        text = " ".join(map("".join, words))
        is_ordinary = re.fullmatch(r"(\w?\w\d[nesw] (\w\w\dx )?)+", text + " ")
        if is_ordinary or (not steps and are_true(words, stories(board, Move("pass")))):
            continue
        best, expected = None, set()
        for rank, end, every in turns:
            if best and rank > best:
                break
            if are_true(words, every):
                best = rank
                expected.add(end)
        found = readings(board, text)
        assert found <= expected, text
        assert len(found) == min(len(expected), 8), text
        tried += 1
    assert tried > 80


def test_captured_pieces():
    board = position("Ec4 rc5 Cf2")
    move = board.play("rx Cx")
    assert sorted(map(str, move.captured)) == ["C", "r"]
    assert move.captured == tuple(step.captured for step in move.steps if step.captured)
    assert board.moves[0].captured == Move.parse(str(move)).captured == move.captured
    assert Move.parse("Ee2n").captured == Board.standard().moves[0].captured == ()


def test_any_two_squares_are_a_move_or_a_clear_refusal():
    squares = [file + rank for file in "abcdefgh" for rank in "12345678"]
    board, played = position("Ed4 re4 Ca4 eb4 Rc2"), 0
    for origin, target in itertools.product(squares, repeat=2):
        with contextlib.suppress(arimaa.IllegalMoveError):
            board.copy().play(origin + target)
            played += 1
    assert played > 20
