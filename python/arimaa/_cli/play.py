"""`arimaa play`."""

from __future__ import annotations

import importlib
import io
import re
import shlex
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from arimaa._base.errors import IllegalMoveError, ParseError
from arimaa._base.types import Color
from arimaa._cli import common
from arimaa._core import Board
from arimaa._drawing import terminal
from arimaa._drawing.tables import one_line
from arimaa._engine.variety import LEVELS
from arimaa._formats.plies import labelled, next_label
from arimaa._interactive.saved_game import SavedGame, Terms
from arimaa._interactive.session import DEFAULT_LEVEL, checked_handicap

_LEVELS = f"from 1, for a first game, to {len(LEVELS)}"
_TWO_SQUARES = re.compile(r"([a-h][1-8])[\s,-]*([a-h][1-8])")
_COMMANDS = f"""\
  hint      show a good move
  undo      take back your last move, and the reply to it
  level N   change the engine's strength, {_LEVELS}
  board     show the board again
  rules     explain the game
  resign    give the game up
  quit      leave; the same command goes on with the game"""
_MOVES = {
    Color.GOLD: """\
Type all the steps of your turn, one to four, on one line:
  e2e5        the piece on e2 goes to e5
  Ee2nnn      the same, by steps: n is up, s down, e right and w left
  Ee4 Hb3     the elephant goes to e4, and a horse to b3
  rd4e Ed3n   a push: the enemy steps first, and your piece takes its square
  Ed3s rd4s   a pull: your piece steps away, and the enemy follows""",
    Color.SILVER: """\
Type all the steps of your turn, one to four, on one line:
  d7d4        the piece on d7 goes to d4
  ed7sss      the same, by steps: for you s is up, n down, w right and e left
  ed5 hb6     the elephant goes to d5, and a horse to b6
  Rd5e ed6s   a push: the enemy steps first, and your piece takes its square
  ed6n Rd5n   a pull: your piece steps away, and the enemy follows""",
}
_RULES = """\
You win when a rabbit of yours reaches the far rank, or the enemy has no rabbit
  or no move.
A turn is one to four steps, by any of your pieces. A step is one square
  forward, back, left or right, but a rabbit cannot step back.
From the strongest: Elephant, caMel, Horse, Dog, Cat, Rabbit. Gold has capitals.
A piece may push or pull a weaker enemy next to it, which takes two steps.
A piece next to a stronger enemy is frozen (*), unless a friend is next to it.
A piece on a trap (x) is captured, unless a friend is next to it.
A turn must change the board, and may not make a position for the third time."""


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--level", type=int, metavar="N", help=f"{_LEVELS} (default: {DEFAULT_LEVEL})")
    sides = [str(side) for side in Color]
    add("--color", type=str.lower, choices=sides, help="yours (default: gold)")
    add("--handicap", metavar="PIECES", help="what the engine plays without, such as M or HRR")
    target = "save each move to this PGN file, and go on from it (default: arimaa-game.pgn, -2...)"
    add("--out", metavar="FILE", help=target)
    add("--seed", type=int, metavar="N", help="default: a fresh one")


def _say(text: str) -> None:
    print(textwrap.fill(text, 80, break_long_words=False, break_on_hyphens=False))


def _ask(prompt: str) -> str:
    """The next line, or "quit" at the end of the input. A pipe's lines are shown as if typed."""
    try:
        typed = input(prompt).removeprefix("\ufeff").strip()
    except EOFError:
        print()
        return "quit"
    if not sys.stdin.isatty():
        print(one_line(typed))
    return typed


