import time

import pytest
from helpers import position

import arimaa
from arimaa import (
    Board,
    Engine,
    RandomPlayer,
    play_match,
)
from arimaa._players.clock import GameClock, TimeControl, game_clock

TWO = RandomPlayer(), RandomPlayer()


def test_a_clock(monkeypatch):
    now = [0.0]

    class Slow(RandomPlayer):
        def choose(self, boards, *, seed=None):
            now[0] += 5 * (boards[0].steps_left == 4)
            return super().choose(boards, seed=seed)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    for control, plies, ending in [
        ("2s/10s", 2 + 6, "time"),
        ("2s/1/100/0/0/4s", 2, "time"),
        ("5s/0/100/0/4t", 2 + 6, "score"),
        ("5s/0/100/0/12s", 2 + 4, "score"),
    ]:
        (game,) = play_match(Slow(), RandomPlayer(), 1, time_control=control, seed=0).games
        assert (len(game.moves), game.outcome.termination) == (plies, ending)
        assert ending != "time" or (game.outcome.winner, game.tags["Reason"][:11]) == (
            1,
            "a turn took",
        )
        assert game.tags["TimeControl"] == control
    clock = GameClock(TimeControl.parse("4s/10s/50/11s"), (10, 10))
    assert clock.after(0, 3, ends_turn=True).reserves == (10.5, 10)
    assert clock.after(1, 0, ends_turn=True).reserves == (10, 11)
    with pytest.raises(ValueError, match="not a time control"):
        play_match(*TWO, time_control="fast")


def test_an_engine_takes_its_time_from_the_clock():
    """Its own limit would take far longer than a test may."""
    match = play_match(
        arimaa.Engine(time=1000), RandomPlayer(), 1, time_control="0s/5s", max_turns=4
    )
    assert match.games[0].outcome.termination == "score"


class Clocked(Engine):
    """Takes a second for each turn, and notes its reserve."""

    def __init__(self, now):
        super().__init__(nodes=1)
        self.now, self.reserves = now, []

    def play(self, board, *, clock, seed):
        self.reserves.append(game_clock(clock).reserves[board.to_move])
        self.now[0] += 1
        return board.goal_move() or board.legal_moves()[0]


@pytest.mark.parametrize(
    ("control", "reserves"), [("15s/90s", [90, 90, 104]), ("15s/90s/100/1", [90, 90, 90])]
)
def test_the_reserve_changes_only_after_the_set_ups(now, control, reserves):
    player = Clocked(now)
    play_match(player, RandomPlayer(), 1, start=Board(), max_turns=4, time_control=control, seed=0)
    assert player.reserves == reserves


def test_a_goal_after_the_games_time_does_not_count(now):
    options = {"start": position("Rb7 ee5 me4"), "time_control": "15s/0/100/0/0.5s"}
    (game,) = play_match(Clocked(now), RandomPlayer(), 1, **options).games
    assert (game.moves, game.outcome.winner, game.outcome.termination) == ((), 1, "score")
