"""Players, games and matches that the tests of several modules share."""

import random
import re

from arimaa import Board, Game, RandomPlayer, play_match, tournament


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