class _Dialogue:
    """Shows a game, and does what the person types."""

    def __init__(self, saved: SavedGame, has_file: bool) -> None:
        self.saved, self.session = saved, saved.session
        self.has_file = has_file
        # Why the latest state is not in the file.
        self.failure: OSError | None = None

    def save(self) -> None:
        path, had_failed = self.saved.path, self.failure
        try:
            if self.has_file:
                self.saved.save()
            self.failure = None
        except OSError as error:
            self.failure = error
            if not had_failed:
                _say(f"The game could not be saved: {error}. It is tried again after each move.")
        if self.saved.path != path:
            _say(f"Something else has changed {path}, so this game is now in {self.saved.path}.")

    def show(self) -> None:
        session, moves = self.session, self.saved.game().moves
        board, history = session.preview(), [*labelled(Board(), moves)]
        lost = [piece for move in moves for piece in move.captured]
        lost.sort(key=lambda piece: (piece.color, -piece.animal))
        odds = f", without {self.saved.terms.handicap}" if self.saved.terms.handicap else ""
        beside = [
            f"Engine: {session.color.opponent}, level {self.saved.level}{odds}",
            "",
            *["", "", *history[2:]][-2:],
            f"Captured: {' '.join(map(str, lost))}" if lost else "",
            "Elephant > caMel > Horse > Dog > Cat > Rabbit",
            "x trap   * frozen   [ ] has just moved",
            f"You: {session.color}",
        ]
        steps = moves[-1].steps if len(moves) > 2 else ()
        moved = {step.target for step in steps}
        colored = terminal.wants_color(sys.stdout)
        print("", terminal.board_text(board, session.color, moved, beside, colored), "", sep="\n")
        _say(self.how_to_set_up() if session.is_arranging else session.describe())
        if session.is_my_turn and len(moves) in (2, 3):
            print(_MOVES[session.color])

    def how_to_set_up(self) -> str:
        squares = "a1 d2" if self.session.color == Color.GOLD else "a8 d7"
        return f"Type ok to begin with this set-up, or two squares to swap, such as {squares}."

    def move(self, typed: str) -> str:
        """Plays a move, or in set-up swaps two pieces. It returns why not, if it cannot."""
        session, squares = self.session, _TWO_SQUARES.fullmatch(typed.lower())
        if session.is_arranging and typed.lower() == "ok":
            return session.end_turn()
        if session.is_arranging and squares:
            return session.move(squares[1], squares[2])
        try:
            session.play(squares[1] + squares[2] if squares else typed)
        except (IllegalMoveError, ParseError) as error:
            if session.is_arranging:
                return f"{error}. " * (len(typed.split()) > 2) + self.how_to_set_up()
            is_unread = isinstance(error, ParseError)
            return f"{typed!r} is no move or command; type help." if is_unread else f"{error}."
        return ""

    def obey(self, typed: str) -> bool:
        """Does what a line says, and tells whether to show the board again."""
        session, answer = self.session, ""
        match typed.lower().split():
            case []:
                return False
            case ["help" | "h" | "?"]:
                moving = self.how_to_set_up() if session.is_arranging else _MOVES[session.color]
                print(moving, "Or type a command:", _COMMANDS, sep="\n")
                return False
            case ["rules"]:
                print(_RULES)
                return False
            case ["board"]:
                pass
            case ["hint"] if session.is_arranging:
                answer = "Keep the elephant in front, near the middle, as it stood at first."
            case ["hint"]:
                answer = f"Hint: {session.hint()}"
            case ["undo"]:
                answer = "" if session.can_undo else "There is nothing to take back."
                session.undo()
            case ["level", number] if number in map(str, range(1, len(LEVELS) + 1)):
                self.saved.set_level(int(number))
                answer = f"The engine now plays at level {number}."
            case ["level", *_]:
                answer = f"The level is {self.saved.level}. Type level and a number {_LEVELS}."
            case ["resign"]:
                self.saved.has_resigned = True
                answer = "You resign."
            case _:
                answer = self.move(typed)
        if answer:
            _say(answer)
        return not answer

    def run(self) -> None:
        session, has_changed = self.session, True
        while not self.saved.has_resigned:
            if session.awaits_reply:
                session.reply()
                self.save()
            if has_changed:
                self.show()
            if outcome := session.board.outcome():
                if outcome.winner == session.color:
                    return
                typed = _ask("Type undo to try another move, or press Enter to leave: ")
                if typed.lower() != "undo":
                    return
            else:
                typed = _ask(f"{next_label(session.board)}> ")
            if typed.lower() in ("quit", "exit", "q"):
                return
            has_changed = self.obey(typed)
            self.save()


def _open(args: Namespace, has_file: bool) -> SavedGame:
    common.check_target(args.out)
    color = None if args.color is None else Color[args.color.upper()]
    handicap = None if args.handicap is None else checked_handicap(args.handicap)
    terms = Terms(color, handicap, args.seed)
    if args.out is None:
        saved = SavedGame.latest(terms)
    else:
        saved = SavedGame.at(args.out, terms) if has_file else SavedGame(args.out, terms)
    if args.level is not None:
        saved.set_level(args.level)
    return saved


def run(args: Namespace) -> None:
    """Play a game against the engine."""
    has_file = args.out is None or not common.is_stream(args.out)
    saved = _open(args, has_file)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if sys.stdin.isatty():
        with suppress(ImportError):
            importlib.import_module("readline")  # gives `input` line editing and a history
    if saved.game().moves:
        way = "give another --out" if args.out else "resign this one, or give --out"
        _say(f"Going on with {saved.path}. For a new game, {way}.")
    _say("Type help for the commands, or rules if you are new to Arimaa.")
    dialogue = _Dialogue(saved, has_file)
    try:
        dialogue.run()
    finally:
        dialogue.save()
        game = saved.game()
        if dialogue.failure or not has_file:
            common.write_games([game], None if has_file else args.out, pgn=True)
        elif game.outcome:
            print(f"The game is saved. To review it: arimaa analyse {shlex.quote(saved.path)}")
        elif game.moves:
            print(f"The game is in {saved.path}, and the same command goes on with it.")
    if dialogue.failure:
        raise dialogue.failure
