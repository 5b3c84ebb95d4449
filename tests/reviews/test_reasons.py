"""Each reason that a review gives, and the facts behind it, checked against the rules."""

import random

import pytest
from helpers import played, position
from stand_ins import scripted_review

from arimaa import Animal, Board, _core

TRAPS = "c3", "f3", "c6", "f6"


def note_on(pieces, line, better, loss=0.5):
    """The note on the first move of `line`, by an engine that expects these two lines."""
    script = {}
    for moves, value in (line.split(", "), -loss), (better.split(", "), 0.0):
        for ply, move in enumerate([*moves, None]):
            script[", ".join(moves[:ply])] = [(move, value)]
    board = position(f"{pieces} Ra1 ra8")
    return scripted_review(board, line.split(", ")[:1], script).annotations[0]


CROWD = "Ed4 Hb5 Rb4 Cc2 ea5 cd6"
TAKEN, TAKES = "Hb5n ea5e Hb6e eb5n", "Ed4n cd6w Ed5n"


@pytest.mark.parametrize(
    ("pieces", "line", "better", "expected"),
    [
        (CROWD, "Cc2n", "Ed4e", "Gives up the cat in the c3 trap."),
        (
            CROWD,
            f"Cc2n, {TAKEN}",
            "Hb5e",
            "Gives up the cat in the c3 trap, and loses the horse on b5 to Hb5n ea5e",
        ),
        (CROWD, f"Ed4e, {TAKEN}", "Hb5e", "Loses the horse on b5 to Hb5n ea5e Hb6e Hc6x eb5n."),
        (
            "Eg2 Hb4 ea5",
            "Hb4n, Hb5n ea5e, Eg2n, Hb6e eb5n",
            "Hb4s",
            "Loses the horse on b5: after Hb5n ea5e no move prevents a capture.",
        ),
        (
            "Ed4 Hb4 ea5",
            "Hb4n, Hb5n ea5e, Ed4s, Hb6e eb5n",
            "Hb4s",
            "Loses the horse on b5 in the engine's line.",
        ),
        (CROWD, "Ed4e", TAKES, "Misses the capture of the cat on d6."),
        (
            "Ed4 cd5 eh7",
            "Rh1w",
            "Ed4s cd5s, eh7s, cd4w Ed3n cc4s Ed4w",
            "Misses a line that wins the cat on d5, by a threat to capture that cannot be met.",
        ),
        (
            "Ed4 cd5 ee5",
            "Rh1w",
            "Ed4s cd5s, ee5n, cd4w Ed3n cc4s Ed4w",
            "Misses a line that wins the cat on d5.",
        ),
        (
            "Ee4 Hb5 Rb4 ea5 ce6",
            f"Ee4n ce6e Ee5n, {TAKEN}",
            "Hb5e",
            "Loses the horse on b5 for a cat, to Hb5n ea5e Hb6e Hc6x eb5n.",
        ),
        # The greatest reason comes first.
        (
            "Ed4 Rb5 ea5 hd6 rb8",
            "Ed4s, Rb5n ea5e Rb6e eb5n",
            "Ed4n hd6w Ed5n",
            "Misses the capture of the horse on d6.",
        ),
        (
            "Ee4 Hb5 Rb4 ea5 he6 Rc2",
            f"Rc2n Ee4n he6e Ee5n, {TAKEN}",
            "Hb5e",
            "Gives up the rabbit in the c3 trap, and loses the horse on b5 for a horse, to Hb5n",
        ),
        # A trade of equals is no loss.
        (CROWD, f"Cc2n {TAKES}", "Cc2e", ""),
        (CROWD, "Ed4e", "Cc2e", ""),
        ("Ma4 eb5", "Ma4n, Ma5n eb5w", "Ma4s", "Lets silver take the camel on a5 hostage."),
        ("Ma6 eb6 Ha4", "Rh1w", "Ha4n", "Misses the chance to free the hostage camel on a6."),
        ("Eb4 ma4", "Rh1w", "ma4s Eb4w", "Misses the chance to take the camel on a4 hostage."),
        ("Eb3 ma3", "Eb3n Eb4e", "Rh1w", "Lets the hostage camel on a3 go free."),
        (
            "Hc6 Ec5 eb6 hc7 md7",
            "Rh1w, md7s",
            "Hc6e",
            "Lets silver frame the horse on c6.",
        ),
        (
            "Hc6 Ec5 Md5 eb6 hc7 dd6 rd7 re6",
            "Rh1w",
            "Md5s dd6s",
            "Misses the chance to break the frame of the horse on c6.",
        ),
        ("hc3 ec4 Eb3 Hc2 Md2", "Rh1w", "Md2n", "Misses the chance to frame the horse on c3."),
        ("hc3 ec4 Eb3 Hc2 Md3", "Md3s", "Rh1w", "Gives up the frame of the horse on c3."),
        (
            "Eh5 eg5 rh6 rg6 rh7 ch4 cg4 dg3",
            "Ra1e, dg3e",
            "ch4s Eh5s",
            "Lets silver blockade the elephant on h5.",
        ),
        (
            "eh4 Eg4 Rh3 Rg3 Rh2 Ch5 Cg5 Dg6",
            "Ra1e",
            "Dg6e",
            "Misses the chance to blockade the elephant on h4.",
        ),
        ("Rc2 eb4 hd4 Ee2", "Rh1w, eb4s hd4s", "Ee2w Ed2n", "Lets silver take over the c3 trap."),
        ("Rc2 eb3 hd3 Ec5", "Rh1w", "Ec5s", "Misses the chance to win back the c3 trap."),
        ("Eb6 Hd6 rc7", "Eb6s Hd6s", "Rh1w", "Gives up control of the c6 trap."),
        ("hd3 Ec1", "Rh1w", "Ec1n", "Misses the chance to secure the c3 trap."),
        ("Md2 hd4", "Rh1w, hd4s", "Md2n", "Lets silver contest the c3 trap."),
        (
            "Eh5 eg5 rh6 rg6 rh7 ch4 cg4 dh3 Mh2",
            "Ra1e",
            "Mh2w dh3s",
            "Misses the chance to break the blockade of the elephant on h5.",
        ),
        (
            "eh4 Eg4 Rh3 Rg3 Rh2 Ch5 Cg5 Dh6",
            "Dh6w",
            "Ra1e",
            "Gives up the blockade of the elephant on h4.",
        ),
        (
            "ra5",
            "Rh1w, ra5s, Rg1w, ra4s ra3s ra2e rb2s",
            "Rh1n",
            "Loses by goal in the engine's line.",
        ),
        ("Rd4", "Rh1w", "Rd4n, rh8w, Rd5n Rd6n Rd7n", "Misses a line that wins by goal."),
        ("Eb5 Hd5 rc7", "Rh1w", "Eb5n Hd5n", "Misses the chance to take over the c6 trap."),
        ("Hd5", "Rh1w", "Hd5n", "Misses the chance to contest the c6 trap."),
        ("Hd6", "Hd6s", "Rh1w", "Lets silver secure the c6 trap."),
        ("Re3 ed8", "Ra1e", "Re3n", "Misses the chance to threaten goal with the rabbit on e3."),
        ("re6 Ed1", "Ra1e, re6s", "Ed1e", "Lets silver threaten goal with the rabbit on e6."),
        ("Hb4 ea7", "Hb4n, ea7s ea6s", "Hb4s", "Lets silver threaten the horse on b5."),
    ],
)
def test_reasons(pieces, line, better, expected):
    note, best = (
        note_on(pieces, line, better),
        position(f"{pieces} Ra1").play(better.split(", ")[0]),
    )
    ending = f"Better is {best}." if expected else f"The engine prefers {best}."
    assert note.mark == "?"
    assert (note.text[: len(expected)], note.text[-len(ending) :]) == (expected, ending)


