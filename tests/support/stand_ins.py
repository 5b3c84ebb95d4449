"""Players, games and matches that the tests of several modules share."""

import random
import re
from unittest import mock

from arimaa import Board, Game, RandomPlayer, play_match, tournament
from arimaa._reviews.annotating import annotate
from arimaa._reviews.pv import PV


def random_game(plies, seed=0):
    """Without captures or rabbits' steps, so that it lasts."""
    rng, board = random.Random(seed), Board.standard()
    while board.ply < plies:
        board.play(quiet_move(board, rng))
    return Game.from_board(board, {"Event": f"caf\xe9 {seed}"})


def quiet_move(board, rng):
    while True:
        after = board.copy()
        while after.ply == board.ply:
            after.step(rng.choice(after.legal_actions()))
        if not re.search("[Rrx]", str(move := after.undo())):
            return move


class Counting(RandomPlayer):
    """Is interrupted after so many actions."""

    def __init__(self, actions_allowed=None):
        self.actions, self.limit = 0, actions_allowed

    def choose(self, boards, *, seed=None):
        self.actions += len(boards)
        if self.limit is not None and self.actions > self.limit:
            raise KeyboardInterrupt
        return super().choose(boards, seed=seed)


def as_match(player, games, **options):
    return play_match(player, RandomPlayer(), games, names=("a", "b"), **options)


def as_tournament(player, games, **options):
    return tournament({"b": RandomPlayer(), "a": player, "c": RandomPlayer()}, games, **options)


def scripted_review(board, moves, script):
    """The review of these moves by an engine whose opinions are given.

    `script` maps the moves so far, joined by ", ", to the engine's choices there, the best first:
    each a move or None for a quiet one, its value for gold, and perhaps `win_in`. Anywhere else the
    engine steps along its back rank, and keeps the value of the last position it knows.
    """

    def search(at, excluded, divisor):
        history = [re.sub(r" \w+x", "", str(move)) for move in at.moves]
        keys = (", ".join(history[:plies]) for plies in range(len(history), -1, -1))
        known = next(key for key in keys if key in script)
        move, value, *win_in = script[known][min(len(excluded), len(script[known]) - 1)]
        if move is None or known != ", ".join(history):
            steps = (f"{file}{'18'[at.to_move]}{way}" for file in "hgfedcba" for way in "we")
            legal = at.legal_moves()
            move = next(
                f"{at[x[:2]]}{x}" for x in steps if at[x[:2]] and f"{at[x[:2]]}{x}" in legal
            )
        value, win_in = value * (-1) ** at.to_move, win_in[0] if win_in else None
        if known != ", ".join(history):
            value, win_in = max(min(value, 0.98), -0.98), None
        return PV((at.copy().play(move),), value, win_in)

    end = board.copy()
    for move in moves:
        end.play(move)
    # On a sparse board the solver would find wins that the script knows nothing of.
    with mock.patch("arimaa._reviews.backward_analysis.Solver.win", return_value=None):
        return annotate(Game.from_board(end), search, "arimaa 1.0 (stand-in)", False)