def test_the_refutation_is_a_variation_that_shows_the_reason():
    better, refutation = note_on(
        "Ed4 Hb4 ea5", "Hb4n, Hb5n ea5e, Ed4s, Hb6e eb5n", "Hb4s"
    ).variations
    assert [line.annotations[0].text for line in (better, refutation)] == [
        "Better.",
        "The refutation.",
    ]
    assert (str(better.moves[0]), str(refutation.moves[0])) == ("Hb4s", "Hb4n")
    assert [line.board().count("gold", "horse") for line in (better, refutation)] == [1, 0]


def test_a_piece_that_is_dropped_is_marked_though_the_value_hardly_moves():
    assert note_on(CROWD, f"Ed4e, {TAKEN}", "Hb5e", loss=0.06).mark == "?!"
    assert note_on(CROWD, "Ed4e", "Hb5e", loss=0.06).mark == ""


def beside(board, square, color):
    file, rank = ord(square[0]), int(square[1])
    near = (f"{chr(file + x)}{rank + y}" for x, y in ((0, 1), (1, 0), (0, -1), (-1, 0)))
    pieces = board.pieces()
    return {at: pieces[at].animal for at in near if at in pieces and pieces[at].color == color}


def can_leave(board, square):
    """Whether the piece on this square is the first of its side to move in some turn, and lives."""
    for move in board.legal_moves():
        own = [step for step in move.steps if step.piece.color == board.to_move]
        is_its_move = len(move.steps) <= 2 and [step.origin for step in own] == [square]
        if is_its_move and played(board.copy(), move)[own[0].target] == own[0].piece:
            return True
    return False


def confinement(board, square):
    piece = board[square]
    friends, enemies = (beside(board, square, side) for side in (piece.color, piece.color.opponent))
    if square in TRAPS:
        return "frame" if len(friends) == 1 and not can_leave(board, square) else None
    if board.is_frozen(square):
        is_held = any(x > piece.animal and not board.is_frozen(at) for at, x in enemies.items())
        is_far = square[1] in ("678", "123")[piece.color]
        return "hostage" if is_held and is_far and piece.animal > Animal.RABBIT else None
    is_heavy = piece.animal >= Animal.CAMEL and enemies
    return (
        "blockade"
        if is_heavy and not any(can_leave(board, x) for x in [square, *friends])
        else None
    )


def trap_control(board, trap):
    ours, theirs = (beside(board, trap, side) for side in (board.to_move, board.to_move.opponent))
    if len(theirs) > max(len(ours), 1) and max(theirs.values()) > max(ours.values(), default=-1):
        return "lost trap"
    return "contested trap" if len(theirs) > min(len(ours), 1) else None


def crowd(rng):
    """A few pieces packed round c6 or into its corner."""
    squares = [file + rank for file in "abcd" for rank in "4567"]
    army = rng.sample("EMHDCRemhhddccrrr", rng.randrange(6, 13))
    pieces = dict(zip(rng.sample(squares, len(army)), army, strict=True))
    try:
        return Board.from_pieces(pieces | {"h2": "R", "h7": "r"}, "gold")
    except ValueError:  # a piece is alone on the trap
        return crowd(rng)


def test_the_motifs_agree_with_their_definitions():
    rng, seen = random.Random(0), set()
    blockade = position("Eh5 eg5 rh6 rg6 rh7 ch4 cg4 dh3 Ra1", rabbits="")
    for first in [blockade, position("Rc2 eb3 hd3"), *(crowd(rng) for _ in range(120))]:
        for board in first, first.swapped():
            side, passed = board.to_move, board.passed()
            found = {(name, at) for name, against, at in _core.motifs(board) if against == side}
            own = [at for at, piece in board.pieces().items() if piece.color == side]
            expected = {(confinement(board, at), at) for at in own}
            expected |= {(trap_control(board, at), at) for at in TRAPS if at[1] == "36"[side]}
            assert {x for x in found if "threat" not in x[0]} == {x for x in expected if x[0]}
            assert {at for name, at in found if name == "capture threat"} <= {*passed.captures()}
            runners = [board[at] for name, at in found if name == "goal threat"]
            assert [(x.color, x.animal) for x in runners] == [
                (side.opponent, Animal.RABBIT)
            ] * passed.can_goal()
            seen |= {name for name, _ in found}
    assert len(seen) == 7, seen


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [("Hb6 eb5 Eg2", True), ("Hb6 eb5 Ee4", False), ("Hb6 eb5 Rg6", False), ("Hb4 eb6", False)],
)
def test_a_threat_to_capture_that_cannot_be_met(pieces, expected):
    board = position(pieces)

    def meets(move):
        end = played(board.copy(), move)
        if end.outcome():
            return end.outcome().winner == board.to_move
        return end.count("gold") == board.count("gold") and not end.captures()

    assert _core.must_lose_piece(board) == (not any(map(meets, board.legal_moves()))) == expected
